/* Decides whether a slab can be used where it lies in a mapped file, and finds its address. */
#include "input/read/mapping/mapped_view.h"

#include "input/read/reader_state.h"

/* A slab that spans over this many times its own size is copied by hs_read instead. */
enum { MAX_SPAN_RATIO = 8 };

static bool is_usable_as_stored(const hs_piece *piece)
{
    const hs_dataset *dataset = piece->dataset;
    return !piece->conversion && !dataset->record.swapped && !dataset->row_stride &&
           (dataset->layout_class == HS_CONTIGUOUS ||
            (dataset->layout_class == HS_CHUNKED && dataset->filter_count == 0));
}

/* Finds the block that holds the whole slab, which is one chunk or else the contiguous dataset.
 * Sets its number, and in `span` the positions within it of the slab's first and last record.
 * Returns false if no single block holds the slab. */
static bool find_block(const hs_dataset *dataset, const hs_slab *slab, hs_slab *block,
                       int64_t *number, int64_t span[2])
{
    const int64_t *extent = dataset->layout_class == HS_CHUNKED ? dataset->chunk : dataset->extent;
    *number = span[0] = span[1] = 0;
    block->axes = slab->axes;
    for (int d = 0; d < slab->axes; d++) {
        int64_t last = slab->start[d] + (slab->count[d] - 1) * slab->step[d];
        if (last >= dataset->extent[d] || last / extent[d] != slab->start[d] / extent[d])
            return false;
        block->start[d] = last / extent[d] * extent[d];
        block->step[d] = 1;
        block->count[d] = extent[d];
        *number = *number * hs_ceil_div(dataset->extent[d], extent[d]) + last / extent[d];
        span[0] = span[0] * extent[d] + slab->start[d] - block->start[d];
        span[1] = span[1] * extent[d] + last - block->start[d];
    }
    return true;
}

/* Returns the block's offset in the file, or HS_NONE if it was never written or only HDF5 can find
 * it. */
static int64_t block_address(hs_data_source *source, int64_t number)
{
    if (source->dataset->layout_class == HS_CONTIGUOUS)
        return source->dataset->address;
    if (!hs_hold_map(source))
        return HS_NONE;
    const hs_chunk *chunk = source->has_map ? hs_find_chunk(&source->map, number) : NULL;
    int64_t address = chunk ? chunk->address : HS_NONE;
    hs_pool_release(&source->map_entry);
    return address;
}

/* Maps a slab in the coordinates of one piece. `most_span` is HS_NONE unless it is interleaved. */
static const void *map_within_piece(hs_reader *reader, const hs_piece *piece, const hs_slab *slab,
                                    int64_t most_span, hs_slab *block)
{
    hs_data_source *source = piece->dataset->source;
    int64_t number = 0;
    int64_t span[2];
    /* A failure is not reported here, since hs_read will meet it again and report it. */
    if (!is_usable_as_stored(piece) || !source->sources->options->map || !source->file ||
        reader->view_count == HS_MAX_VIEWS ||
        !find_block(piece->dataset, slab, block, &number, span) || !hs_hold_file(source))
        return NULL;
    int64_t size = piece->dataset->record.size;
    int64_t bytes = (span[1] - span[0] + 1) * size;
    int64_t wanted = hs_product(slab->count, slab->axes) * size;
    bool dense = most_span == HS_NONE ? bytes / MAX_SPAN_RATIO <= wanted : bytes <= most_span;
    int64_t address = source->file->mapping && dense ? block_address(source, number) : HS_NONE;
    if (address != HS_NONE && most_span != HS_NONE &&
        !hs_mmap_has_huge_pages(source->file->mapping, address + span[0] * size))
        address = HS_NONE;
    const char *file = address == HS_NONE
                           ? NULL
                           : hs_mmap_view(source->file->mapping, address + span[0] * size, bytes);
    if (!file) {
        hs_pool_release(&source->file->entry);
        return NULL;
    }
    reader->views[reader->view_count].file = source->file;
    reader->totals.stored_bytes += wanted;
    reader->prefetch_reads -= reader->prefetch_reads > 0;
    return file + address;
}

static const void *map_slab(hs_reader *reader, hs_storage *storage, hs_slab *slab,
                            int64_t most_span)
{
    const hs_storage_layout *layout = &storage->layout;
    int axis = layout->join_axis;
    hs_portion p = {0};
    if (storage->read || layout->whole_chunks || slab->axes == 0 ||
        !hs_next_portion(layout, slab, &p) || p.slab.count[axis] < slab->count[axis])
        return NULL;
    hs_slab block;
    const hs_piece *piece = hs_hold_piece(&storage->pieces, p.piece);
    const void *records =
        piece ? map_within_piece(reader, piece, &p.slab, most_span, &block) : NULL;
    if (records) {
        reader->views[reader->view_count].pieces = &storage->pieces;
        reader->views[reader->view_count++].piece = p.piece;
        *slab = block;
        slab->start[axis] += layout->piece_starts[p.piece];
    } else if (piece) {
        hs_release_piece(&storage->pieces, p.piece);
    }
    return records;
}

const void *hs_map_slab(hs_reader *reader, hs_storage *storage, hs_slab *slab)
{
    return map_slab(reader, storage, slab, HS_NONE);
}

const void *hs_map_interleaved_slab(hs_reader *reader, hs_storage *storage, hs_slab *slab,
                                    int64_t most_span)
{
    return map_slab(reader, storage, slab, most_span);
}

bool hs_check_mapping(const hs_file *file)
{
    return hs_mmap_is_intact(file->mapping) ||
           hs_fail("%s was truncated, or its disk failed, while it was being read", file->name);
}

bool hs_unmap_slabs(hs_reader *reader)
{
    bool ok = true;
    for (int k = 0; k < reader->view_count; k++) {
        hs_file *file = reader->views[k].file;
        if (k == 0 || file != reader->views[k - 1].file)
            ok = hs_check_mapping(file) && ok;
        hs_pool_release(&file->entry);
        hs_release_piece(reader->views[k].pieces, reader->views[k].piece);
    }
    reader->view_count = 0;
    return ok;
}
