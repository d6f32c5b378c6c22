/* Undoes the two transpositions that help data to compress.
 *
 * A *byte shuffle* stores the first bytes of all elements, then all second bytes, and so on. Each
 * of these runs is a plane. A *bit shuffle* has a plane for each bit of an element, so that one
 * byte of a plane has a bit of each of 8 consecutive elements: a group.
 *
 * Either way, a thread takes a little from every plane, transposes that in registers, and has
 * consecutive elements. Neighbouring threads take neighbouring parts, so that both their loads and
 * their stores are coalesced. */
#ifndef HS_CUDA_DECODE_UNSHUFFLE_CUH
#define HS_CUDA_DECODE_UNSHUFFLE_CUH

#include "cuda/decode/words.cuh"

/* The threads that share a piece of work: whole warps, of which this thread is number `member`. */
struct team {
    uint32_t member, size;
};

/* Planes that begin at byte `start` of an aligned buffer. Trailing bytes that are not part of
 * `elements` follow the planes, unchanged. */
struct shuffled {
    const uint8_t *buffer;
    uint32_t start, element_size, elements;
};

/* Transposes a 4 x 4 matrix of bytes, whose rows are words. */
HS_DEVICE uint4 transpose_bytes(uint32_t a, uint32_t b, uint32_t c, uint32_t d)
{
    uint32_t ab_low = __byte_perm(a, b, 0x5140);
    uint32_t ab_high = __byte_perm(a, b, 0x7362);
    uint32_t cd_low = __byte_perm(c, d, 0x5140);
    uint32_t cd_high = __byte_perm(c, d, 0x7362);
    return uint4{__byte_perm(ab_low, cd_low, 0x5410), __byte_perm(ab_low, cd_low, 0x7632),
                 __byte_perm(ab_high, cd_high, 0x5410), __byte_perm(ab_high, cd_high, 0x7632)};
}

/* ---- Bytes ---- */

HS_DEVICE uint32_t unshuffled_byte(shuffled from, uint32_t at)
{
    uint32_t element = at / from.element_size;
    uint32_t place =
        element < from.elements ? at % from.element_size * from.elements + element : at;
    return from.buffer[from.start + place];
}

/* Returns bytes 16 * `quad` and on of the unshuffled data. SIZE is the element size, or 0 for
 * any. */
template <uint32_t SIZE> HS_DEVICE uint4 unshuffled_quad(shuffled from, uint32_t quad)
{
    uint32_t size = SIZE ? SIZE : from.element_size;
    uint32_t element = 16 * quad / size;
    auto word = [&](uint32_t plane, uint32_t first) {
        return word_at(from.buffer, from.start + plane * from.elements + first);
    };
    if constexpr (SIZE == 1) {
        return uint4{word(0, element), word(0, element + 4), word(0, element + 8),
                     word(0, element + 12)};
    } else if constexpr (SIZE == 2) {
        uint32_t low[] = {word(0, element), word(0, element + 4)};
        uint32_t high[] = {word(1, element), word(1, element + 4)};
        return uint4{__byte_perm(low[0], high[0], 0x5140), __byte_perm(low[0], high[0], 0x7362),
                     __byte_perm(low[1], high[1], 0x5140), __byte_perm(low[1], high[1], 0x7362)};
    } else if constexpr (SIZE == 4) {
        return transpose_bytes(word(0, element), word(1, element), word(2, element),
                               word(3, element));
    } else {
        uint32_t plane = 16 * quad % size;
        uint32_t words[4] = {};
        HS_UNROLL
        for (int k = 0; k < 16; k++) {
            uint32_t byte = from.buffer[from.start + plane * from.elements + element];
            words[k / 4] |= byte << k % 4 * 8;
            if (++plane == size) {
                plane = 0;
                element++;
            }
        }
        return uint4{words[0], words[1], words[2], words[3]};
    }
}

