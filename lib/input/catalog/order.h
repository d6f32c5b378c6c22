/* Notices a joined coordinate that repeats or runs backwards, as when files overlap, come out of
 * order or are members of an ensemble. Such a job is valid, but probably not what was meant. */
#ifndef HS_INPUT_CATALOG_ORDER_H
#define HS_INPUT_CATALOG_ORDER_H

#include "input/catalog/parts.h"
#include "input/model/convert.h"

/* Local. Sets *warning to a text that names the first two files out of order, if there are any.
 * Part k has the conversion kinds[k]. Fails only for lack of memory. */
bool hs_check_order(hs_arena *arena, const hs_parts *parts, const hs_conversion *conversions,
                    const int32_t *kinds, const char **warning);

#endif
