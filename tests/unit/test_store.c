/* Rows that threads and ranks add in any order leave a store in order, spilled or not.
 *
 * The input is a matrix cut into tiles. A row of the store comes from one of its elements. */
#include "ranks.h"

#include <pthread.h>

#include "base/memory.h"
#include "output/deliver.h"
#include "output/store.h"

enum { COLUMNS = 6, THREADS = 3 };
static const int32_t sizes[COLUMNS] = {8, 4, 4, 4, 5, 1};

typedef struct {
    int64_t height, length, tile_height, tile_length;
    int percent_kept;
    int64_t memory;
    bool unordered, split_across; /* ranks share out each line of the matrix, and not its lines */
} trial;

typedef struct {
    const trial *trial;
    hs_store *store;
    int thread;
} adder;

typedef struct {
    char *bytes;
    int64_t size, end, received;
} collector;

static hs_comm *comm;

static bool is_kept(const trial *t, int64_t position)
{
    uint64_t seed = (uint64_t)position;
    return random_between(&seed, 0, 99) < t->percent_kept;
}

/* Column 0 is the position itself. */
static void make_element(int64_t position, int column, char *to)
{
    int64_t value = position * (2 * column + 1) + column;
    memcpy(to, &value, (size_t)sizes[column]);
}

static void add_tile(const adder *job, int64_t top, int64_t left, void **columns, hs_run *runs)
{
    const trial *t = job->trial;
    int64_t rows = 0;
    int64_t run_count = 0;
    for (int64_t line = top; line < hs_min(top + t->tile_height, t->height); line++) {
        hs_run run = {0};
        for (int64_t k = left; k < hs_min(left + t->tile_length, t->length); k++) {
            int64_t position = line * t->length + k;
            if (!is_kept(t, position))
                continue;
            for (int column = 0; column < COLUMNS; column++)
                make_element(position, column, (char *)columns[column] + rows * sizes[column]);
            run.position = run.rows++ ? run.position : position;
            rows++;
        }
        if (run.rows)
            runs[run_count++] = run;
    }
    CHECK(hs_store_add(job->store, columns, rows, t->unordered ? NULL : runs, run_count));
}

static void *add_tiles(void *context)
{
    const adder *job = context;
    const trial *t = job->trial;
    const hs_rank_info *info = hs_comm_info(comm);
    hs_arena arena = {0};
    void *columns[COLUMNS];
    for (int column = 0; column < COLUMNS; column++)
        CHECK((columns[column] = HS_NEW(&arena, int64_t, t->tile_height * t->tile_length)));
    hs_run *runs = HS_NEW(&arena, hs_run, t->tile_height);
    CHECK(runs);
    int64_t down = hs_ceil_div(t->height, t->tile_height);
    int64_t across = hs_ceil_div(t->length, t->tile_length);
    for (int64_t turn = job->thread; turn < down * across; turn += THREADS) {
        int64_t tile = (turn * 1000003 + 5) % (down * across);
        int64_t owner = t->split_across ? tile % across * info->ranks / across
                                        : tile / across * info->ranks / down;
        if (owner == info->rank)
            add_tile(job, tile / across * t->tile_height, tile % across * t->tile_length, columns,
                     runs);
    }
    hs_arena_free(&arena);
    return NULL;
}

static int64_t fill_store(const trial *t, hs_store *store)
{
    pthread_t threads[THREADS];
    adder jobs[THREADS];
    for (int k = 0; k < THREADS; k++) {
        jobs[k] = (adder){t, store, k};
        CHECK(pthread_create(&threads[k], NULL, add_tiles, &jobs[k]) == 0);
    }
    for (int k = 0; k < THREADS; k++)
        pthread_join(threads[k], NULL);
    return hs_store_place(store, comm);
}

static bool collect(void *context, int64_t offset, const void *data, int64_t bytes)
{
    collector *into = context;
    CHECK(bytes > 0 && offset >= into->end && offset + bytes <= into->size);
    memcpy(into->bytes + offset, data, (size_t)bytes);
    into->end = offset + bytes;
    into->received += bytes;
    return true;
}

/* Delivers the array on every rank, and combines the ranks' parts. */
static char *deliver(hs_store *store, int64_t rows, int column, int width)
{
    int64_t row_bytes = (int64_t)sizes[column] * width;
    collector into = {.bytes = hs_allocate(rows, (size_t)row_bytes), .size = rows * row_bytes};
    CHECK(into.bytes && hs_store_deliver(store, column, width, collect, &into));
    int64_t first = 0;
    CHECK(into.received == hs_store_local_rows(store, &first) * row_bytes);

    /* Delivers the last third again, starting in the middle of the array. */
    int64_t skipped = rows * 2 / 3 * row_bytes;
    memset(into.bytes + skipped, 0, (size_t)(into.size - skipped));
    into.end = skipped;
    CHECK(hs_store_deliver_from(store, column, width, skipped + row_bytes - 1, collect, &into));
    hs_comm_bitwise_or(comm, into.bytes, into.size);
    return into.bytes;
}

