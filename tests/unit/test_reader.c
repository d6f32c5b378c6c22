/* Random datasets under every kind of chunk index, read in random slabs by several threads. Each
 * record holds its own position, so a chunk in the wrong place shows. */
#include <hdf5.h>
#include <unistd.h>

#include "check.h"
#include "input/catalog/catalog.h"
#include "input/read/chunked/stored_chunks.h"
#include "input/read/reader.h"
#include "input/read/reader_state.h"

enum { AXES = 3, FILL = -7, THREADS = 3, MAX_RECORDS = 1 << 19 };

typedef struct {
    int axes;
    hsize_t extent[AXES], limit[AXES], chunk[AXES];
    hsize_t written; /* how many rows of axis 0 are written, counted from the last */
    bool latest, user_block, early, raw_edges, big_endian, shuffle, deflate;
    int checksum; /* 0 for none, 1 before the other filters, 2 after them */
    int64_t chunk_bytes;
} dataset_options;

typedef struct {
    const dataset_options *dataset;
    hs_storage *storage;
    uint64_t seed;
} thread_context;

static char file_name[] = "reader-XXXXXX";

static bool one_in(uint64_t *seed, int64_t n)
{
    return random_between(seed, 1, n) == 1;
}

static dataset_options random_options(uint64_t *seed)
{
    dataset_options r = {.axes = (int)random_between(seed, 1, AXES), .latest = !one_in(seed, 4)};
    bool fixed = one_in(seed, 3);
    for (int axis = 0; axis < r.axes; axis++) {
        r.extent[axis] = (hsize_t)random_between(seed, 1, r.axes == 1 ? 900 : 24);
        r.chunk[axis] = (hsize_t)random_between(seed, 1, (int64_t)r.extent[axis]);
        r.chunk[axis] = one_in(seed, 2) ? r.chunk[axis] % 4 + 1 : r.extent[axis];
        r.limit[axis] = r.extent[axis] + (one_in(seed, 3) ? 9 : 0);
        r.limit[axis] = !fixed && one_in(seed, 2) ? H5S_UNLIMITED : r.limit[axis];
        r.chunk[axis] = r.chunk[axis] < r.limit[axis] ? r.chunk[axis] : r.limit[axis];
    }
    r.written = one_in(seed, 3) ? (r.extent[0] + 1) / 2 : r.extent[0];
    r.user_block = one_in(seed, 4);
    r.early = one_in(seed, 4);
    r.raw_edges = one_in(seed, 4);
    r.big_endian = one_in(seed, 4);
    if (!one_in(seed, 3)) {
        r.shuffle = one_in(seed, 2);
        r.deflate = !one_in(seed, 4);
        r.checksum = (int)random_between(seed, 0, 2);
    }
    r.chunk_bytes = one_in(seed, 5) ? 64 : HS_MIB;
    return r;
}

static hid_t creation_list(const dataset_options *r)
{
    static const int32_t fill = FILL;
    hid_t list = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_chunk(list, r->axes, r->chunk);
    H5Pset_fill_value(list, H5T_NATIVE_INT32, &fill);
    H5Pset_alloc_time(list, r->early ? H5D_ALLOC_TIME_EARLY : H5D_ALLOC_TIME_INCR);
    if (r->raw_edges)
        H5Pset_chunk_opts(list, H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS);
    if (r->checksum == 1)
        H5Pset_fletcher32(list);
    if (r->shuffle)
        H5Pset_shuffle(list);
    if (r->deflate)
        H5Pset_deflate(list, 1);
    if (r->checksum == 2)
        H5Pset_fletcher32(list);
    return list;
}

static void write_dataset(const dataset_options *r)
{
    static int32_t positions[MAX_RECORDS];
    for (int32_t k = 0; !positions[MAX_RECORDS - 1]; k++)
        positions[k] = k;
    hid_t creation = H5Pcreate(H5P_FILE_CREATE);
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_userblock(creation, r->user_block ? 512 : 0);
    H5Pset_libver_bounds(access, r->latest ? H5F_LIBVER_LATEST : H5F_LIBVER_EARLIEST,
                         H5F_LIBVER_LATEST);
    hid_t file = H5Fcreate(file_name, H5F_ACC_TRUNC, creation, access);
    hid_t space = H5Screate_simple(r->axes, r->extent, r->limit);
    hid_t list = creation_list(r);
    hid_t dataset = H5Dcreate2(file, "x", r->big_endian ? H5T_STD_I32BE : H5T_STD_I32LE, space,
                               H5P_DEFAULT, list, H5P_DEFAULT);
    const hsize_t start[AXES] = {r->extent[0] - r->written};
    const hsize_t count[AXES] = {r->written, r->extent[1], r->extent[2]};
    H5Sselect_hyperslab(space, H5S_SELECT_SET, start, NULL, count, NULL);
    CHECK(H5Dwrite(dataset, H5T_NATIVE_INT32, space, space, H5P_DEFAULT, positions) >= 0);
    const hid_t ids[] = {dataset, list, space, file, access, creation};
    for (int k = 0; k < HS_COUNT_OF(ids); k++)
        CHECK(H5Idec_ref(ids[k]) >= 0);
}

