/* The GPU's decoders of Bitshuffle, Blosc and HDF5's LZ4 filter, and of chunks without a codec,
 * against the CPU's libraries. An argument multiplies the trials. */
#ifdef HS_HAVE_BLOSC
#include <blosc.h>
#endif

#include "decoder_trial.h"
#include "lz4_writer.h"

static decoder gpu;
static const hs_codec lz4_codecs[] = {HS_CODEC_LZ4, HS_CODEC_BITSHUFFLE_LZ4, HS_CODEC_BLOSC_LZ4};
static const size_t element_sizes[] = {1, 2, 4, 8, 3, 12, 16, 100};

#define DRAW(choices) ((choices)[below(HS_COUNT_OF(choices))])

/* A stored chunk and what it should decode to, both in the host's memory. */
typedef struct {
    hs_encoded_chunk chunk;
    uint8_t *stored, *data;
} sample;

/* Elements of which only the low bits vary, like a detector's counts, or else any pattern. */
static uint8_t *draw_data(size_t size, size_t element_size)
{
    uint8_t *data = new_bytes(size, 0);
    if (below(2)) {
        fill(data, size, (pattern)below(PATTERN_COUNT));
        return data;
    }
    size_t rarity = 1 + below(30);
    for (size_t at = 0; at < size; at += element_size)
        data[at] = below(rarity) == 0 ? (uint8_t)(1 + below(1 + below(8))) : 0;
    return data;
}

static lz4_recipe draw_recipe(hs_codec codec, size_t size)
{
    const int levels[] = {-1, -1, -1, -8, 3, 9};
    const int flags[] = {0, BY_BYTES, BY_BYTES, BY_BYTES, BY_BITS, BY_BITS, AS_IT_IS};
    lz4_recipe how = {codec, DRAW(element_sizes), 1 + below(size + 1), DRAW(levels),
                      DRAW(flags) | (below(3) ? 0 : UNSPLIT)};
    size_t group = 8 * how.element_size;
    /* Emulating thousands of blocks would take long. */
    how.block_bytes = (size_t)hs_max((int64_t)how.block_bytes, (int64_t)size / 50);
    if (codec == HS_CODEC_BITSHUFFLE_LZ4 || below(2))
        how.block_bytes = (size_t)hs_round_up((int64_t)how.block_bytes, (int64_t)group);
    if (codec == HS_CODEC_BLOSC_LZ4) {
        how.block_bytes = (size_t)hs_min((int64_t)how.block_bytes, (int64_t)size);
        if (how.block_bytes > how.element_size)
            how.block_bytes -= how.block_bytes % how.element_size;
    }
    return how;
}

static sample encode(lz4_recipe how, size_t size, hs_encoding filters, bool spoil_checksum)
{
    sample made = {.stored = new_bytes(lz4_chunk_capacity(size + 4), 0),
                   .data = draw_data(size, how.element_size)};
    made.chunk =
        (hs_encoded_chunk){.stored = made.stored,
                           .decoded_bytes = (int64_t)size,
                           .encoding = {how.codec, filters.shuffle, filters.checksum,
                                        (int32_t)how.element_size, (int32_t)how.block_bytes}};
    uint8_t *payload = filter_data(made.data, &size, &filters, spoil_checksum);
    if (how.codec == HS_CODEC_NONE)
        memcpy(made.stored, payload, size);
    else
        size = write_lz4_chunk(&how, made.stored, payload, size);
    if (filters.checksum == HS_CHECKSUM_OF_STREAM)
        size = append_checksum(made.stored, size, spoil_checksum);
    made.chunk.stored_bytes = (int64_t)size;
    free(payload);
    return made;
}

static sample encode_plainly(lz4_recipe how, size_t size)
{
    return encode(how, size, (hs_encoding){0}, false);
}

static void discard(sample made)
{
    free(made.stored);
    free(made.data);
}

/* The CPU must agree too, which tests the writers. */
static void expect_valid(sample made)
{
    if (has_reference(&made.chunk.encoding)) {
        uint8_t *decoded = decode_on_cpu(&gpu.cpu, &made.chunk);
        CHECK(decoded && memcmp(decoded, made.data, (size_t)made.chunk.decoded_bytes) == 0);
        free(decoded);
    }
    queue_trial(&gpu, made.chunk, MUST_ACCEPT, made.data);
    free(made.stored);
}

static void expect_rejected(sample made)
{
    queue_trial(&gpu, made.chunk, MUST_REJECT, NULL);
    discard(made);
}

static void test_random_chunks(void)
{
    for (int k = 0; k < 150; k++) {
        size_t size = 1 + below(k % 5 == 0 ? 40000 : k % 5 == 1 ? 40 : 5000);
        expect_valid(encode_plainly(draw_recipe(lz4_codecs[k % 3], size), size));
    }
}

