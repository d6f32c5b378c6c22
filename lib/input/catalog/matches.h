/* What the patterns of a job have matched in its files. */
#ifndef HS_INPUT_CATALOG_MATCHES_H
#define HS_INPUT_CATALOG_MATCHES_H

#include "input/catalog/state.h"

/* Lists the objects that a pattern matches in all files of a set, in the joiner's scratch. Sets
 * *lacking to the first file without a match, or to NULL. */
bool hs_collect_parts(hs_catalog *catalog, const hs_file_set *set, const char *pattern,
                      hs_parts *parts, const char **lacking);
/* The record type of --group if that names a compound dataset, whose members bare names then mean.
 * Otherwise NULL. */
const hs_record *hs_record_of_group(const hs_catalog *catalog);
/* Removes the groups that a wildcard has matched. Fails if that leaves a file without a dataset,
 * unless --skip-absent allows it. */
bool hs_drop_groups(const hs_catalog *catalog, const hs_file_set *set, hs_parts *parts,
                    const char *name);
/* The start of a pattern, up to the last of its groups that has a wildcard. It is "" if none has,
 * and NULL on failure. */
const char *hs_group_wildcards(hs_arena *arena, const char *pattern);

#endif
