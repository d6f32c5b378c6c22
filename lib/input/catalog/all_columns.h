/* Finds the arrays that `select *` stands for. */
#ifndef HS_INPUT_CATALOG_ALL_COLUMNS_H
#define HS_INPUT_CATALOG_ALL_COLUMNS_H

#include "input/catalog/state.h"

enum { HS_COLUMN_PATTERNS = 2 };

/* One of the absolute patterns that must have been matched in the inputs, or NULL on failure. */
const char *hs_column_pattern(hs_catalog *catalog, int k);
/* Fills in catalog->all_columns. */
bool hs_find_all_columns(hs_catalog *catalog);

#endif
