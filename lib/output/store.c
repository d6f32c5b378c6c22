/* Takes blocks of rows from many threads, and finds where each rank's rows belong. */
#include "output/store.h"

#include <stdlib.h>

#include "base/memory.h"
#include "output/blocks.h"

static int64_t counted_bands(const hs_store *store)
{
    return store->options.complete ? 1 : store->options.bands;
}

hs_store *hs_store_create(hs_spill_pool *pool, const hs_store_options *options)
{
    hs_store *store = hs_allocate(1, sizeof *store);
    if (!store)
        return NULL;
    pthread_mutex_init(&store->mutex, NULL);
    store->buffer.pool = pool;
    store->options = *options;
    store->options.bands = options->ordered ? hs_max(options->bands, 1) : 1;
    store->bands = hs_allocate(counted_bands(store), sizeof *store->bands);
    store->column_offsets = hs_allocate(options->column_count + 1, sizeof(int64_t));
    if (!store->bands || !store->column_offsets) {
        hs_store_destroy(store);
        return NULL;
    }
    for (int column = 0; column < options->column_count; column++)
        store->column_offsets[column + 1] = store->column_offsets[column] + options->sizes[column];
    return store;
}

void hs_store_destroy(hs_store *store)
{
    if (!store)
        return;
    hs_spill_buffer_release(&store->buffer);
    pthread_mutex_destroy(&store->mutex);
    free(store->blocks);
    free((void *)store->bands);
    free(store->column_offsets);
    free(store);
}

void hs_store_clear(hs_store *store)
{
    hs_spill_buffer_clear(&store->buffer);
    for (int64_t band = 0; band < counted_bands(store); band++)
        atomic_init(&store->bands[band], 0);
    store->block_count = 0;
    store->rows = 0;
    store->placed = false;
}

/* ---- Adding ---- */

static bool grow_block_list(hs_store *store)
{
    if (store->block_count < store->block_capacity)
        return true;
    int64_t capacity = hs_max(2 * store->block_capacity, 2);
    hs_stored_block *blocks = realloc(store->blocks, (size_t)capacity * sizeof *blocks);
    if (!blocks)
        return hs_fail("out of memory: could not list %lld blocks of rows", (long long)capacity);
    store->blocks = blocks;
    store->block_capacity = capacity;
    return true;
}

/* Reserves the block's space and adds it to the list. In an unordered store, its order of arrival
 * serves as its position. */
static bool register_block(hs_store *store, hs_stored_block *block, int64_t bytes)
{
    pthread_mutex_lock(&store->mutex);
    bool ok =
        grow_block_list(store) && hs_spill_buffer_reserve(&store->buffer, bytes, &block->address);
    if (ok) {
        if (!store->options.ordered)
            block->first = block->last = store->block_count;
        store->blocks[store->block_count++] = *block;
        store->rows += block->rows;
    }
    pthread_mutex_unlock(&store->mutex);
    return ok;
}

static void count_by_band(hs_store *store, const hs_run *runs, int64_t run_count)
{
    for (int64_t run = 0; run < run_count;) {
        int64_t band = hs_band_of(store, runs[run].position);
        int64_t end = (band + 1) * store->options.band_length;
        int64_t rows = 0;
        for (; run < run_count && runs[run].position < end; run++)
            rows += runs[run].rows;
        atomic_fetch_add_explicit(&store->bands[band], rows, memory_order_relaxed);
    }
}

