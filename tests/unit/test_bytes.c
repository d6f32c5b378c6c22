/* Tests the filters' vectorised loops against plain definitions, the LZF decoder, and the ordering
 * and resolving of paths. */
#include "check.h"
#include "input/codec/bytes.h"
#include "input/codec/codecs.h"
#include "input/codec/lzf.h"
#include "input/model/paths.h"

enum { BYTES = 70000 };

static uint8_t plain[BYTES], coded[BYTES], decoded[BYTES], spare[BYTES];

static void check_unshuffle(int64_t bytes, int64_t size)
{
    int64_t count = bytes / size;
    memcpy(coded, plain, (size_t)bytes);
    for (int64_t k = 0; k < count * size; k++)
        coded[k % size * count + k / size] = plain[k];
    hs_unshuffle(decoded, coded, bytes, size);
    CHECK(memcmp(decoded, plain, (size_t)bytes) == 0);
}

static void check_bit_unshuffle(int64_t count, int64_t size)
{
    memset(coded, 0, (size_t)(count * size));
    for (int64_t element = 0; element < count; element++)
        for (int64_t bit = 0; bit < 8 * size; bit++)
            coded[(bit * count + element) / 8] |=
                (uint8_t)((plain[element * size + bit / 8] >> bit % 8 & 1) << element % 8);
    hs_bit_unshuffle(decoded, coded, spare, count, size);
    CHECK(memcmp(decoded, plain, (size_t)(count * size)) == 0);
}

static void check_fletcher(const uint8_t *bytes, int64_t count)
{
    uint32_t sums[2] = {0};
    for (int64_t at = 0; at < count; at += 2) {
        sums[0] += (uint32_t)bytes[at] << 8 | (at + 1 < count ? bytes[at + 1] : 0U);
        sums[0] = (sums[0] & 0xffff) + (sums[0] >> 16);
        sums[1] += sums[0];
        sums[1] = (sums[1] & 0xffff) + (sums[1] >> 16);
    }
    uint8_t stored[] = {(uint8_t)sums[0], (uint8_t)(sums[0] >> 8), (uint8_t)sums[1],
                        (uint8_t)(sums[1] >> 8)};
    hs_fletcher fletcher = {0};
    int64_t first = count / 6 * 2;
    hs_fletcher_add(&fletcher, bytes, first);
    hs_fletcher_add(&fletcher, bytes + first, count - first);
    CHECK(hs_fletcher_matches(&fletcher, stored));
    stored[2] ^= 1;
    CHECK(!hs_fletcher_matches(&fletcher, stored));
}

/* The stream has literals, a short match, and a long match that overlaps its own output. Every
 * truncation of it must be rejected. */
static void check_lzf(void)
{
    static const uint8_t stream[] = {2, 'a', 'b', 'c', 1 << 5, 2, 7 << 5, 1, 1, 0, 'z'};
    static const char text[] = "abcabcbcbcbcbcbcz";
    const hs_filter lzf = {.id = HS_LZF};
    hs_decoder decoder = {0};
    for (int64_t bytes = sizeof stream; bytes >= 0; bytes--) {
        hs_codec_buffers chunk = {stream, bytes, decoded, sizeof text - 1};
        CHECK(hs_decode_chunk(&decoder, &lzf, 1, 0, &chunk, chunk.capacity) ==
              (bytes == sizeof stream));
        CHECK(memcmp(decoded, text, sizeof text - 1) == 0);
    }
    hs_decoder_free(&decoder);
}

/* Encodes random items into `coded` until they decode to at least `least` bytes, which it puts in
 * `spare`. Returns the encoded length. */
static int64_t random_lzf(uint64_t *seed, int64_t least, int64_t *length)
{
    int64_t at = 0;
    int64_t done = 0;
    while (done < least) {
        if (done == 0 || random_between(seed, 0, 1)) {
            int64_t count = random_between(seed, 1, 32);
            coded[at++] = (uint8_t)(count - 1);
            for (; count > 0; count--, done++)
                coded[at++] = spare[done] = plain[done];
            continue;
        }
        int64_t count = random_between(seed, 3, random_between(seed, 0, 3) ? 12 : 264);
        int64_t back =
            random_between(seed, 1, hs_min(done, random_between(seed, 0, 1) ? 12 : 8192));
        coded[at++] = (uint8_t)(hs_min(count - 2, 7) << 5 | (back - 1) >> 8);
        if (count >= 9)
            coded[at++] = (uint8_t)(count - 9);
        coded[at++] = (uint8_t)(back - 1);
        for (; count > 0; count--, done++)
            spare[done] = spare[done - back];
    }
    *length = done;
    return at;
}

/* The decoder copies more than it must where there is space, but never past the capacity. */
static void check_random_lzf(uint64_t *seed, int64_t least)
{
    int64_t length = 0;
    int64_t bytes = random_lzf(seed, least, &length);
    for (int64_t capacity = length; capacity >= length - 1; capacity--) {
        memset(decoded, 0xee, (size_t)length + 64);
        bool fits = capacity == length;
        CHECK(hs_lzf_decompress(coded, bytes, decoded, capacity) == (fits ? length : HS_NONE));
        CHECK(!fits || memcmp(decoded, spare, (size_t)length) == 0);
        for (int64_t k = capacity; k < length + 64; k++)
            CHECK(decoded[k] == 0xee);
    }
}

static void check_names(void)
{
    static const char *const ordered[] = {
        "", "0", "a", "a01", "a1", "a1b", "a2", "a10", "a99999999999999999999999", "b"};
    for (int a = 0; a < HS_COUNT_OF(ordered); a++)
        for (int b = 0; b < HS_COUNT_OF(ordered); b++) {
            int order = hs_natural_order(ordered[a], ordered[b]);
            CHECK((order > 0) - (order < 0) == (a > b) - (a < b));
        }
    static const char *const paths[][3] = {{"/", "x", "/x"},          {"/g", "/x", "/x"},
                                           {"/g", "a//b/", "/g/a/b"}, {"/g/h", "../x", "/g/x"},
                                           {"/g", ".", "/g"},         {"/g", "../..", "/"}};
    hs_arena arena = {0};
    for (int k = 0; k < HS_COUNT_OF(paths); k++)
        CHECK(strcmp(hs_absolute_path(&arena, paths[k][0], paths[k][1]), paths[k][2]) == 0);
    hs_arena_free(&arena);
}

int main(int argc, char **argv)
{
    check_arguments(argc, argv, "");
    uint64_t seed = 1;
    for (int k = 0; k < BYTES; k++)
        plain[k] = (uint8_t)random_word(&seed);
    for (int round = 0; round < 300; round++) {
        int64_t size = random_between(&seed, 1, 12);
        int64_t bytes = random_between(&seed, 0, round % 10 ? 3000 : BYTES);
        check_unshuffle(bytes, size);
        check_bit_unshuffle(bytes / size / 8 * 8, size);
        check_bit_unshuffle(bytes / size / 64 * 64, size);
        check_fletcher(plain, bytes);
    }
    for (int fill = 0; fill <= 0xff; fill += 0xff)
        check_fletcher(memset(coded, fill, BYTES), BYTES);
    check_lzf();
    for (int round = 0; round < 300; round++)
        check_random_lzf(&seed, random_between(&seed, 1, round % 10 ? 300 : 20000));
    check_names();
    return 0;
}
