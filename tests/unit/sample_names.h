/* A few arrays for statements to name, with no file behind them. */
#ifndef HS_TESTS_SAMPLE_NAMES_H
#define HS_TESTS_SAMPLE_NAMES_H

#include "base/memory.h"
#include "query/job.h"

static const double sample_scalar = 2.5;
static const int64_t sample_starts[] = {0, 10, 10, 400};
static const int32_t sample_files[] = {0, 1, 3};

static const hs_array sample_arrays[] = {
    {"time", HS_F64, 8, .shape = {1, {400}}, .dimensions = {"time"}, .coordinates = {sample_arrays},
     .units = "days since 2001-01-01"},
    {"t", HS_I16, 2, .shape = {3, {400, 30, 50}}, .dimensions = {"time", "lat", "lon"},
     .coordinates = {sample_arrays}, .units = "K",
     .packing = {.masked = true, .has_max = true, .has_scale = true, .fill_count = 1, .scale = 2},
     .piece_count = 3, .piece_starts = sample_starts, .piece_files = sample_files},
    {"x", HS_F32, 4, .shape = {1, {1000}}},
    {"y", HS_F64, 8, .shape = {1, {1000}}},
    {"n", HS_U16, 2, .shape = {1, {1000}}},
    {"id", HS_U64, 8, .shape = {1, {1000}}},
    {"wide", HS_I64, 8, .shape = {1, {1000}}, .packing = {.masked = true, .fill_count = 1}},
    {"ok", HS_BOOL, 1, .shape = {1, {1000}}},
    {"text", HS_BYTES, 5, .shape = {1, {1000}}},
    {"pos", HS_F32, 4, .shape = {2, {1000, 3}}},
    {"none", HS_I32, 4, .shape = {2, {0, 3}}},
    {"mask", HS_U32, 4, .shape = {2, {30, 50}}},
    {"k", HS_F64, 8, .data = &sample_scalar, .constant = true},
};

static inline bool find_sample(void *context, const hs_reference *reference, const hs_array **array)
{
    (void)context;
    *array = NULL;
    for (int k = 0; k < HS_COUNT_OF(sample_arrays); k++)
        if (strcmp(reference->path, sample_arrays[k].name) == 0)
            *array = &sample_arrays[k];
    return true;
}

static inline bool list_samples(void *context, const hs_array *const **arrays, int32_t *count)
{
    (void)context;
    static const hs_array *listed[HS_COUNT_OF(sample_arrays)];
    for (*count = 0; *count < HS_COUNT_OF(listed); ++*count)
        listed[*count] = &sample_arrays[*count];
    *arrays = listed;
    return true;
}

static inline const char *suggest_sample(void *context, const hs_reference *reference)
{
    (void)context;
    return reference->path[0] == 'p' ? "pos" : NULL;
}

static const hs_names sample_names = {NULL, find_sample, list_samples, suggest_sample};

#endif
