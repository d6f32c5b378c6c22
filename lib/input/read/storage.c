/* Summarises the pieces of a storage into the layout that the planner sees, and splits slabs among
 * the pieces. */
#include "input/read/storage.h"

#include "input/codec/codecs.h"
#include "input/codec/device_encoding.h"

#define MOST_JOINED_BYTES (128 * HS_MIB)

/* What the planner needs to know about reading one piece. See hs_storage_layout for the members. */
typedef struct {
    int64_t chunk[HS_MAX_AXES];
    bool whole_chunks;
    int64_t block_bytes; /* INT64_MAX if some chunk has no blocks */
    int64_t reader_bytes;
    const hs_dataset
        *reported; /* the dataset, or virtual source, whose read path is shown to users */
} read_traits;

/* Returns how far one chunk of a source extends along an axis of the virtual dataset. If the
 * mapping could not be split into boxes, it assumes that the trailing axes correspond. */
static int64_t mapped_chunk(const hs_dataset *dataset, const hs_virtual_mapping *mapping,
                            const int64_t *chunk, int axis)
{
    if (dataset->layout_class != HS_VIRTUAL) {
        int source_axis = axis - dataset->axes + mapping->source->axes;
        return source_axis < 0 ? 1 : chunk[source_axis];
    }
    const hs_mapped_axis *along = &mapping->axes[axis];
    if (along->source_axis == HS_NONE)
        return 1;
    return along->step *
           hs_min(hs_ceil_div(chunk[along->source_axis], along->source_step), along->count);
}

/* Whether a grid of chunks of this length would cut the chunks of a virtual dataset's source. */
static bool cuts_sources(const hs_dataset *dataset, int axis, int64_t chunk)
{
    for (int32_t k = 0; k < dataset->mapping_count; k++) {
        const hs_virtual_mapping *mapping = &dataset->mappings[k];
        const hs_mapped_axis *along = &mapping->axes[axis];
        if (!mapping->source->chunk || along->source_axis == HS_NONE || along->step > 1 ||
            along->source_step > 1)
            continue;
        int64_t own = mapping->source->chunk[along->source_axis];
        int64_t origin = along->start - mapping->source_start[along->source_axis];
        int64_t cut = hs_round_up(along->start + 1, chunk);
        if (cut < along->start + along->count && ((cut - origin) % own || chunk % own))
            return true;
    }
    return false;
}

/* Gaps between a detector's modules shift their chunks off the grid of the first. Along such axes
 * the planned chunk spans all modules, as far as memory allows, so that none is decoded twice. */
static void join_modules(const hs_sources *sources, const hs_dataset *dataset, int64_t *chunk)
{
    int64_t limit = sources->options->chunk_bytes;
    double most = (double)(limit ? hs_min(limit, MOST_JOINED_BYTES) : MOST_JOINED_BYTES);
    for (int axis = dataset->axes - 1; axis > 0; axis--) {
        double bytes = (double)dataset->record.size;
        for (int d = 0; d < dataset->axes; d++)
            bytes *= (double)(d == axis ? dataset->extent[d] : chunk[d]);
        if (bytes <= most && cuts_sources(dataset, axis, hs_max(chunk[axis], 1)))
            chunk[axis] = dataset->extent[axis];
    }
}

static read_traits traits_of(const hs_sources *sources, const hs_dataset *dataset)
{
    read_traits traits = {.reported = dataset, .reader_bytes = HS_SIEVE_BYTES};
    for (int axis = 0; axis < dataset->axes; axis++)
        traits.chunk[axis] = dataset->chunk ? dataset->chunk[axis] : dataset->extent[axis];
    if (hs_is_spilled(sources, dataset)) {
        traits.reader_bytes += 3 * HS_MIB;
    } else if (dataset->chunk && dataset->filter_count && dataset->layout_class != HS_UNWRITTEN) {
        /* A reader holds the stored chunk, the decoded one, and up to two intermediate stages. */
        traits.whole_chunks = true;
        int64_t block_bytes = hs_dataset_block_bytes(dataset);
        traits.block_bytes = block_bytes ? block_bytes : INT64_MAX;
        traits.reader_bytes += (1 + hs_min(dataset->filter_count, 3)) * hs_chunk_bytes(dataset);
    }
    for (int32_t k = 0; k < dataset->mapping_count; k++) {
        const hs_virtual_mapping *mapping = &dataset->mappings[k];
        read_traits inner = traits_of(sources, mapping->source);
        traits.reader_bytes =
            hs_max(traits.reader_bytes, inner.reader_bytes * (1 + mapping->converts));
        traits.block_bytes = dataset->layout_class == HS_VIRTUAL
                                 ? hs_max(traits.block_bytes, inner.block_bytes)
                                 : INT64_MAX;
        if (traits.whole_chunks || (k > 0 && !inner.whole_chunks))
            continue;
        traits.whole_chunks = inner.whole_chunks;
        traits.reported = dataset->layout_class == HS_VIRTUAL ? inner.reported : dataset;
        for (int axis = 0; traits.whole_chunks && axis < dataset->axes; axis++)
            traits.chunk[axis] = mapped_chunk(dataset, mapping, inner.chunk, axis);
    }
    if (traits.whole_chunks && dataset->layout_class == HS_VIRTUAL)
        join_modules(sources, dataset, traits.chunk);
    return traits;
}

