/* What the compiler asks of the layers that it cannot include. The API provides it. */
#ifndef HS_QUERY_IR_HOST_H
#define HS_QUERY_IR_HOST_H

#include "base/memory.h"
#include "data/layout.h"
#include "data/result.h"

/* Describes `count` runs of `rows` rows each. Run k has the position first + k * step, by which a
 * store sorts it. */
typedef struct {
    int64_t count, rows, first, step;
} hs_even_runs;

typedef struct {
    void *context;
    const hs_storage_layout *(*layout_of)(const hs_storage *storage);
    /* Creates a store for a result that the compiler assembles itself. It lives as long as the
     * job's results, and so must `sizes`. Returns NULL on failure. */
    hs_store *(*create_store)(void *context, int32_t column_count, const int32_t *sizes);
    /* Copies rows to such a store. Every rank must give the same. */
    bool (*add_rows)(void *context, hs_store *store, void *const *columns, hs_even_runs runs);
    /* Returns the storage of an array whose elements are a column of a complete store, or NULL on
     * failure. Every rank can read all of it from the next pass on. A dry run gives no store. */
    hs_storage *(*spill)(void *context, hs_store *store, int32_t column, const hs_array *array);
    /* Returns a view of such a storage, whose row k along an axis is the storage's rows[k]. */
    hs_storage *(*gather)(hs_arena *arena, hs_storage *spilled, int axis, const int64_t *rows,
                          int64_t count);
} hs_host;

#endif
