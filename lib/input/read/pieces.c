/* Restores and closes batches of consecutive pieces. */
#include "input/read/pieces.h"

#include <stdlib.h>

enum { BATCH_PIECES = 16 };

/* One descriptor serves all open pieces of a file. The sources' `files_mutex` guards `users`, and
 * the metadata's pointer to this. */
typedef struct hs_shared_file {
    hs_file file;
    int64_t users;
} hs_shared_file;

typedef struct hs_piece_batch {
    hs_pool_entry entry;
    hs_sources *sources;
    hs_piece *pieces;
    int32_t count;
    hs_arena arena;
    HS_LIST(hs_data_source *) opened;  /* those in the arena */
    HS_LIST(hs_file_metadata *) files; /* once for each use that it has counted */
} hs_piece_batch;

static hs_file *use_file(hs_piece_batch *batch, hs_file_metadata *metadata, int64_t bytes)
{
    if (!HS_APPEND(&batch->arena, &batch->files, metadata))
        return NULL;
    pthread_mutex_lock(&batch->sources->files_mutex);
    hs_shared_file *shared = metadata->open;
    if (!shared && (shared = metadata->open = hs_allocate(1, sizeof *shared)))
        shared->file =
            (hs_file){.entry.owner = &shared->file, .name = metadata->file, .bytes = bytes};
    if (shared)
        shared->users++;
    pthread_mutex_unlock(&batch->sources->files_mutex);
    batch->files.count -= !shared;
    return shared ? &shared->file : NULL;
}

static void leave_file(hs_sources *sources, hs_file_metadata *metadata)
{
    pthread_mutex_lock(&sources->files_mutex);
    hs_shared_file *shared = metadata->open;
    bool last = --shared->users == 0;
    metadata->open = last ? NULL : shared;
    pthread_mutex_unlock(&sources->files_mutex);
    if (last) {
        hs_pool_remove(&sources->descriptors, &shared->file.entry);
        free(shared);
    }
}

static void close_batch(void *owner)
{
    hs_piece_batch *batch = owner;
    for (int32_t k = 0; k < batch->opened.count; k++) {
        hs_pool_remove(&batch->sources->handles, &batch->opened.items[k]->handle_entry);
        hs_pool_remove(&batch->sources->maps, &batch->opened.items[k]->map_entry);
    }
    for (int32_t k = 0; k < batch->files.count; k++)
        leave_file(batch->sources, batch->files.items[k]);
    hs_arena_free(&batch->arena);
    memset(&batch->opened, 0, sizeof batch->opened);
    memset(&batch->files, 0, sizeof batch->files);
}

/* Maps all of the source to the first corner of the wrapper. */
static bool map_source(hs_arena *arena, hs_dataset *source, hs_dataset *wrapper)
{
    static const int64_t origin[HS_MAX_AXES] = {0};
    wrapper->origin = source->origin;
    wrapper->file = source->file;
    if (hs_product(source->extent, source->axes) == 0)
        return true;
    hs_mapped_axis *axes = HS_NEW(arena, hs_mapped_axis, 1 + source->axes);
    if (!axes)
        return false;
    axes[0] = (hs_mapped_axis){.step = 1, .count = 1, .source_axis = HS_NONE};
    for (int axis = 0; axis < source->axes; axis++)
        axes[1 + axis] = (hs_mapped_axis){
            .step = 1, .count = source->extent[axis], .source_axis = axis, .source_step = 1};
    hs_virtual_mapping mapping = {
        .source = source, .axes = axes, .source_start = origin, .running_end = 1};
    wrapper->stored_bytes = source->stored_bytes;
    wrapper->mapping_count = 1;
    return (wrapper->mappings = hs_arena_copy(arena, &mapping, sizeof mapping)) != NULL;
}

/* Returns the dataset of an object, with its `source`. It lasts as long as the sources if `batch`
 * is NULL. */
