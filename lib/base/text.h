/* Text as people save it, and names as people misspell them. */
#ifndef HS_BASE_TEXT_H
#define HS_BASE_TEXT_H

#include <stddef.h>
#include <stdint.h>

/* UTF-8 with "\n" line ends, no byte-order mark, and a final NUL but no other. The caller frees it.
 * Takes UTF-8, UTF-16 and UTF-32, with or without a mark, and any line ends. Bytes that are not
 * UTF-8 are a mistake that names their line, since a guess could name the wrong dataset. */
char *hs_text_to_utf8(const void *text, size_t bytes, size_t *length);

/* The bytes of the well-formed UTF-8 character at `text`, which a NUL ends; or 0. */
int hs_utf8_decode(const char *text, uint32_t *character);

/* Finds the candidate that a misspelt name most likely means. Start with {.wanted = name}. */
typedef struct {
    const char *wanted;
    const char *best; /* NULL while no candidate is near */
    int distance;
} hs_nearest;

void hs_nearest_offer(hs_nearest *nearest, const char *candidate);

/* Two for each byte inserted, deleted, changed or swapped with its neighbour; one for a change of
 * letter case. Long names are compared by their ends, so that the cost is bounded. */
int hs_edit_distance(const char *a, const char *b);

#endif