/* Each thread makes two quads at a time, to have more loads in flight. */
template <uint32_t SIZE>
HS_DEVICE void unshuffle_quads(team all, shuffled from, uint4 *to, uint32_t quads)
{
    HS_NO_UNROLL
    for (uint32_t quad = all.member; quad < quads; quad += 2 * all.size) {
        uint32_t other = quad + all.size < quads ? quad + all.size : quad;
        uint4 first = unshuffled_quad<SIZE>(from, quad);
        uint4 second = unshuffled_quad<SIZE>(from, other);
        to[quad] = first;
        if (other != quad)
            to[other] = second;
    }
}

/* Undoes a byte shuffle, and writes the first `size` bytes of the result. */
HS_DEVICE void unshuffle_bytes(team all, shuffled from, uint8_t *to, uint32_t size)
{
    uint32_t quads = (uintptr_t)to % 16 ? 0 : min_u32(size, from.element_size * from.elements) / 16;
    if (from.element_size == 1)
        unshuffle_quads<1>(all, from, (uint4 *)to, quads);
    else if (from.element_size == 2)
        unshuffle_quads<2>(all, from, (uint4 *)to, quads);
    else if (from.element_size == 4)
        unshuffle_quads<4>(all, from, (uint4 *)to, quads);
    else if (from.element_size == 8)
        unshuffle_quads<8>(all, from, (uint4 *)to, quads);
    else
        unshuffle_quads<0>(all, from, (uint4 *)to, quads);
    for (uint32_t at = 16 * quads + all.member; at < size; at += all.size)
        to[at] = (uint8_t)unshuffled_byte(from, at);
}

/* ---- Bits ---- */

/* Transposes four 8 x 8 matrices of bits at once. Each has its rows in the same byte of the eight
 * words. A step exchanges the off-diagonal quarters of every square of side 2 * `distance`
 * (Hacker's Delight, "Transposing a Bit Matrix"). */
HS_DEVICE void transpose_bits(uint32_t (&rows)[8])
{
    HS_UNROLL
    for (uint32_t distance = 1; distance < 8; distance *= 2) {
        uint32_t low = distance == 1 ? 0x55555555 : distance == 2 ? 0x33333333 : 0x0f0f0f0f;
        HS_UNROLL
        for (uint32_t k = 0; k < 8; k++) {
            if (k & distance)
                continue;
            uint32_t upper = rows[k];
            uint32_t lower = rows[k + distance];
            rows[k] = upper ^ ((upper ^ lower << distance) & ~low);
            rows[k + distance] = lower ^ ((lower ^ upper >> distance) & low);
        }
    }
}

/* Eight planes of `groups` bytes each give one byte of every element. This reads four matrices,
 * each from one such set of planes for one group, whose first rows are at `firsts`. Byte m of
 * words[k] is then that byte of element k of the group of matrix m. */
HS_DEVICE void gather_bits(const uint8_t *planes, uint32_t groups, uint4 firsts,
                           uint32_t (&words)[8])
{
    const uint8_t *rows[] = {planes + firsts.x, planes + firsts.y, planes + firsts.z,
                             planes + firsts.w};
    HS_UNROLL
    for (uint32_t k = 0; k < 8; k++)
        words[k] = __byte_perm(__byte_perm(rows[0][k * groups], rows[1][k * groups], 0x40),
                               __byte_perm(rows[2][k * groups], rows[3][k * groups], 0x40), 0x5410);
    transpose_bits(words);
}

/* The four matrices are all the bytes of 4 / SIZE groups, or half those of a group of 8-byte
 * elements. `to` is aligned to a group or to 16 bytes, whichever is less. */
