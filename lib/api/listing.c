/* h5sift_list, which describes the datasets of the first input. */
#include "input/catalog/listing.h"
#include "api/prepare.h"
#include "api/state/call.h"

static h5sift_dataset describe(const hs_listing_line *listed)
{
    h5sift_dataset dataset = {
        .path = listed->path,
        .expression = listed->expression,
        .type = listed->type,
        .numeric = listed->numeric,
        .integer = listed->integer,
        .is_coordinate = listed->is_coordinate,
        .is_member = listed->is_member,
        .axes = listed->shape.axes,
        .shape = listed->shape.extent,
        .chunk = listed->chunk.axes > 0 ? listed->chunk.extent : NULL,
        .dimensions = listed->dimensions,
        .storage = listed->storage,
        .units = listed->units,
        .bytes = listed->bytes,
        .stored_bytes = listed->stored_bytes,
        .long_name = listed->long_name,
        .is_auxiliary = listed->is_auxiliary,
        .has_range = listed->has_range,
        .range = {listed->range[0], listed->range[1]},
    };
    const h5sift_result time = {.units = listed->units, .calendar = listed->calendar};
    dataset.has_dates = dataset.has_range &&
                        h5sift_date_of(&time, dataset.range[0], &dataset.dates[0]) &&
                        h5sift_date_of(&time, dataset.range[1], &dataset.dates[1]);
    return dataset;
}

static const h5sift_listing *make_listing(h5sift_query *query)
{
    const hs_listing_line *listed = NULL;
    int32_t count = 0;
    if (!hs_catalog_list(query->listed, &listed, &count))
        return NULL;
    hs_arena *arena = &query->listing_arena;
    h5sift_listing *listing = HS_NEW(arena, h5sift_listing, 1);
    h5sift_dataset *datasets = HS_NEW(arena, h5sift_dataset, count);
    const h5sift_dataset **pointers = HS_NEW(arena, const h5sift_dataset *, count);
    if (!listing || !datasets || !pointers)
        return NULL;
    for (int32_t k = 0; k < count; k++) {
        datasets[k] = describe(&listed[k]);
        pointers[k] = &datasets[k];
    }
    listing->file = hs_catalog_inputs(query->listed, &listing->file_count)[0];
    listing->dataset_count = count;
    listing->datasets = pointers;
    return listing;
}

static bool list(h5sift_query *query, const h5sift_listing **listing)
{
    static const hs_mentions nothing = {0};
    hs_comm *comm = query->rank.comm;
    hs_catalog_close(query->listed);
    query->listed = NULL;
    hs_arena_free(&query->listing_arena);
    hs_input_options *options = HS_NEW(&query->listing_arena, hs_input_options, 1);
    bool ok = options && (listing || hs_mistake("the place for the listing is NULL")) &&
              (query->inputs.count > 0 || hs_mistake("there is no input to list"));
    if (!hs_comm_agree(comm, ok) || !ok)
        return false;
    hs_catalog_options_of(query, options);
    query->listed = hs_catalog_open(comm, options, &nothing);
    if (!query->listed)
        return false;
    *listing = make_listing(query);
    return hs_comm_agree(comm, *listing != NULL);
}

h5sift_status h5sift_list(h5sift_query *query, const h5sift_listing **listing)
{
    return hs_begin_collective(query, __func__, 0) ? hs_end_call(query, list(query, listing))
                                                   : H5SIFT_MISTAKE;
}
