/* Rank 0 keeps the rows of an assembled result, as it does those of a reducer. */
#include "api/state/host.h"

#include <stdlib.h>

#include "input/read/copies/gathered.h"
#include "output/blocks.h"

enum { MOST_COLUMNS = 8, BLOCK_RUNS = 4096 };

static hs_store *create_store(void *context, int32_t column_count, const int32_t *sizes)
{
    h5sift_query *query = context;
    hs_latest_run *outcome = &query->outcome;
    hs_store_options options = {
        .column_count = column_count, .sizes = sizes, .ordered = true, .band_length = INT64_MAX};
    if (!HS_APPEND(&outcome->arena, &outcome->stores, NULL))
        return NULL;
    return outcome->stores.items[outcome->stores.count - 1] =
               hs_store_create(query->rank.spill_pool, &options);
}

static bool add_rows(void *context, hs_store *store, void *const *columns, hs_even_runs given)
{
    const h5sift_query *query = context;
    if (hs_comm_info(query->rank.comm)->rank > 0)
        return true;
    /* A block goes to memory or to disk as a whole, so long runs each get their own. */
    int64_t most = hs_max(hs_min(HS_MIB / hs_max(given.rows, 1), BLOCK_RUNS), 1);
    for (int64_t done = 0; done < given.count; done += most) {
        int64_t count = hs_min(given.count - done, most);
        hs_run runs[BLOCK_RUNS];
        for (int64_t k = 0; k < count; k++)
            runs[k] = (hs_run){given.first + (done + k) * given.step, given.rows};
        void *parts[MOST_COLUMNS];
        for (int32_t k = 0; k < store->options.column_count; k++)
            parts[k] = (char *)columns[k] + done * given.rows * store->options.sizes[k];
        if (!hs_store_add(store, parts, count * given.rows, runs, count))
            return false;
    }
    return true;
}

static bool switch_is(const char *value)
{
    const char *given = getenv("H5SIFT_SPILL");
    return given && strcmp(given, value) == 0;
}

hs_spill_choice hs_choose_spilling(void)
{
    if (switch_is("always") || switch_is("apart"))
        return HS_SPILL_ALWAYS;
    return switch_is("never") ? HS_SPILL_NEVER : HS_SPILL_AS_NEEDED;
}

static hs_storage *spill(void *context, hs_store *store, int32_t column, const hs_array *array)
{
    h5sift_query *query = context;
    hs_spilled_results **spilled =
        store ? &query->outcome.spilled : &query->prepared.planned_spills;
    if (!*spilled)
        *spilled = hs_spilled_create(&query->prepared.catalog_options, switch_is("apart"));
    return *spilled ? hs_spilled_add(*spilled, store, column, array) : NULL;
}

hs_host hs_host_of(h5sift_query *query)
{
    return (hs_host){query, hs_layout_of, create_store, add_rows, spill, hs_gathered_storage};
}

void hs_place_assembled_rows(h5sift_query *query)
{
    for (int32_t k = 0; k < query->outcome.stores.count; k++)
        (void)hs_store_place(query->outcome.stores.items[k], query->rank.comm);
}