/* Returns the text that tells users how the storage is read, such as "direct, shuffle+deflate". */
static const char *describe_read_path(hs_sources *sources, const hs_dataset *dataset,
                                      const hs_piece *piece)
{
    const char *converted = piece->conversion ? ", converted file by file" : "";
    const hs_field *field = dataset->record.fields;
    if (dataset->layout_class == HS_BY_HDF5)
        return hs_arena_format(&sources->arena, "H5Dread (%s%s%s)%s", dataset->storage,
                               dataset->record.as_stored ? "" : ", unusual ",
                               dataset->record.as_stored ? "" : field->type_name, converted);
    bool filtered = dataset->layout_class == HS_CHUNKED && dataset->filter_count > 0;
    return hs_arena_format(
        &sources->arena, "direct%s%s%s%s%s",
        dataset == piece->dataset || piece->dataset->record.is_partial ? "" : ", virtual",
        filtered ? ", " : "", filtered ? dataset->storage : "",
        hs_is_spilled(sources, dataset) ? ", through scratch" : "", converted);
}

/* Widens the planned chunk to a multiple of itself that covers the widest chunk of any piece.
 * Otherwise such a wide chunk would be decoded again for each narrow tile that crosses it. */
static void widen_chunks(hs_storage_layout *layout, const int64_t *widest_chunk)
{
    for (int axis = 0; axis < layout->shape.axes; axis++) {
        int64_t extent = hs_max(layout->shape.extent[axis], 1);
        int64_t widest = hs_min(widest_chunk[axis], extent);
        int64_t *chunk = &layout->chunk[axis];
        if (axis != layout->join_axis && widest >= 2 * *chunk)
            *chunk = hs_min(hs_ceil_div(widest, *chunk) * *chunk, extent);
    }
}

/* Our decoders also yield the part of a chunk that overhangs the dataset. H5Dread does not tell. */
static double decoded_bytes(const hs_sources *sources, const hs_dataset *dataset,
                            const read_traits *traits)
{
    if (!traits->whole_chunks && !hs_is_spilled(sources, dataset))
        return 0;
    double bytes = (double)dataset->record.size;
    for (int axis = 0; axis < dataset->axes; axis++) {
        int64_t unit = dataset->layout_class == HS_CHUNKED ? traits->chunk[axis] : 1;
        bytes *= (double)hs_round_up(dataset->extent[axis], unit);
    }
    return bytes;
}

/* Sums up the pieces, and returns the dominant one, or HS_NONE on failure. That is the longest of
 * those whose chunks must be decoded whole or, if there are none, the longest of all. */
static int32_t survey_pieces(const hs_sources *sources, hs_storage *storage, int64_t *piece_chunks,
                             int64_t *widest_chunk)
{
    hs_storage_layout *layout = &storage->layout;
    const int64_t *starts = layout->piece_starts;
    int32_t dominant = 0;
    bool whole_chunks = false;
    for (int32_t k = 0; k < layout->piece_count; k++) {
        const hs_piece *piece = hs_hold_piece(&storage->pieces, k);
        if (!piece)
            return HS_NONE;
        read_traits traits = traits_of(sources, piece->dataset);
        piece_chunks[k] = traits.whole_chunks || piece->dataset->chunk
                              ? hs_max(traits.chunk[layout->join_axis], 1)
                              : 0;
        layout->stored_bytes += piece->dataset->stored_bytes;
        layout->decoded_bytes += decoded_bytes(sources, piece->dataset, &traits);
        hs_release_piece(&storage->pieces, k);
        layout->reader_bytes = hs_max(layout->reader_bytes, traits.reader_bytes);
        layout->block_bytes = hs_max(layout->block_bytes, traits.block_bytes);
        for (int axis = 0; traits.whole_chunks && axis < layout->shape.axes; axis++)
            widest_chunk[axis] = hs_max(widest_chunk[axis], traits.chunk[axis]);
        bool longer = starts[k + 1] - starts[k] > starts[dominant + 1] - starts[dominant];
        if (traits.whole_chunks == whole_chunks ? longer : traits.whole_chunks) {
            whole_chunks = traits.whole_chunks;
            dominant = k;
        }
    }
    return dominant;
}

