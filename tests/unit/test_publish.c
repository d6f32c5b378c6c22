/* Ranks write uneven ranges of one file, again and again, and HDF5 reads every byte back. */
#include "ranks.h"

#include <hdf5.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/memory.h"
#include "output/publish.h"
#include "output/store.h"

enum { REPEATS = 200, BANDS = 3, MOST_ROWS = 9000, ROW_BYTES = 3, MANY_RESULTS = 5000 };

static hs_comm *comm;
static int rank, ranks;
static char folder[] = "publish-XXXXXX";
static char path[64];

static uint8_t byte_at(int repeat, int64_t offset)
{
    return (uint8_t)(1 + (offset + repeat) % 255);
}

static void check_file(int repeat, int64_t bytes)
{
    uint8_t *got = hs_allocate(bytes, 1);
    hid_t file = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT);
    hid_t dataset = H5Dopen2(file, "rows/text", H5P_DEFAULT);
    hid_t type = H5Dget_type(dataset);
    CHECK(got && (int64_t)H5Dget_storage_size(dataset) == bytes);
    CHECK(H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, got) >= 0);
    for (int64_t k = 0; k < bytes; k++)
        CHECK(got[k] == byte_at(repeat, k));
    CHECK(H5Tclose(type) >= 0 && H5Dclose(dataset) >= 0 && H5Fclose(file) >= 0);
    free(got);
}

/* A third of the ranges are empty, and a third have a row or two. */
static void fill_store(hs_store *store, int repeat)
{
    static uint8_t bytes[MOST_ROWS * ROW_BYTES];
    uint64_t seed = (uint64_t)repeat;
    hs_store_clear(store);
    for (int64_t range = 0, first = 0; range < BANDS * ranks; range++) {
        const int64_t most[] = {0, 2, MOST_ROWS};
        int64_t rows = most[random_between(&seed, 0, 2)];
        rows = random_between(&seed, rows > 0, rows);
        for (int64_t k = 0; k < rows * ROW_BYTES; k++)
            bytes[k] = byte_at(repeat, first * ROW_BYTES + k);
        if (range % ranks == rank)
            CHECK(hs_store_add(store, &(void *){bytes}, rows, &(hs_run){range, rows}, 1));
        first += rows;
    }
}

static void test_uneven_ranges(hs_store *store, const hs_output_target *destination)
{
    hs_result result = {.path = "rows/text",
                        .role = HS_ROLE_COLUMN,
                        .type = HS_BYTES,
                        .size = ROW_BYTES,
                        .dimensions = (const char *[]){NULL},
                        .store = store,
                        .width = 1};
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        fill_store(store, repeat);
        result.shape = (hs_shape){1, {hs_store_place(store, comm)}};
        int64_t bytes = -1;
        CHECK(hs_publish(comm, destination, (const hs_result *[]){&result}, 1, &bytes));
        CHECK(bytes == hs_store_local_rows(store, NULL) * ROW_BYTES);
        if (rank == 0)
            check_file(repeat, result.shape.extent[0] * ROW_BYTES);
    }

    /* Nothing that follows may change the file. */
    atomic_bool cancelled = rank == ranks - 1;
    hs_output_target stopped = *destination;
    stopped.cancelled = &cancelled;
    int64_t bytes = 0;
    CHECK(!hs_publish(comm, &stopped, NULL, 0, &bytes));
    CHECK(strstr(hs_last_error()->message, "cancelled"));
    if (rank == 0)
        check_file(REPEATS - 1, result.shape.extent[0] * ROW_BYTES);
}

/* So much metadata that HDF5 writes some, and reads it back, before it closes the file. */
static void test_metadata_that_does_not_fit(const hs_output_target *destination)
{
    hs_arena arena = {0};
    const hs_result **results = HS_NEW(&arena, const hs_result *, MANY_RESULTS);
    const char *dimensions[] = {"x"};
    CHECK(results);
    for (int k = 0; k < MANY_RESULTS; k++) {
        hs_result result = {.path = hs_arena_format(&arena, "result%d", k),
                            .type = HS_U8,
                            .size = 1,
                            .shape = {1, {2}},
                            .dimensions = dimensions,
                            .data = "ab"};
        CHECK((results[k] = hs_arena_copy(&arena, &result, sizeof result)) != NULL);
    }
    struct rlimit usual;
    CHECK(getrlimit(RLIMIT_FSIZE, &usual) == 0 && signal(SIGXFSZ, SIG_IGN) != SIG_ERR);
    int64_t bytes = 0;
    const rlim_t limits[] = {0, 3000, 1000000};
    for (int k = 0; k < HS_COUNT_OF(limits); k++) {
        CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){limits[k], usual.rlim_max}) == 0);
        bool published = hs_publish(comm, destination, results, MANY_RESULTS, &bytes);
        CHECK(setrlimit(RLIMIT_FSIZE, &usual) == 0);
        CHECK(!published && strstr(hs_last_error()->message, "too large"));
        CHECK(H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_ALL) == 0);
    }
    CHECK(hs_publish(comm, destination, results, MANY_RESULTS, &bytes));
    hs_arena_free(&arena);
}

int main(int argument_count, char **arguments)
{
    comm = start_ranks(argument_count, arguments);
    rank = hs_comm_info(comm)->rank;
    ranks = hs_comm_info(comm)->ranks;
    CHECK(rank != 0 || mkdtemp(folder));
    hs_comm_broadcast(comm, folder, sizeof folder);
    (void)snprintf(path, sizeof path, "%s/out.h5", folder);
    hs_output_target destination = {.path = path, .history = "a test"};
    CHECK(hs_destination_check(comm, &destination, 0));

    hs_spill_pool *spill_pool = hs_spill_pool_create(32 * HS_KIB, folder);
    hs_store_options options = {.column_count = 1,
                                .sizes = &(int32_t){ROW_BYTES},
                                .ordered = true,
                                .bands = BANDS,
                                .band_length = ranks};
    hs_store *store = spill_pool ? hs_store_create(spill_pool, &options) : NULL;
    CHECK(store);
    test_uneven_ranges(store, &destination);
    hs_store_destroy(store);
    hs_spill_pool_destroy(spill_pool);
    if (ranks == 1)
        test_metadata_that_does_not_fit(&destination);

    /* The folder is empty but for the output. */
    CHECK(hs_comm_agree(comm, true));
    CHECK(rank != 0 || (unlink(path) == 0 && rmdir(folder) == 0));
    return finish_ranks(comm);
}
