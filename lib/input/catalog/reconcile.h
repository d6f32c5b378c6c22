/* Finds one type, packing and set of units for pieces that were stored in different ways. */
#ifndef HS_INPUT_CATALOG_RECONCILE_H
#define HS_INPUT_CATALOG_RECONCILE_H

#include "input/catalog/parts.h"
#include "input/model/convert.h"

/* How the values of each part become those of the joined array. */
typedef struct {
    hs_conversion *conversions; /* one for each part; the caller sets the `field` of each */
    /* Whether the reader must convert. If not, the parts are stored alike, and the first
     * conversion's `from` and packing describe them all. */
    bool needed;
    hs_packing packing;   /* what is left for the scan to do to the converted values */
    bool whole_numbers;   /* the converted values are floats, but were all integers */
    bool has_valid_range; /* some part has one */
    const char *units, *calendar;
} hs_reconciliation;

/* If the part holds the cell bounds of a coordinate, that coordinate. Otherwise the part's object.
 * Parts that agree in this and in their object get the same conversion. */
const hs_file_object *hs_owner_of_bounds(const hs_part *part);

/* Local. Fills in the rest of the agreement, or fails if units, calendars or types cannot be
 * reconciled. `attributes` is false for a member of a compound, to which CF attributes do not
 * apply. `raw` asks for the stored values. */
bool hs_reconcile(const hs_parts *parts, bool attributes, bool raw, hs_reconciliation *reconciled);

#endif