static void plan_device_decoding(const hs_sources *sources, const hs_dataset *dataset,
                                 hs_storage_layout *layout)
{
    if (dataset->layout_class == HS_CHUNKED && !dataset->record.swapped &&
        !hs_is_spilled(sources, dataset) &&
        hs_device_encoding(dataset->filters, dataset->filter_count, 0, &layout->encoding))
        layout->encoded_chunk_bytes = hs_chunk_bytes(dataset);
}

/* Pieces may be chunked differently, so the layout follows the dominant one. */
static bool plan_pieces(hs_sources *sources, hs_storage *storage, int64_t *piece_chunks)
{
    hs_storage_layout *layout = &storage->layout;
    int64_t widest_chunk[HS_MAX_AXES] = {0};
    int32_t dominant = survey_pieces(sources, storage, piece_chunks, widest_chunk);
    const hs_piece *piece = dominant == HS_NONE ? NULL : hs_hold_piece(&storage->pieces, dominant);
    if (!piece)
        return false;
    read_traits dominant_traits = traits_of(sources, piece->dataset);
    layout->whole_chunks = dominant_traits.whole_chunks;
    layout->block_bytes = layout->block_bytes == INT64_MAX ? 0 : layout->block_bytes;
    for (int axis = 0; axis < layout->shape.axes; axis++)
        layout->chunk[axis] =
            hs_max(hs_min(dominant_traits.chunk[axis], layout->shape.extent[axis]), 1);
    widen_chunks(layout, widest_chunk);
    for (int32_t k = 0; k < layout->piece_count; k++) {
        int64_t length = hs_max(layout->piece_starts[k + 1] - layout->piece_starts[k], 1);
        int64_t otherwise = layout->whole_chunks ? layout->chunk[layout->join_axis] : length;
        piece_chunks[k] = hs_min(piece_chunks[k] ? piece_chunks[k] : otherwise, length);
    }
    if (!piece->conversion)
        plan_device_decoding(sources, dominant_traits.reported, layout);
    if (piece->conversion || layout->join_axis > 0 ||
        dominant_traits.reported->layout_class == HS_BY_HDF5)
        layout->reader_bytes += 2 * HS_STAGING_BYTES;
    layout->path = describe_read_path(sources, dominant_traits.reported, piece);
    hs_release_piece(&storage->pieces, dominant);
    return layout->path != NULL;
}

hs_storage *hs_storage_create(hs_sources *sources, const hs_storage_layout *layout,
                              hs_piece *pieces)
{
    hs_storage *storage = HS_NEW(&sources->arena, hs_storage, 1);
    int64_t *piece_chunks = HS_NEW(&sources->arena, int64_t, layout->piece_count);
    if (!storage || !piece_chunks)
        return NULL;
    *storage = (hs_storage){*layout, {pieces, NULL}, sources->storage_count++, NULL};
    if (!hs_pieces_start(sources, &storage->pieces, layout->piece_count))
        return NULL;
    storage->layout.piece_chunks = piece_chunks;
    /* Let the pool keep two more chunk maps, however large they are. Parsing an index again for
     * every tile would cost far more than the memory. */
    pthread_mutex_lock(&sources->maps.mutex);
    sources->maps.min_count += 2;
    pthread_mutex_unlock(&sources->maps.mutex);
    return plan_pieces(sources, storage, piece_chunks) ? storage : NULL;
}

void hs_clip_slab(hs_slab *slab, int axis, int64_t low, int64_t high)
{
    int64_t first = hs_max(hs_ceil_div(low - slab->start[axis], slab->step[axis]), 0);
    int64_t end =
        hs_min(hs_ceil_div(high - slab->start[axis], slab->step[axis]), slab->count[axis]);
    slab->start[axis] += first * slab->step[axis];
    slab->count[axis] = hs_max(end - first, 0);
}

bool hs_next_portion(const hs_storage_layout *layout, const hs_slab *slab, hs_portion *p)
{
    int axis = layout->join_axis;
    if (slab->axes == 0)
        return p->done++ == 0;
    p->done += p->slab.count[axis];
    if (p->done == slab->count[axis])
        return false;
    int64_t at = slab->start[axis] + p->done * slab->step[axis];
    for (int32_t end = layout->piece_count; end - p->piece > 1;) {
        int32_t middle = p->piece + (end - p->piece) / 2;
        *(layout->piece_starts[middle] <= at ? &p->piece : &end) = middle;
    }
    p->slab = *slab;
    if (layout->piece_count > 1)
        hs_clip_slab(&p->slab, axis, at, layout->piece_starts[p->piece + 1]);
    p->slab.start[axis] -= layout->piece_starts[p->piece];
    return true;
}
