/* Compares the names along a dimension between files, where an auxiliary coordinate holds them, as
 * CF has it for stations and regions. */
#ifndef HS_INPUT_CATALOG_CF_LABELS_H
#define HS_INPUT_CATALOG_CF_LABELS_H

#include "input/catalog/parts.h"

/* Whether an object holds a string for each index of its first axis. */
bool hs_is_label(const hs_file_object *object);
/* Local. Checks an axis of an array along which its parts are not joined. If their names differ, it
 * disputes the axis. If the axis has a coordinate that agrees, the names may only be spelt in
 * another way, so the array gets a warning instead. Fails only for lack of memory. */
bool hs_compare_labels(hs_arena *arena, const hs_parts *parts, int axis, hs_array *array);

#endif