/* The file is given twice, so the storage has two pieces. */
static int32_t expected_at(const dataset_options *r, const hs_slab *slab, int64_t index)
{
    int64_t position = 0;
    int64_t stride = 1;
    int64_t at = 0;
    for (int axis = r->axes - 1; axis >= 0; axis--) {
        at = (slab->start[axis] + index % slab->count[axis] * slab->step[axis]) %
             (int64_t)r->extent[axis];
        index /= slab->count[axis];
        position += at * stride;
        stride *= (int64_t)r->extent[axis];
    }
    return at < (int64_t)(r->extent[0] - r->written) ? FILL : (int32_t)position;
}

static hs_slab random_slab(uint64_t *seed, const hs_shape *shape, bool whole)
{
    hs_slab slab = {.axes = shape->axes};
    for (int axis = 0; axis < shape->axes; axis++) {
        int64_t extent = shape->extent[axis];
        slab.start[axis] = whole ? 0 : random_between(seed, 0, extent - 1);
        slab.step[axis] = whole || one_in(seed, 2) ? 1 : random_between(seed, 1, extent / 3 + 2);
        int64_t most = hs_ceil_div(extent - slab.start[axis], slab.step[axis]);
        slab.count[axis] = whole ? most : random_between(seed, 1, most);
    }
    return slab;
}

typedef struct {
    hs_reader *reader;
    hs_decoder decoder;
} host_device;

/* Does what a GPU would with a chunk, going only by its description. */
static hs_visit_outcome decode_and_place(void *context, const hs_stored_chunk *chunk)
{
    host_device *device = context;
    const hs_encoding *encoding = &chunk->encoding;
    const hs_filter filters[] = {{HS_FLETCHER32, {0}},
                                 {HS_SHUFFLE, {(uint32_t)encoding->shuffle}},
                                 {HS_DEFLATE, {0}},
                                 {HS_FLETCHER32, {0}}};
    uint32_t applied = (encoding->checksum == HS_CHECKSUM_OF_DATA) | (encoding->shuffle > 0) << 1 |
                       (encoding->codec == HS_CODEC_DEFLATE) << 2 |
                       (encoding->checksum == HS_CHECKSUM_OF_STREAM) << 3;
    uint8_t *stored = hs_allocate(chunk->stored_bytes, 1);
    uint8_t *decoded = hs_allocate(chunk->decoded_bytes, 1);
    hs_codec_buffers coded = {stored, chunk->stored_bytes, decoded, chunk->decoded_bytes};
    CHECK(hs_read_stored(device->reader, chunk, 0, chunk->stored_bytes, stored));
    CHECK(hs_decode_chunk(&device->decoder, filters, HS_COUNT_OF(filters), ~applied, &coded,
                          coded.capacity));
    hs_transfer_copy(&chunk->placement, chunk->to, (const char *)decoded + chunk->offset);
    free(decoded);
    free(stored);
    return HS_VISIT_TAKEN;
}

static void check_stored_chunks(const thread_context *t, hs_reader *reader, const hs_slab *slab,
                                const int32_t *expected)
{
    int64_t count = hs_product(slab->count, slab->axes);
    int32_t *records = hs_allocate(count, sizeof *records);
    host_device device = {.reader = reader};
    hs_visit_outcome outcome = hs_visit_stored_chunks(
        reader, t->storage, slab, records, &(hs_chunk_visitor){decode_and_place, &device});
    CHECK(outcome == HS_VISIT_TAKEN ||
          (outcome == HS_VISIT_DECLINED && t->storage->layout.encoded_chunk_bytes == 0));
    CHECK(outcome != HS_VISIT_TAKEN ||
          memcmp(records, expected, (size_t)count * sizeof *records) == 0);
    hs_decoder_free(&device.decoder);
    free(records);
}

static void *read_slabs(void *context)
{
    thread_context *t = context;
    hs_reader *reader = hs_reader_create(random_between(&t->seed, 0, 1) * HS_MIB);
    for (int round = 0; round < 8; round++) {
        hs_slab slab = random_slab(&t->seed, &t->storage->layout.shape, round == 5);
        int64_t count = hs_product(slab.count, slab.axes);
        int32_t *records = hs_allocate(count, sizeof *records);
        reader->prefetch_reads = round % 2;
        hs_read_ahead(reader, t->storage, &slab);
        CHECK(hs_read(reader, t->storage, &slab, records));
        for (int64_t k = 0; k < count; k++)
            CHECK(records[k] == expected_at(t->dataset, &slab, k));
        check_stored_chunks(t, reader, &slab, records);
        free(records);
    }
    hs_reader_destroy(reader);
    return NULL;
}

