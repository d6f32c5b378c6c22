/* Splits one mapping of a virtual dataset into boxes, each of which is a strided copy from its
 * source.
 *
 * A mapping pairs the records of two selections in C order, even if their shapes differ. For
 * example, 6 records of a vector can map to a 2 x 3 block, which gives two boxes of 3. Parse both
 * selections, call hs_start_boxes, and then call hs_next_box until it is done. */
#ifndef HS_INPUT_HDF5_VIRTUAL_BOXES_H
#define HS_INPUT_HDF5_VIRTUAL_BOXES_H

#include "input/hdf5/access.h"

/* One loop over a selection: `count` positions along an axis, `step` apart. */
typedef struct {
    int axis;
    int64_t step, count;
} hs_stride;

/* A selection as a nest of loops, of which the first `records` iterations count. An axis whose
 * hyperslab has gaps between its blocks takes two loops: over the blocks, and within one. */
typedef struct {
    int axes, stride_count;
    int64_t start[HS_MAX_AXES];
    hs_stride strides[2 * HS_MAX_AXES]; /* the outermost first; none has a count of 1 */
    int64_t records;
    bool unlimited;
} hs_selection;

/* Parses a selection, and returns false unless it is "all" or a regular hyperslab within the
 * dataset. An unlimited selection ends where the dataset does or, unless `block` is HS_NONE, is
 * reduced to its block of that number. */
bool hs_parse_selection(hid_t space, const hs_dataset *dataset, int64_t block,
                        hs_selection *selection);

/* The caller sets the two selections. The inner loops, from `own_outer` and `source_outer` on, have
 * the same counts in both and lie whole in every box; the records that they cover are one unit. The
 * outer loops are stepped through, box by box. */
typedef struct {
    hs_selection own, source;
    int own_outer, source_outer;
    bool runs; /* a box may span several units, along the innermost of the outer loops */
    int64_t done, units;
} hs_box_iterator;

/* Prepares the iteration. Returns false if the two selections cannot be paired. */
bool hs_start_boxes(hs_box_iterator *iterator);
/* Produces the next box. Call it while `done` is below `units`. */
void hs_next_box(hs_box_iterator *iterator, hs_mapped_axis *axes, int64_t *source_start);

#endif