/* Full blocks of 8 KiB, then a shorter one, and then each number of leftover elements. */
static void test_bitshuffle_ends(void)
{
    for (size_t element_size = 1; element_size <= 8; element_size *= 2)
        for (size_t left_over = 0; left_over < 8; left_over++) {
            lz4_recipe how = {HS_CODEC_BITSHUFFLE_LZ4, element_size, 8192, -1, 0};
            size_t groups = left_over % 4 == 0 ? 0 : below(1024 / element_size);
            sample made =
                encode_plainly(how, left_over % 3 * 8192 + (8 * groups + left_over) * element_size);
            if (left_over % 2) { /* Zero stands for the default, in both places. */
                made.chunk.encoding.block_bytes = 0;
                put_big_endian(made.stored + 8, 0);
            }
            expect_valid(made);
        }
}

/* Streams that are walked in several stretches, with lengths at every kind of position. */
static void test_long_lists(void)
{
    const size_t block_sizes[] = {24, 8192, 40000};
    for (int k = 0; k < 6; k++) {
        size_t size = 90000 + below(1000);
        lz4_recipe how = {lz4_codecs[k % 2], 1, block_sizes[k / 2], -1, 0};
        sample made = encode_plainly(how, size);
        fill(made.data, size, NOISE);
        made.chunk.stored_bytes = (int64_t)write_lz4_chunk(&how, made.stored, made.data, size);
        expect_valid(made);
    }
}

/* The scratch is sized for the blocks that the encoding announces. */
static void test_unannounced_blocks(void)
{
    const struct {
        size_t actual;
        int32_t announced;
        bool fits;
    } cases[] = {{1024, 8192, true}, {8192, 1024, true}, {4096, 16384, true},
                 {32, 8192, false},  {16384, 0, false},  {16384, 8192, false}};
    for (int k = 0; k < HS_COUNT_OF(cases); k++) {
        lz4_recipe how = {HS_CODEC_BITSHUFFLE_LZ4, 4, cases[k].actual, -1, 0};
        sample made = encode_plainly(how, 20000);
        made.chunk.encoding.block_bytes = cases[k].announced;
        (cases[k].fits ? expect_valid : expect_rejected)(made);
    }
}

static void test_shuffle_and_checksums(void)
{
    const int32_t shuffles[] = {0, 1, 2, 3, 4, 8, 16, 21, 5000};
    for (hs_codec codec = HS_CODEC_LZ4; codec <= HS_CODEC_NONE; codec++)
        for (int k = 0; k < 3 * HS_COUNT_OF(shuffles); k++) {
            hs_encoding filters = {.shuffle = shuffles[k / 3], .checksum = (hs_checksum)(k % 3)};
            size_t size = 1 + below(below(4) == 0 ? 20 : codec == HS_CODEC_NONE ? 70000 : 3000);
            expect_valid(encode(draw_recipe(codec, size), size, filters, false));
            if (filters.checksum != HS_CHECKSUM_NONE && below(2))
                expect_rejected(encode(draw_recipe(codec, size), size, filters, true));
        }
}

#ifdef HS_HAVE_BLOSC
static void test_real_blosc(void)
{
    for (int k = 0; k < 36; k++) {
        size_t size = 1 + below(k % 9 == 0 ? 200000 : 10000);
        size_t element_size = DRAW(element_sizes);
        sample made = {.stored = new_bytes(size + 16, 0), .data = draw_data(size, element_size)};
        int stored_bytes = blosc_compress_ctx(k % 9 == 0 ? 1 : (int)below(10), k % 3, element_size,
                                              size, made.data, made.stored, size + 16,
                                              k % 2 ? "lz4" : "lz4hc", below(2) * below(3000), 1);
        CHECK(stored_bytes > 0);
        made.chunk = (hs_encoded_chunk){.stored = made.stored,
                                        .stored_bytes = stored_bytes,
                                        .decoded_bytes = (int64_t)size,
                                        .encoding.codec = HS_CODEC_BLOSC_LZ4};
        expect_valid(made);
    }
}
#endif

/* ---- Blocks that are written sequence by sequence ---- */

typedef struct {
    size_t literals, distance, length;
} sequence;

enum { WRITTEN_BYTES = 8192 };

static uint8_t *put_length(uint8_t *to, size_t length)
{
    if (length < 15)
        return to;
    for (length -= 15; length >= 255; length -= 255)
        *to++ = 255;
    *to = (uint8_t)length;
    return to + 1;
}

