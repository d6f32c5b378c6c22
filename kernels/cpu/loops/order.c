/* Instantiates the two methods of selection, order/network.h and order/quickselect.h, for each
 * type.
 *
 * Floats are compared as floats, which every instruction set does quickly. That leaves -0 and +0 in
 * no order, so the sign of a zero is set afterwards: it is negative if its rank is less than the
 * number of values that have a sign bit. */
#include "cpu/loops/order.h"

#include "common/quantiles.h"
#include "cpu/loops/isa.h"

/* So many values are ranked outright. That reads all of them, which the padding allows. */
enum { FEW_VALUES = HS_SERIES_PADDING };

/* Reads an element of a type that fits 16 bits. Unsigned ones are taken as they are stored. */
HS_INLINE int read_short(const char *from, hs_type type)
{
    uint16_t bits = 0;
    if (type == HS_I8 || type == HS_U8)
        return type == HS_I8 ? *(const int8_t *)from : *(const uint8_t *)from;
    memcpy(&bits, from, sizeof bits);
    return type == HS_I16 ? (int16_t)bits : bits;
}

HS_INLINE int16_t read_i16(const char *from, hs_type type)
{
    return (int16_t)(read_short(from, type) + (type == HS_U16 ? INT16_MIN : 0));
}

HS_INLINE int32_t read_i32(const char *from, hs_type type)
{
    int32_t value = 0;
    if (type != HS_I32)
        return read_short(from, type);
    memcpy(&value, from, sizeof value);
    return value;
}

HS_INLINE float read_f32(const char *from, hs_type type)
{
    (void)type;
    float value = 0;
    memcpy(&value, from, sizeof value);
    return value;
}

HS_INLINE double read_f64(const char *from, hs_type type)
{
    (void)type;
    double value = 0;
    memcpy(&value, from, sizeof value);
    return value;
}

HS_INLINE double sign_zero(double value, int64_t rank, int64_t negatives)
{
    return value != 0 ? value : rank < negatives ? -0.0 : 0.0;
}

/* Returns a number below `limit`, which is under 2^32, from a linear congruential generator. */
HS_INLINE int64_t draw(uint64_t *random, int64_t limit)
{
    *random = *random * UINT64_C(6364136223846793005) + 1;
    return (int64_t)((*random >> 32) * (uint64_t)limit >> 32);
}

#if defined(__AVX512F__)
#define INTRINSIC(name, suffix) _mm512_##name##_##suffix

/* Packs the chosen lanes, which have 4 or 8 bytes, at the start of the register. */
HS_INLINE __m512i compress(__m512i lanes, unsigned chosen, int size)
{
    return size == 4 ? _mm512_mask_compress_epi32(lanes, (__mmask16)chosen, lanes)
                     : _mm512_mask_compress_epi64(lanes, (__mmask8)chosen, lanes);
}
#elif defined(__AVX2__)
#define INTRINSIC(name, suffix) _mm256_##name##_##suffix

/* AVX2 has no compress instruction. Entry n is the permutation, with a lane in each byte, that puts
 * the lanes whose bits are set in n first, and the others last. */
#define BELOW(n, lane) __builtin_popcount((n) & ((1 << (lane)) - 1))
#define PLACE(n, lane) \
    ((uint64_t)(lane) << 8 * ((n) >> (lane)&1 ? BELOW(n, lane) : BELOW(n, 8) + BELOW(~(n), lane)))
#define SPLIT_1(n)                                                                       \
    (PLACE(n, 1) | PLACE(n, 2) | PLACE(n, 3) | PLACE(n, 4) | PLACE(n, 5) | PLACE(n, 6) | \
     PLACE(n, 7))
#define SPLIT_4(n) SPLIT_1(n), SPLIT_1((n) + 1), SPLIT_1((n) + 2), SPLIT_1((n) + 3)
#define SPLIT_16(n) SPLIT_4(n), SPLIT_4((n) + 4), SPLIT_4((n) + 8), SPLIT_4((n) + 12)
#define SPLIT_64(n) SPLIT_16(n), SPLIT_16((n) + 16), SPLIT_16((n) + 32), SPLIT_16((n) + 48)
static const uint64_t splits[256] = {SPLIT_64(0), SPLIT_64(64), SPLIT_64(128), SPLIT_64(192)};

HS_INLINE __m256 split(__m256 words, unsigned first)
{
    return _mm256_permutevar8x32_ps(
        words, _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)&splits[first])));
}
#endif
#define WITH_SUFFIX(name, suffix) INTRINSIC(name, suffix)
#define TYPED(name) HS_EXPAND(name, TAG)

/* A template needs the type to compare in (KEY), an integer of its size (BITS), a TAG for names,
 * the SUFFIX of its intrinsics, and whether it IS_FLOAT. Its values lie from LEAST to MOST, and
 * STORED is its hs_type. */
#define KEY int16_t
#define BITS int16_t
#define TAG i16
#define SUFFIX epi16
#define IS_FLOAT 0
#define STORED HS_I16
#define MOST INT16_MAX
#include "cpu/loops/order/network.h"
#include "cpu/loops/order/undefine.h"

#define KEY int32_t
#define BITS int32_t
#define TAG i32
#define SUFFIX epi32
#define IS_FLOAT 0
#define STORED HS_I32
#define LEAST INT32_MIN
#define MOST INT32_MAX
#include "cpu/loops/order/network.h"
#include "cpu/loops/order/quickselect.h"
#include "cpu/loops/order/undefine.h"

#define KEY float
#define BITS int32_t
#define TAG f32
#define SUFFIX ps
#define IS_FLOAT 1
#define STORED HS_F32
#define LEAST (-INFINITY)
#define MOST INFINITY
#include "cpu/loops/order/network.h"
#include "cpu/loops/order/quickselect.h"
#include "cpu/loops/order/undefine.h"

#define KEY double
#define BITS int64_t
#define TAG f64
#define SUFFIX pd
#define IS_FLOAT 1
#define STORED HS_F64
#define LEAST (-INFINITY)
#define MOST INFINITY
#include "cpu/loops/order/network.h"
#include "cpu/loops/order/quickselect.h"
#include "cpu/loops/order/undefine.h"

const hs_order_loops HS_IN_ISA(hs_order) = {
    .network_i16 = {sizeof(int16_t), sort_panel_i16},
    .network_i32 = {sizeof(int32_t), sort_panel_i32},
    .network_f32 = {sizeof(float), sort_panel_f32},
    .network_f64 = {sizeof(double), sort_panel_f64},
    .quickselect_i32 = {sizeof(int32_t), gather_i32, select_i32},
    .quickselect_f32 = {sizeof(float), gather_f32, select_f32},
    .quickselect_f64 = {sizeof(double), gather_f64, select_f64},
};
