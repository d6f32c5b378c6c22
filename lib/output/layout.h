/* The format of the output. This module writes all of the file except the results' elements, which
 * the ranks write themselves. Nothing here is collective. */
#ifndef HS_OUTPUT_LAYOUT_H
#define HS_OUTPUT_LAYOUT_H

#include "data/result.h"
#include "output/compress/compressed.h"
#include "output/placement.h"

typedef struct {
    const hs_result *const *results;
    const hs_compressed *compressed; /* one for each result */
    int32_t count;
    const char *history;
    const char *const *warnings;
    int32_t warning_count;
    const char *conventions; /* or NULL */
} hs_contents;

/* Where the elements of all results belong. */
typedef struct {
    hs_placement *placements; /* one for each result, in the caller's memory */
    int64_t *addresses;       /* of every chunk in the file; the caller frees them with free() */
    int64_t address_count;
    int64_t bytes; /* the length that the caller must give the file */
} hs_file_plan;

/* Writes the metadata into an empty file, and fills in the plan. Strings of variable length are
 * part of the metadata. `name` is for messages. */
bool hs_lay_out(int descriptor, const char *name, const hs_contents *contents, hs_file_plan *plan);

/* Returns whether h5sift wrote this file, which its attribute h5sift_format shows. */
bool hs_is_output(int descriptor);

#endif
