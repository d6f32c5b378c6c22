/* Loads the factors of sums of floats into registers of float64, and prefetches later ones. */
#ifndef HS_CPU_LOOPS_FACTORS_H
#define HS_CPU_LOOPS_FACTORS_H

#include "cpu/loops/doubles.h"
#include "cpu/loops/fold_input.h"

/* NOLINTNEXTLINE(bugprone-macro-parentheses): `way` is a name that the loop declares. */
#define EACH_WAY(way, ways) _Pragma("GCC unroll 4") for (int way = 0; (way) < (ways); (way)++)

/* Some neighbouring elements of the vector. The first two fields are constants. */
typedef struct {
    int ways;      /* registers */
    bool whole;    /* whether the elements fill them */
    int64_t first; /* element of the vector */
    int64_t count; /* matters only if not `whole`, and may be more than the registers hold */
    int64_t ahead; /* the element of the upcoming vector to prefetch */
} stretch;

/* Returns the number of elements in one register of a stretch. */
HS_INLINE int lanes_in(stretch part, int way)
{
    return (int)hs_max(hs_min(part.count - way * DOUBLES, DOUBLES), 0);
}

HS_INLINE void load_typed(doubles *to, hs_type type, const hs_factor_input *factor, stretch part)
{
    const int size = hs_type_size(type);
    const char *values = (const char *)factor->values + part.first * size;
    for (int byte = 0; byte < part.ways * DOUBLES * size; byte += HS_LINE_BYTES)
        hs_prefetch(factor->upcoming, part.ahead * size + byte);
    EACH_WAY (way, part.ways)
        to[way] = part.whole
                      ? load_widened(values + way * DOUBLES * size, type)
                      : load_partial(values + way * DOUBLES * size, type, lanes_in(part, way));
}

HS_INLINE void load_factor(doubles *to, const hs_factor_input *factor, stretch part)
{
    if (factor->type == HS_F32)
        load_typed(to, HS_F32, factor, part);
    else if (factor->type == HS_F64)
        load_typed(to, HS_F64, factor, part);
    else
        load_typed(to, HS_I32, factor, part);
}

#endif
