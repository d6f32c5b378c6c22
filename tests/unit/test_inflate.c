/* The GPU's inflate against zlib, and its strided copies. An argument multiplies the trials. */
#include "decoder_trial.h"
#include "deflate_writer.h"

typedef struct {
    pattern pattern;
    size_t size;
    int level, strategy, memory_level;
    size_t flush_every; /* 0 for never */
    int32_t shuffle;
    hs_checksum checksum;
} recipe;

static decoder gpu;

static size_t deflate_as(const recipe *how, uint8_t *bytes, size_t size, uint8_t *stored,
                         size_t capacity)
{
    const int flushes[] = {Z_SYNC_FLUSH, Z_PARTIAL_FLUSH, Z_BLOCK, Z_FULL_FLUSH};
    z_stream stream = {.next_in = bytes, .next_out = stored, .avail_out = (uInt)capacity};
    CHECK(deflateInit2(&stream, how->level, Z_DEFLATED, 15, how->memory_level, how->strategy) ==
          Z_OK);
    for (; how->flush_every != 0 && size > how->flush_every; size -= how->flush_every) {
        stream.avail_in = (uInt)how->flush_every;
        CHECK(deflate(&stream, flushes[below(4)]) == Z_OK);
    }
    stream.avail_in = (uInt)size;
    CHECK(deflate(&stream, Z_FINISH) == Z_STREAM_END && deflateEnd(&stream) == Z_OK);
    return stream.total_out;
}

/* The caller frees `stored`, which has room to spare. */
static hs_encoded_chunk encode(recipe how, bool spoil_checksum)
{
    hs_encoding encoding = {HS_CODEC_DEFLATE, .shuffle = how.shuffle, .checksum = how.checksum};
    size_t size = how.size;
    size_t capacity = 2 * size + 256;
    uint8_t *data = new_bytes(size, 0);
    uint8_t *stored = new_bytes(capacity + 16, 0);
    fill(data, size, how.pattern);
    uint8_t *planes = filter_data(data, &size, &encoding, spoil_checksum);
    size = deflate_as(&how, planes, size, stored, capacity);
    if (how.checksum == HS_CHECKSUM_OF_STREAM)
        size = append_checksum(stored, size, spoil_checksum);
    free(data);
    free(planes);
    return (hs_encoded_chunk){.stored = stored,
                              .stored_bytes = (int64_t)size,
                              .decoded_bytes = (int64_t)how.size,
                              .encoding = encoding};
}

static bool try_and_free(hs_encoded_chunk chunk)
{
    bool valid = add_trial(&gpu, chunk);
    free((void *)chunk.stored);
    return valid;
}

static recipe usual(pattern kind, size_t size)
{
    return (recipe){.pattern = kind, .size = size, .level = 4, .memory_level = 8};
}

static recipe draw_recipe(size_t size)
{
    recipe how = usual((pattern)below(PATTERN_COUNT), size);
    how.level = (int)below(10);
    how.strategy = (int)below(Z_FIXED + 1);
    how.memory_level = 1 + (int)below(9);
    how.flush_every = below(4) == 0 ? 20 + below(size + 1) : 0;
    return how;
}

static void test_levels_and_strategies(void)
{
    for (int level = 0; level <= 9; level++)
        for (int strategy = Z_DEFAULT_STRATEGY; strategy <= Z_FIXED; strategy++) {
            recipe how = draw_recipe(below(30000));
            how.level = level;
            how.strategy = strategy;
            CHECK(try_and_free(encode(how, false)));
        }
}

/* Covers deflate blocks that take several batches, and batches that fill several windows. */
static void test_long_blocks(void)
{
    for (pattern kind = ZEROS; kind < PATTERN_COUNT; kind++) {
        recipe how = usual(kind, 100000 + below(50000));
        how.memory_level = 9;
        CHECK(try_and_free(encode(how, false)));
    }
}