static int compare_positions(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

static void check_store(const trial *t, hs_store *store, int64_t rows)
{
    int64_t *positions = (int64_t *)deliver(store, rows, 0, 1);
    const int parts[][2] = {{1, 3}, {2, 2}, {4, 1}, {5, 1}};
    for (int part = 0; part < HS_COUNT_OF(parts); part++) {
        int width = parts[part][1];
        char *got = deliver(store, rows, parts[part][0], width);
        for (int64_t k = 0; k < rows * width; k++) {
            int column = parts[part][0] + (int)(k % width);
            char expected[8];
            make_element(positions[k / width], column, expected);
            CHECK(memcmp(got + k * sizes[column], expected, (size_t)sizes[column]) == 0);
        }
        free(got);
    }
    if (t->unordered)
        qsort(positions, (size_t)rows, sizeof *positions, compare_positions);
    int64_t row = 0;
    for (int64_t position = 0; position < t->height * t->length; position++)
        CHECK(!is_kept(t, position) || (row < rows && positions[row++] == position));
    CHECK(row == rows);
    free(positions);
}

static bool refuse(void *calls, int64_t offset, const void *data, int64_t bytes)
{
    (void)offset, (void)data, (void)bytes;
    ++*(int *)calls;
    return false;
}

static void run_trial(const trial *t, int uses)
{
    hs_spill_pool *spill_pool = hs_spill_pool_create(t->memory, ".");
    CHECK(spill_pool);
    hs_store_options options = {.column_count = COLUMNS,
                                .sizes = sizes,
                                .ordered = !t->unordered,
                                .bands = t->split_across ? t->height : 1,
                                .band_length = t->split_across ? t->length : t->height * t->length};
    hs_store *store = hs_store_create(spill_pool, &options);
    CHECK(store);
    for (int use = 0; use < uses; use++) {
        check_store(t, store, fill_store(t, store));
        int64_t bytes = hs_store_local_rows(store, NULL) * 26;
        CHECK(hs_spill_pool_spilled_bytes(spill_pool) >= bytes - t->memory);
        CHECK(t->memory < 4 * bytes || hs_spill_pool_spilled_bytes(spill_pool) == 0);
        int calls = 0;
        CHECK(hs_store_deliver(store, 0, 1, refuse, &calls) == !bytes && calls == (bytes > 0));
        hs_store_clear(store);
        CHECK(hs_spill_pool_spilled_bytes(spill_pool) == 0 &&
              hs_store_local_rows(store, NULL) == 0);
    }
    hs_store_destroy(store);
    hs_spill_pool_destroy(spill_pool);
}

static void test_an_absent_scratch_folder(void)
{
    hs_spill_pool *spill_pool = hs_spill_pool_create(0, "no-such-folder");
    hs_store *store =
        spill_pool
            ? hs_store_create(spill_pool, &(hs_store_options){.column_count = 1, .sizes = sizes})
            : NULL;
    void *column = &(int64_t){7};
    CHECK(store && !hs_store_add(store, &column, 1, NULL, 0));
    CHECK(strstr(hs_last_error()->message, "no-such-folder"));
    hs_store_destroy(store);
    hs_spill_pool_destroy(spill_pool);
}

int main(int argument_count, char **arguments)
{
    comm = start_ranks(argument_count, arguments);
    test_an_absent_scratch_folder();
    const trial chosen[] = {
        {1, 500000, 1, 70001, 90, 64 * HS_MIB, false, true},  /* long runs, in memory */
        {3, 150000, 2, 70001, 100, 3 * HS_MIB, false, false}, /* and partly spilled */
        {5, 40000, 5, 2, 70, 256 * HS_KIB, false, false},     /* 20,000 blocks open at once */
        {9000, 9, 9000, 3, 50, 0, false, true},               /* many bands and runs */
        {40, 40, 7, 7, 0, HS_MIB, false, true},               /* nothing */
    };
    for (int k = 0; k < HS_COUNT_OF(chosen); k++)
        run_trial(&chosen[k], 1);
    uint64_t seed = 7;
    for (int k = 0; k < 24; k++) {
        trial t = {.unordered = k % 4 == 3, .split_across = k % 2};
        t.height = random_between(&seed, 1, 120);
        t.length = random_between(&seed, 1, 120);
        t.tile_height = random_between(&seed, 1, 40);
        t.tile_length = random_between(&seed, 1, 40);
        t.percent_kept = (int)random_between(&seed, 1, 120);
        t.memory = k % 3 ? random_between(&seed, 0, 200000) : 16 * HS_MIB;
        run_trial(&t, 2);
    }
    return finish_ranks(comm);
}