bool hs_store_add(hs_store *store, void *const *columns, int64_t rows, const hs_run *runs,
                  int64_t run_count)
{
    if (rows == 0)
        return true;
    hs_stored_block block = {.rows = rows, .run_count = 1};
    if (store->options.ordered) {
        block.first = runs[0].position;
        block.last = runs[run_count - 1].position;
        block.run_count = run_count;
    }
    int count = store->options.column_count;
    int64_t run_bytes = block.run_count > 1 ? run_count * (int64_t)sizeof *runs : 0;
    if (!register_block(store, &block, rows * store->column_offsets[count] + run_bytes))
        return false;
    if (counted_bands(store) > 1)
        count_by_band(store, runs, run_count);
    for (int column = 0; column < count; column++)
        if (!hs_spill_buffer_write(&store->buffer, hs_column_address(store, &block, column),
                                   columns[column], rows * store->options.sizes[column]))
            return false;
    return hs_spill_buffer_write(&store->buffer, hs_column_address(store, &block, count), runs,
                                 run_bytes);
}

/* ---- Placing ---- */

/* Sorts blocks by position with Shellsort. Blocks arrive nearly in order, and qsort would allocate
 * memory. */
static void sort_blocks(hs_stored_block *blocks, int64_t count)
{
    int64_t gap = 1;
    while (gap < count / 9)
        gap = 3 * gap + 1;
    for (; gap > 0; gap /= 3) {
        for (int64_t next = gap; next < count; next++) {
            hs_stored_block block = blocks[next];
            int64_t at = next;
            for (; at >= gap && blocks[at - gap].first > block.first; at -= gap)
                blocks[at] = blocks[at - gap];
            blocks[at] = block;
        }
    }
}

enum { STEP = 2048 }; /* The bands that are placed at once. */

/* An exclusive scan over the ranks in the store's order, by recursive doubling. */
static void sum_over_earlier_ranks(const hs_store_options *options, hs_comm *comm, int64_t *values,
                                   int64_t count)
{
    int64_t through[STEP];
    int64_t received[STEP];
    int64_t bytes = count * (int64_t)sizeof *values;
    memcpy(through, values, (size_t)bytes);
    memset(values, 0, (size_t)bytes);
    int ranks = hs_comm_info(comm)->ranks;
    for (int64_t distance = 1; distance < ranks; distance *= 2) {
        hs_message to = {0};
        hs_message from = {0};
        if (options->place + distance < ranks)
            to = (hs_message){options->order[options->place + distance], through, bytes};
        if (options->place >= distance)
            from = (hs_message){options->order[options->place - distance], received, bytes};
        hs_comm_exchange(comm, to, from);
        for (int64_t k = 0; from.bytes > 0 && k < count; k++) {
            values[k] += received[k];
            through[k] += received[k];
        }
    }
}

/* Turns the count of this rank's rows in each band into the index of the first of them. They follow
 * all rows of the earlier bands, and the lower ranks' rows of the same band. */
static void place_bands(hs_store *store, hs_comm *comm)
{
    int64_t lower[STEP];
    int64_t all[STEP];
    store->total_rows = 0;
    for (int64_t done = 0; done < counted_bands(store); done += STEP) {
        int64_t count = hs_min(counted_bands(store) - done, STEP);
        for (int64_t k = 0; k < count; k++)
            lower[k] = all[k] = store->bands[done + k];
        if (store->options.order)
            sum_over_earlier_ranks(&store->options, comm, lower, count);
        else if (!store->options.complete)
            hs_comm_prefix_sum(comm, lower, count);
        hs_comm_sum(comm, all, count);
        for (int64_t k = 0; k < count; k++) {
            atomic_init(&store->bands[done + k], store->total_rows + lower[k]);
            store->total_rows += all[k];
        }
    }
}

int64_t hs_store_place(hs_store *store, hs_comm *comm)
{
    if (!store->placed) {
        if (counted_bands(store) == 1)
            store->bands[0] = store->rows;
        sort_blocks(store->blocks, store->block_count);
        place_bands(store, comm);
        store->placed = true;
    }
    return store->total_rows;
}

int64_t hs_store_local_rows(const hs_store *store, int64_t *first)
{
    if (first)
        *first = hs_band_start(store,
                               store->block_count ? hs_band_of(store, store->blocks[0].first) : 0);
    return store->rows;
}