static void test_sizes_near_edges(void)
{
    for (size_t size = 0; size < 20; size++)
        CHECK(try_and_free(encode(draw_recipe(size), false)));
    for (size_t edge = 1024; edge <= 32768; edge *= 2)
        for (size_t size = edge - 1; size <= edge + 1; size++)
            CHECK(try_and_free(encode(usual(below(2) ? PERIODS : NOISE, size), false)));
}

static void test_shuffle_and_checksums(void)
{
    const int32_t element_sizes[] = {0, 1, 2, 3, 4, 8, 12, 16, 21, 5000};
    const pattern patterns[] = {ZEROS, ONES, NOISE, NOISE};
    for (size_t k = 0; k < sizeof element_sizes / sizeof *element_sizes; k++)
        for (hs_checksum checksum = HS_CHECKSUM_NONE; checksum <= HS_CHECKSUM_OF_DATA; checksum++)
            for (int kind = 0; kind < 4; kind++) {
                recipe how = usual(patterns[kind], below(kind == 3 ? 20 : 6000));
                how.shuffle = element_sizes[k];
                how.checksum = checksum;
                CHECK(try_and_free(encode(how, false)));
                if (checksum != HS_CHECKSUM_NONE && kind == 2)
                    CHECK(!try_and_free(encode(how, true)));
            }
}

static void test_written_streams(void)
{
    static deflate_writer writer;
    for (flaw with = NO_FLAW; with < FLAW_COUNT; with++) {
        int refused = 0;
        for (int k = 0; with == NO_FLAW ? k < 30 : refused < 3; k++) {
            CHECK(k < 200);
            hs_encoded_chunk chunk = {.stored = writer.stream,
                                      .stored_bytes = (int64_t)write_stream(&writer, with)};
            chunk.decoded_bytes = (int64_t)writer.size;
            refused += !add_trial(&gpu, chunk);
        }
        CHECK(with != NO_FLAW || refused == 0);
    }
}

static void test_wrong_sizes(void)
{
    for (int k = 0; k < 10; k++) {
        hs_encoded_chunk chunk = encode(draw_recipe(1 + below(20000)), false);
        hs_encoded_chunk changed = chunk;
        const int64_t sizes[] = {0, chunk.decoded_bytes / 2, chunk.decoded_bytes - 1,
                                 chunk.decoded_bytes + 1};
        changed.decoded_bytes = sizes[k % 4];
        CHECK(!add_trial(&gpu, changed));
        chunk.stored_bytes += 1 + k;
        CHECK(try_and_free(chunk));
    }
    hs_encoded_chunk chunk = encode(usual(SPARSE, 500), false);
    while (chunk.stored_bytes-- > 0)
        CHECK(!add_trial(&gpu, chunk));
    free((void *)chunk.stored);
}

/* Among the headers with valid check bits, zlib accepts four levels for each of eight window
 * sizes. */
static void test_zlib_headers(void)
{
    hs_encoded_chunk chunk = encode(usual(NOISE, 1), false);
    uint8_t *stored = (uint8_t *)chunk.stored;
    int taken = 0;
    for (int header = 0; header < 65536; header += 31) {
        stored[0] = (uint8_t)(header >> 8);
        stored[1] = (uint8_t)header;
        if (stored[0] % 16 == Z_DEFLATED || below(20) == 0)
            taken += add_trial(&gpu, chunk);
    }
    CHECK(taken >= 32);
    free(stored);
}

static void test_mutations(void)
{
    for (int k = 0; k < 200; k++) {
        hs_encoded_chunk chunk = encode(draw_recipe(below(k % 10 ? 2000 : 20000)), false);
        uint8_t *stored = (uint8_t *)chunk.stored;
        size_t size = (size_t)chunk.stored_bytes;
        size_t at = below(k % 2 ? size : (size_t)hs_min(chunk.stored_bytes, 60));
        if (k % 7 == 0)
            fill(stored + at, size - at, (pattern)below(PATTERN_COUNT));
        else
            stored[at] ^= (uint8_t)(1 << below(8));
        try_and_free(chunk);
    }
}

