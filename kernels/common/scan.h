/* A scan: one typed program over one shape, and the sinks that it feeds. Plain data, which the
 * query compiler owns and backends only read. */
#ifndef HS_COMMON_SCAN_H
#define HS_COMMON_SCAN_H

#include "common/bins.h"
#include "common/folds.h"
#include "common/ops.h"
#include "common/tables.h"

enum { HS_MAX_BIN_AXES = 8, HS_MAX_FOLDS = 12 };

/* One instruction of a program in static single assignment form: a value is identified by the
 * index of the instruction that computes it. Operands precede their users, no value is computed
 * twice, and every value is needed by some sink. */
typedef struct {
    hs_opcode op;
    hs_type type;        /* of the value */
    int32_t operands[3]; /* a, b, c, or HS_NONE */
    int32_t entry;       /* the column, bins or table that the opcode names */
    hs_scalar constant;
} hs_instruction;

/* An input that LOAD or POSITION reads. Each tile has an hs_view that says where its elements
 * are. */
typedef struct {
    hs_type type;
    int32_t size; /* bytes in an element; 0 for POSITION, which reads no memory */
} hs_column;

/* A sink that computes statistics or a histogram. Its cells are indexed by the kept axes and
 * then by the bin axes, in C order.
 *
 * An element that `where` rejects is ignored. One that is not present, or has the code
 * HS_BIN_MISSING, is tallied as missing. Otherwise each code that is outside its bins is tallied
 * as an underflow or overflow. If there is none, the element is added to every fold of its cell. */
typedef struct {
    hs_axis_set kept_axes;
    int32_t where;   /* a BOOL, or HS_NONE */
    int32_t present; /* a BOOL, a float that is present unless NaN, or HS_NONE */
    int32_t bin_axes;
    int32_t bin_codes[HS_MAX_BIN_AXES]; /* I32 values: as a rule from HS_OP_BIN */
    int32_t bin_counts[HS_MAX_BIN_AXES];
    int32_t fold_count;
    hs_fold folds[HS_MAX_FOLDS];
    int32_t words; /* for each cell, in all folds together */
    /* Bit k: fold k is a part of a sum of products for a variance or a covariance. A backend may
     * divide such a sum among its parts in any way. Compensated sums beside them need only be as
     * accurate as plain ones, provided that the moments about the mean are too. */
    uint32_t product_folds;
} hs_reducer;

typedef struct {
    int64_t missing;
    int64_t underflow[HS_MAX_BIN_AXES];
    int64_t overflow[HS_MAX_BIN_AXES];
} hs_tallies;

/* One output of a selector: either a computed value, or the stored bytes of an input column. */
typedef struct {
    int32_t value; /* one of these two is HS_NONE */
    int32_t column;
    int32_t size; /* bytes in an element; 1 or 2 takes the low bytes of an I32 value */
} hs_output;

typedef struct {
    int32_t where; /* a BOOL, or HS_NONE to keep everything */
    bool ordered;
    int32_t output_count;
    const hs_output *outputs;
} hs_selector;

typedef struct {
    hs_shape shape; /* at least one axis; may hold no elements */
    const hs_instruction *instructions;
    const hs_column *columns;
    const hs_bins *bins;
    const hs_table *tables;
    const hs_reducer *reducers;
    const hs_selector *selectors;
    int32_t instruction_count, column_count, bins_count, table_count, reducer_count, selector_count;
} hs_scan;

/* A state holds a reducer's folds for the cells of a box, of which only the kept axes matter.
 * Word w of cell c is words[w * cells + c]. */
typedef struct {
    uint64_t *words;
    int64_t cells;
    hs_box box;
} hs_state;

/* Returns the number of cells that a reducer has for a box of this extent. With no axes, that is
 * its number of bins. */
HS_INLINE int64_t hs_cell_count(const hs_reducer *reducer, const int64_t *extent, int axes)
{
    int64_t cells = 1;
    for (int axis = 0; axis < axes; axis++)
        cells *= hs_has_axis(reducer->kept_axes, axis) ? extent[axis] : 1;
    for (int k = 0; k < reducer->bin_axes; k++)
        cells *= reducer->bin_counts[k];
    return cells;
}

#endif