template <uint32_t SIZE>
HS_DEVICE void unshuffle_groups(team all, const uint8_t *planes, uint32_t groups, uint8_t *to)
{
    const uint32_t at_once = SIZE < 4 ? 4 / SIZE : 1;
    const uint32_t set = 8 * groups;
    HS_NO_UNROLL
    for (uint32_t group = all.member; group < groups; group += at_once * all.size) {
        /* Past the end, a thread repeats its first group. */
        auto later = [&](uint32_t k) {
            return group + k * all.size < groups ? group + k * all.size : group;
        };
        uint32_t w[8];
        if constexpr (SIZE == 1) {
            gather_bits(planes, groups, uint4{group, later(1), later(2), later(3)}, w);
            uint4 low = transpose_bytes(w[0], w[1], w[2], w[3]);
            uint4 high = transpose_bytes(w[4], w[5], w[6], w[7]);
            ((uint2 *)to)[group] = uint2{low.x, high.x};
            ((uint2 *)to)[later(1)] = uint2{low.y, high.y};
            ((uint2 *)to)[later(2)] = uint2{low.z, high.z};
            ((uint2 *)to)[later(3)] = uint2{low.w, high.w};
        } else if constexpr (SIZE == 2) {
            gather_bits(planes, groups, uint4{group, set + group, later(1), set + later(1)}, w);
            auto halves = [&](uint32_t which) {
                return uint4{__byte_perm(w[0], w[1], which), __byte_perm(w[2], w[3], which),
                             __byte_perm(w[4], w[5], which), __byte_perm(w[6], w[7], which)};
            };
            ((uint4 *)to)[group] = halves(0x5410);
            ((uint4 *)to)[later(1)] = halves(0x7632);
        } else {
            uint4 firsts = {group, set + group, 2 * set + group, 3 * set + group};
            uint4 *quads = (uint4 *)to + group * (SIZE / 2);
            gather_bits(planes, groups, firsts, w);
            if constexpr (SIZE == 4) {
                quads[0] = uint4{w[0], w[1], w[2], w[3]};
                quads[1] = uint4{w[4], w[5], w[6], w[7]};
            } else {
                uint32_t high[8];
                gather_bits(planes + 4 * set, groups, firsts, high);
                HS_UNROLL
                for (int k = 0; k < 4; k++)
                    quads[k] = uint4{w[2 * k], high[2 * k], w[2 * k + 1], high[2 * k + 1]};
            }
        }
    }
}

/* The slow way, for any element size and alignment: one matrix at a time. */
HS_DEVICE void unshuffle_matrices(team all, const uint8_t *planes, uint32_t groups, uint32_t size,
                                  uint8_t *to)
{
    HS_NO_UNROLL
    for (uint32_t matrix = all.member; matrix < groups * size; matrix += all.size) {
        uint32_t group = matrix / size;
        uint32_t byte = matrix % size;
        uint32_t rows[8];
        HS_UNROLL
        for (uint32_t k = 0; k < 8; k++)
            rows[k] = planes[(8 * byte + k) * groups + group];
        transpose_bits(rows);
        HS_UNROLL
        for (uint32_t k = 0; k < 8; k++)
            to[(8 * group + k) * size + byte] = (uint8_t)rows[k];
    }
}

/* Undoes the bit shuffle of whole groups. Trailing bytes are left to the caller. */
HS_DEVICE void unshuffle_bits(team all, shuffled from, uint8_t *to)
{
    const uint8_t *planes = from.buffer + from.start;
    uint32_t groups = from.elements / 8;
    uint32_t size = from.element_size;
    bool aligned = (uintptr_t)to % (size == 1 ? 8 : 16) == 0;
    if (aligned && size == 1)
        unshuffle_groups<1>(all, planes, groups, to);
    else if (aligned && size == 2)
        unshuffle_groups<2>(all, planes, groups, to);
    else if (aligned && size == 4)
        unshuffle_groups<4>(all, planes, groups, to);
    else if (aligned && size == 8)
        unshuffle_groups<8>(all, planes, groups, to);
    else
        unshuffle_matrices(all, planes, groups, size, to);
}

#endif
