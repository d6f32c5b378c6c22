/* What a name in a statement matches: one object in each file, or several if it has wildcards. */
#ifndef HS_INPUT_CATALOG_PARTS_H
#define HS_INPUT_CATALOG_PARTS_H

#include "input/model/object.h"

/* One matched object, and the file that holds it. */
typedef struct {
    hs_file_object *object;
    const hs_file_metadata *metadata;
    int32_t file; /* its number among the inputs; HS_NONE for a file of read() */
    /* The start of the pattern that matched it, up to the last group with a wildcard; or "". */
    const char *wildcards;
} hs_part;

/* In the order in which they are joined. */
typedef HS_LIST(hs_part) hs_parts;

#endif
