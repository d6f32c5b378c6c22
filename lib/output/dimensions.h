/* Works out the netCDF schema of an output: which dimensions there are, which axes use them, and a
 * unique name for each object in the root group. */
#ifndef HS_OUTPUT_DIMENSIONS_H
#define HS_OUTPUT_DIMENSIONS_H

#include "base/memory.h"
#include "data/result.h"

typedef struct {
    /* An axis of a result that has a given dimension. */
    int32_t result, axis;
} hs_dimension_use;

typedef struct {
    const char *path; /* the path of its dimension scale */
    int64_t length;
    bool unlimited;
    int32_t coordinate; /* the result that is its scale, or HS_NONE if it has no coordinate */
    HS_LIST(hs_dimension_use) uses;
} hs_output_dimension;

typedef struct {
    const char *path;
    const char *group;   /* the first part of its path, or NULL if it is in the root */
    uint32_t unlimited;  /* bit k is set if axis k has an unlimited dimension */
    int32_t *dimensions; /* each axis's index in the schema's dimensions; NULL if it has none */
} hs_output_variable;

typedef struct {
    hs_output_variable *variables; /* one per result */
    HS_LIST(hs_output_dimension) dimensions;
    const char *boolean_type; /* an unused path, for the committed type of booleans */
} hs_netcdf_schema;

/* Fills in the schema of these results, with memory from the arena. Fails only if memory runs
 * out. */
bool hs_build_netcdf_schema(hs_arena *arena, const hs_result *const *results, int32_t count,
                            hs_netcdf_schema *schema);

#endif