static void check_dataset(const dataset_options *r, uint64_t *seed)
{
    write_dataset(r);
    const char *inputs[] = {file_name, file_name};
    const hs_input_options options = {
        .inputs = inputs, .input_count = 2, .chunk_bytes = r->chunk_bytes, .scratch = "."};
    const hs_reference x = {.path = "x"};
    hs_comm *comm = hs_comm_alone();
    hs_catalog *catalog =
        hs_catalog_open(comm, &options, &(hs_mentions){.references = &x, .reference_count = 1});
    const hs_array *array = NULL;
    CHECK(catalog && hs_catalog_find(catalog, &x, &array) && array);
    pthread_t threads[THREADS];
    thread_context contexts[THREADS];
    for (int k = 0; k < THREADS; k++) {
        contexts[k] = (thread_context){r, array->storage, random_word(seed)};
        CHECK(pthread_create(&threads[k], NULL, read_slabs, &contexts[k]) == 0);
    }
    for (int k = 0; k < THREADS; k++)
        pthread_join(threads[k], NULL);
    /* H5Dread would have given the same records, and hidden a fault in reading the index. */
    CHECK(array->storage->pieces.items->dataset->source->has_map);
    hs_catalog_close(catalog);
    hs_comm_destroy(comm);
    CHECK(H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_ALL) == 0);
}

/* Indexes that are large enough for pages, super blocks and deep trees. */
static void check_large_indexes(uint64_t *seed)
{
    const hsize_t any = H5S_UNLIMITED;
    const dataset_options cases[] = {
        {1, {5000}, {5000}, {1}, 2100, .latest = true},
        {2, {70, 70}, {70, 70}, {1, 1}, 70, .latest = true, .shuffle = true},
        {1, {300000}, {any}, {1}, 3000, .latest = true},
        {2, {3, 50000}, {3, any}, {1, 1}, 1, .latest = true},
        {2, {150, 150}, {any, any}, {1, 1}, 150, .latest = true},
        {2, {100, 100}, {any, any}, {1, 1}, 100, .latest = false},
    };
    for (int k = 0; k < HS_COUNT_OF(cases); k++)
        check_dataset(&cases[k], seed);
}

static herr_t count_printing(hid_t stack, void *count)
{
    (void)stack;
    ++*(int *)count;
    return 0;
}

/* The host's error handler is not called for our failures, and is still installed after them. */
static void check_error_handler_is_kept(void)
{
    int printed = 0;
    H5Eset_auto2(H5E_DEFAULT, count_printing, &printed);
    CHECK(truncate(file_name, 700) == 0);
    const char *input = file_name;
    const hs_input_options options = {.inputs = &input, .input_count = 1};
    hs_comm *comm = hs_comm_alone();
    CHECK(!hs_catalog_open(comm, &options, &(hs_mentions){0}));
    CHECK(strstr(hs_last_error()->message, "truncated") && printed == 0);
    CHECK(H5Fopen(file_name, H5F_ACC_RDONLY, H5P_DEFAULT) < 0 && printed == 1);
    hs_comm_destroy(comm);
}

/* While the host application has a file open for writing, the index on disk is out of date, and
 * HDF5 changes the file as it flushes. Neither may be reported as an error. */
static void check_file_of_the_host(void)
{
    const int32_t written[4] = {3, 1, 4, 1};
    hid_t file = H5Fcreate(file_name, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    hid_t space = H5Screate_simple(1, (const hsize_t[]){4}, NULL);
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_chunk(creation, 1, (const hsize_t[]){2});
    hid_t id = H5Dcreate2(file, "x", H5T_NATIVE_INT32, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    CHECK(H5Dwrite(id, H5T_NATIVE_INT32, H5S_ALL, H5S_ALL, H5P_DEFAULT, written) >= 0);

    const char *input = file_name;
    const hs_input_options options = {.inputs = &input, .input_count = 1};
    const hs_reference x = {.path = "x"};
    hs_comm *comm = hs_comm_alone();
    hs_catalog *catalog =
        hs_catalog_open(comm, &options, &(hs_mentions){.references = &x, .reference_count = 1});
    const hs_array *array = NULL;
    CHECK(catalog && hs_catalog_find(catalog, &x, &array) && array);
    hs_reader *reader = hs_reader_create(0);
    int32_t records[4] = {0};
    CHECK(
        hs_read(reader, array->storage, &(hs_slab){.axes = 1, .step = {1}, .count = {4}}, records));
    CHECK(memcmp(records, written, sizeof written) == 0);
    CHECK(H5Fflush(file, H5F_SCOPE_LOCAL) >= 0 && hs_catalog_is_current(catalog));
    hs_reader_destroy(reader);
    hs_catalog_close(catalog);
    hs_comm_destroy(comm);
    CHECK(H5Dclose(id) >= 0 && H5Pclose(creation) >= 0 && H5Sclose(space) >= 0 &&
          H5Fclose(file) >= 0);
}

int main(int argc, char **argv)
{
    check_arguments(argc, argv, "");
    int file = mkstemp(file_name);
    CHECK(file >= 0 && close(file) == 0);
    uint64_t seed = 1;
    for (int round = 0; round < 400; round++) {
        dataset_options r = random_options(&seed);
        check_dataset(&r, &seed);
    }
    check_file_of_the_host();
    check_large_indexes(&seed);
    check_error_handler_is_kept();
    return unlink(file_name);
}
