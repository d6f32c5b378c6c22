/* Decides which attributes an output and its results have. */
#ifndef HS_OUTPUT_WRITTEN_ATTRIBUTES_H
#define HS_OUTPUT_WRITTEN_ATTRIBUTES_H

#include "base/memory.h"
#include "data/result.h"

#define HS_FORMAT_ATTRIBUTE "h5sift_format"

typedef HS_LIST(hs_attribute) hs_attribute_list;

/* What an output records of the job. */
typedef struct {
    const char *history; /* or NULL */
    const char *const *warnings;
    int32_t warning_count;
    const char *conventions; /* or NULL */
} hs_provenance;

/* Both append to the list, with memory from the arena, and fail only if that runs out. Names and
 * values may point into the other arguments. */

/* Lists a result's own attributes, and those that tell a reader how to take its elements. */
bool hs_list_result_attributes(hs_arena *arena, const hs_result *result, hs_attribute_list *list);
bool hs_list_root_attributes(hs_arena *arena, const hs_provenance *provenance,
                             const hs_result *const *results, int32_t count,
                             hs_attribute_list *list);

#endif
