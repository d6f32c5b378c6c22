/* Divides a slab of a virtual dataset among the sources that it maps. */
#ifndef HS_INPUT_READ_MAPPED_PARTS_H
#define HS_INPUT_READ_MAPPED_PARTS_H

#include "input/read/transfer.h"

/* The part of a slab that one mapping covers. */
typedef struct {
    const hs_virtual_mapping *mapping;
    hs_slab slab; /* in the coordinates of the mapping's source */
    hs_destination destination;
    int64_t records; /* those of the virtual dataset */
} hs_mapped_part;

/* Steps to the next mapping that the slab touches, or returns false after the last. Start with a
 * part of all zeros. */
bool hs_next_mapped_part(const hs_dataset *dataset, const hs_slab *slab,
                         const hs_destination *destination, hs_mapped_part *part);

/* Whether a later mapping may cover some record of this one. Each comparison takes one from
 * *patience, and once that has run out the answer is true. */
bool hs_may_be_overlapped(const hs_dataset *dataset, const hs_virtual_mapping *mapping,
                          int64_t *patience);

#endif