static hs_dataset *restore(hs_sources *sources, hs_piece_batch *batch, hs_file_metadata *metadata,
                           hs_file_object *object)
{
    if (!object->first_word && !object->wrapped)
        return &object->dataset;
    hs_arena *arena = batch ? &batch->arena : &sources->arena;
    hs_dataset *dataset = HS_NEW(arena, hs_dataset, 1);
    if (!dataset || !hs_restore_dataset(arena, metadata, object, dataset))
        return NULL;
    hs_dataset *inner = object->wrapped ? restore(sources, batch, metadata, object->wrapped) : NULL;
    if (object->wrapped && !(inner && map_source(arena, inner, dataset)))
        return NULL;
    hs_file *file = NULL;
    bool ok =
        batch ? (!dataset->file_bytes || (file = use_file(batch, metadata, dataset->file_bytes))) &&
                    hs_give_source(sources, arena, dataset, file) &&
                    HS_APPEND(arena, &batch->opened, dataset->source)
              : hs_sources_add(sources, dataset);
    if (ok && object->first_word)
        dataset->source->identity = metadata->words + object->first_word;
    return ok ? dataset : NULL;
}

static bool has_spilled_chunks(const hs_piece_batch *batch)
{
    for (int32_t k = 0; k < batch->opened.count; k++)
        if (hs_is_spilled(batch->sources, batch->opened.items[k]->dataset))
            return true;
    return false;
}

static bool open_batch(hs_pool_entry *entry, void *unused)
{
    (void)unused;
    hs_piece_batch *batch = entry->owner;
    for (hs_piece *piece = batch->pieces; piece < batch->pieces + batch->count; piece++) {
        if (piece->object &&
            !(piece->dataset = restore(batch->sources, batch, piece->metadata, piece->object))) {
            close_batch(batch);
            return false;
        }
    }
    entry->cost = hs_arena_bytes(&batch->arena);
    /* The pool of spilled chunks points into their sources, so those must never be closed. */
    if (has_spilled_chunks(batch))
        atomic_fetch_add(&entry->state, 2);
    return true;
}

/* A whole dataset is not restored, and gets its lasting source here. */
static bool add_if_whole(hs_sources *sources, const hs_piece *piece)
{
    hs_file_object *object = piece->object;
    if (!object)
        return hs_sources_add(sources, piece->dataset);
    object = object->wrapped ? object->wrapped : object;
    return object->first_word || hs_sources_add(sources, &object->dataset);
}

bool hs_pieces_start(hs_sources *sources, hs_pieces *pieces, int32_t count)
{
    bool stay_open = count <= BATCH_PIECES && sources->pieces.limit > 0;
    for (hs_piece *piece = pieces->items; piece < pieces->items + count; piece++)
        if (!add_if_whole(sources, piece) ||
            (stay_open && piece->object &&
             !(piece->dataset = restore(sources, NULL, piece->metadata, piece->object))))
            return false;
    if (stay_open || !pieces->items->object)
        return true;
    int64_t batch_count = hs_ceil_div(count, BATCH_PIECES);
    hs_piece_batch *batches = pieces->batches =
        HS_NEW(&sources->arena, hs_piece_batch, batch_count);
    for (int64_t k = 0; batches && k < batch_count; k++)
        batches[k] =
            (hs_piece_batch){.entry.owner = &batches[k],
                             .sources = sources,
                             .pieces = pieces->items + k * BATCH_PIECES,
                             .count = (int32_t)hs_min(count - k * BATCH_PIECES, BATCH_PIECES)};
    /* A scan alternates between its storages, each of which should keep its current batch. */
    pthread_mutex_lock(&sources->pieces.mutex);
    sources->pieces.close = close_batch;
    sources->pieces.min_count += sources->pieces.limit > 0 ? 2 : 0;
    pthread_mutex_unlock(&sources->pieces.mutex);
    return batches != NULL;
}

const hs_piece *hs_hold_piece(const hs_pieces *pieces, int32_t number)
{
    hs_piece_batch *batch = pieces->batches ? &pieces->batches[number / BATCH_PIECES] : NULL;
    return !batch || hs_pool_hold(&batch->sources->pieces, &batch->entry, open_batch, NULL)
               ? &pieces->items[number]
               : NULL;
}

void hs_release_piece(const hs_pieces *pieces, int32_t number)
{
    if (pieces->batches)
        hs_pool_release(&pieces->batches[number / BATCH_PIECES].entry);
}