/* Draws strides for the copy's extents, with or without gaps, and sometimes negative. Returns the
 * first element's offset. */
static int64_t draw_strides(const hs_strided_copy *copy, int64_t *strides, int64_t unit)
{
    int64_t offset = unit * (int64_t)below(2);
    int64_t span = copy->element_size;
    for (int axis = copy->axes - 1; axis >= 0; axis--) {
        span += below(3) == 0 ? unit : 0;
        strides[axis] = below(8) == 0 ? -span : span;
        offset += strides[axis] < 0 ? span * (copy->extent[axis] - 1) : 0;
        span *= copy->extent[axis];
    }
    return offset;
}

static void place_on_host(const hs_strided_copy *copy, uint8_t *to, const uint8_t *from)
{
    for (int64_t element = 0; element < hs_product(copy->extent, copy->axes); element++) {
        int64_t to_offset = 0;
        int64_t from_offset = 0;
        int64_t rest = element;
        for (int axis = 0; axis < copy->axes; axis++) {
            to_offset += rest % copy->extent[axis] * copy->to_strides[axis];
            from_offset += rest % copy->extent[axis] * copy->from_strides[axis];
            rest /= copy->extent[axis];
        }
        memcpy(to + to_offset, from + from_offset, (size_t)copy->element_size);
    }
}

static void test_placements(void)
{
    enum { COUNT = 400, CAPACITY = 1 << 14, TOTAL = COUNT * CAPACITY };
    static hs_strided_copy copies[COUNT];
    uint8_t *source = new_bytes(CAPACITY, 0);
    uint8_t *expected = new_bytes(TOTAL, GUARD);
    uint8_t *placed = new_bytes(TOTAL, 0);
    fill(source, CAPACITY, NOISE);
    uint8_t *from = on_device(&gpu, source, CAPACITY, CAPACITY);
    uint8_t *to = on_device(&gpu, NULL, 0, TOTAL);
    for (int k = 0; k < COUNT; k++) {
        hs_strided_copy *copy = &copies[k];
        *copy = (hs_strided_copy){.axes = k % 5, .element_size = k % 7 ? 1 << below(5) : 3};
        for (int axis = 0; axis < copy->axes; axis++)
            copy->extent[axis] = 1 + (int64_t)below(copy->axes == 1   ? 500
                                                    : copy->axes == 2 ? 20
                                                                      : 4);
        int64_t unit = 1 << below(5);
        int64_t to_offset = k * CAPACITY + draw_strides(copy, copy->to_strides, unit);
        int64_t from_offset = draw_strides(copy, copy->from_strides, unit);
        copy->to = to + to_offset;
        copy->from = from + from_offset;
        place_on_host(copy, expected + to_offset, source + from_offset);
    }
    hs_strided_copy *list = on_device(&gpu, copies, sizeof copies, sizeof copies);
    CHECK(gpu.backend->copy_strided(gpu.executor, list, COUNT));
    copy_now(&gpu, placed, to, TOTAL);
    CHECK(memcmp(placed, expected, TOTAL) == 0);
    gpu.backend->release(list);
    gpu.backend->release(from);
    gpu.backend->release(to);
    free(source);
    free(expected);
    free(placed);
}

int main(int argc, char **argv)
{
    check_arguments(argc, argv, "N");
    if (!open_decoder(&gpu))
        return CHECK_SKIPPED;
    test_zlib_headers();
    for (long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 1; rounds > 0; rounds--) {
        test_sizes_near_edges();
        test_levels_and_strategies();
        test_long_blocks();
        test_shuffle_and_checksums();
        test_written_streams();
        test_wrong_sizes();
        test_mutations();
        test_placements();
    }
    close_decoder(&gpu);
    return 0;
}