/* A sequence without a match has length 0. */
static uint8_t *put_sequence(uint8_t *to, sequence next)
{
    size_t match = next.length ? next.length - 4 : 0;
    *to = (uint8_t)(hs_min((int64_t)next.literals, 15) << 4 | hs_min((int64_t)match, 15));
    to = put_length(to + 1, next.literals);
    fill(to, next.literals, NOISE);
    to += next.literals;
    if (next.length == 0)
        return to;
    to[0] = (uint8_t)next.distance;
    to[1] = (uint8_t)(next.distance >> 8);
    return put_length(to + 2, match);
}

/* Tries a block of WRITTEN_BYTES both in shared memory and in global memory. */
static void try_sequences(const sequence *sequences, int count, bool valid)
{
    static uint8_t stored[4 * WRITTEN_BYTES];
    uint8_t *block = put_list_header(stored, WRITTEN_BYTES, WRITTEN_BYTES) + 4;
    uint8_t *end = block;
    for (int k = 0; k < count; k++)
        end = put_sequence(end, sequences[k]);
    put_big_endian(block - 4, (size_t)(end - block));
    /* The LZ4 filter would take a block of just this length to be stored as it is. */
    for (int k = end - block == WRITTEN_BYTES; k < 2; k++) {
        hs_encoded_chunk chunk = {
            .stored = stored,
            .stored_bytes = end - stored,
            .decoded_bytes = WRITTEN_BYTES,
            .encoding = {.codec = lz4_codecs[k], .element_size = 1 << below(4)}};
        uint8_t *expected = valid ? decode_on_cpu(&gpu.cpu, &chunk) : NULL;
        CHECK(expected || !valid);
        queue_trial(&gpu, chunk, valid ? MUST_ACCEPT : MUST_REJECT, expected);
    }
}

/* A length near one at which the format or the decoder changes its way. */
static size_t draw_length(size_t longest)
{
    const size_t edges[] = {0, 2, 4, 8, 15, 19, 32, 64, 128, 270, 274, 512, 529};
    size_t edge = DRAW(edges);
    return edge > longest ? below(4) : (size_t)hs_max(0, (int64_t)(edge + below(5)) - 2);
}

/* Each block is tried as it is, and then with a flaw in one of its sequences. */
static void test_random_sequences(void)
{
    static sequence sequences[WRITTEN_BYTES / 4];
    static size_t matches[WRITTEN_BYTES / 4];
    for (int k = 0; k < 24; k++) {
        const size_t longest[] = {8, 20, 64, 1000};
        int count = 0;
        size_t size = 0;
        for (;; count++) {
            sequence next = {draw_length(longest[k % 4]) + (size == 0), 0,
                             4 + draw_length(longest[k % 4])};
            size_t match = size + next.literals;
            if (match + 12 > WRITTEN_BYTES || match + next.length + 5 > WRITTEN_BYTES)
                break;
            next.distance =
                below(20) ? 1 + below((size_t)hs_min((int64_t)match, 1 << below(14))) : match;
            sequences[count] = next;
            matches[count] = match;
            size = match + next.length;
        }
        sequences[count] = (sequence){WRITTEN_BYTES - size, 0, 0};
        try_sequences(sequences, count + 1, true);

        size_t flawed = below((size_t)count);
        if (k % 3 == 0)
            sequences[flawed].length += 1 + below(500);
        else
            sequences[flawed].distance = k % 3 == 1 ? 0 : matches[flawed] + 1;
        try_sequences(sequences, count + 1, false);
    }
}

static void test_rules_of_blocks(void)
{
    enum { N = WRITTEN_BYTES };
    const struct {
        bool valid;
        int count;
        sequence sequences[3];
    } cases[] = {
        {true, 1, {{N, 0, 0}}},
        {true, 2, {{1, 1, N - 6}, {5, 0, 0}}},
        {true, 2, {{N - 12, N - 12, 7}, {5, 0, 0}}},
        /* The output comes as near to the input as it can, when both share a buffer. */
        {true, 2, {{1, 1, 4}, {N - 5, 0, 0}}},
        {true, 3, {{1, 1, 200}, {N - 213, 1, 4}, {8, 0, 0}}},
        {false, 0, {{0, 0, 0}}},
        {false, 1, {{N - 1, 0, 0}}},
        {false, 1, {{N + 1, 0, 0}}},
        {false, 1, {{1, 1, N - 1}}},              /* It ends with a match. */
        {false, 2, {{1, 1, N - 5}, {4, 0, 0}}},   /* The last match ends too late. */
        {false, 2, {{N - 11, 1, 4}, {7, 0, 0}}},  /* The last match starts too late. */
        {false, 2, {{1, 1, 3 * N}, {5, 0, 0}}},   /* The match is longer than the block. */
        {false, 2, {{9, 0, N - 14}, {5, 0, 0}}},  /* The distance is 0. */
        {false, 2, {{9, 10, N - 14}, {5, 0, 0}}}, /* The source precedes the block. */
        {false, 2, {{0, 1, N - 5}, {5, 0, 0}}},
        {false, 3, {{1, 1, N - 6}, {5, 0, 0}, {0, 0, 0}}}, /* A token follows the end. */
        {false, 3, {{1, 1, N - 100}, {N / 2, 1, 4}, {5, 0, 0}}},
    };
    for (int k = 0; k < HS_COUNT_OF(cases); k++)
        try_sequences(cases[k].sequences, cases[k].count, cases[k].valid);
}

/* ---- Damage ---- */

static void test_wrong_sizes(void)
{
    for (hs_codec codec = HS_CODEC_LZ4; codec <= HS_CODEC_NONE; codec++) {
        hs_encoding filters = {.checksum = (hs_checksum)below(3)};
        sample made = encode(draw_recipe(codec, 50), 50, filters, false);
        for (hs_encoded_chunk cut = made.chunk; cut.stored_bytes-- > 0;)
            queue_trial(&gpu, cut, MUST_REJECT, NULL);
        const int64_t sizes[] = {0, 25, 49, 51, 5000};
        for (int k = 0; k < HS_COUNT_OF(sizes); k++) {
            made.chunk.decoded_bytes = sizes[k];
            queue_trial(&gpu, made.chunk, MUST_REJECT, NULL);
        }
        discard(made);
        if (codec != HS_CODEC_NONE) { /* Some writers leave unused bytes after the stream. */
            made = encode_plainly(draw_recipe(codec, 500), 500);
            made.chunk.stored_bytes += 1 + (int64_t)below(20);
            expect_valid(made);
        }
    }
}

static void test_mutations(void)
{
    const size_t numbers[] = {0, 1, 8, INT32_MAX, 0x80000000, UINT32_MAX - 3, UINT32_MAX};
    for (int k = 0; k < 300; k++) {
        size_t size = 1 + below(k % 10 ? 1500 : 12000);
        sample made = encode_plainly(draw_recipe(lz4_codecs[k % 3], size), size);
        size_t stored_bytes = (size_t)made.chunk.stored_bytes;
        size_t at = below(k % 2 ? stored_bytes : (size_t)hs_min(made.chunk.stored_bytes, 24));
        if (k % 7 == 0)
            fill(made.stored + at, stored_bytes - at, (pattern)below(PATTERN_COUNT));
        else if (k % 7 == 1)
            (k % 3 == 2 ? put_little_endian : put_big_endian)(made.stored + at / 4 * 4,
                                                              DRAW(numbers));
        else
            made.stored[at] ^= (uint8_t)(1 << below(8));
        add_trial(&gpu, made.chunk);
        discard(made);
    }
}

/* Each kernel must skip the chunks of other codecs. */
static void test_among_deflated_chunks(void)
{
    for (hs_codec codec = HS_CODEC_LZ4; codec <= HS_CODEC_NONE; codec++) {
        const hs_encoding filters = {.shuffle = 4, .checksum = HS_CHECKSUM_OF_DATA};
        expect_valid(encode(draw_recipe(codec, 1000), 1000, filters, false));
        sample made = encode(draw_recipe(HS_CODEC_NONE, 1000), 1000, filters, false);
        uint8_t deflated[2000];
        uLongf size = sizeof deflated;
        CHECK(compress(deflated, &size, made.stored, (uLong)made.chunk.stored_bytes) == Z_OK);
        memcpy(made.stored, deflated, size);
        made.chunk.stored_bytes = (int64_t)size;
        made.chunk.encoding.codec = HS_CODEC_DEFLATE;
        expect_valid(made);
    }
}

int main(int argc, char **argv)
{
    check_arguments(argc, argv, "N");
    if (!open_decoder(&gpu))
        return CHECK_SKIPPED;
    void (*const parts[])(void) = {test_rules_of_blocks,
                                   test_random_sequences,
                                   test_bitshuffle_ends,
                                   test_random_chunks,
                                   test_long_lists,
                                   test_unannounced_blocks,
                                   test_shuffle_and_checksums,
#ifdef HS_HAVE_BLOSC
                                   test_real_blosc,
#endif
                                   test_among_deflated_chunks,
                                   test_wrong_sizes,
                                   test_mutations};
    for (long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 1; rounds > 0; rounds--)
        for (int k = 0; k < HS_COUNT_OF(parts); k++) {
            parts[k]();
            run_trials(&gpu);
        }
    close_decoder(&gpu);
    return 0;
}
