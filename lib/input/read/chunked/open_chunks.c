/* A worker visits its open chunks in a cycle, and they are few, so they are kept in an array. */
#include "input/read/chunked/open_chunks.h"

#include <stdlib.h>

#include "input/codec/codecs.h"

void hs_free_open_chunks(hs_open_chunks *chunks)
{
    for (int32_t k = 0; k < chunks->count; k++) {
        hs_buffer_release(chunks->items[k].stored.bytes);
        hs_buffer_release(chunks->items[k].starts.bytes);
        hs_buffer_release(chunks->items[k].kept.bytes);
    }
    free(chunks->items);
}

void hs_release_open_chunks(hs_open_chunks *chunks)
{
    for (int32_t k = 0; k < chunks->count; k++)
        chunks->items[k].in_use = false;
}

static hs_open_chunk *use(hs_open_chunks *chunks, int32_t k)
{
    chunks->latest = k;
    chunks->items[k].in_use = true;
    return &chunks->items[k];
}

hs_open_chunk *hs_find_open_chunk(hs_open_chunks *chunks, const void *identity, int64_t number)
{
    for (int32_t tried = 0; tried < chunks->count; tried++) {
        int32_t k = (chunks->latest + tried) % chunks->count;
        if (chunks->items[k].identity == identity && chunks->items[k].number == number)
            return use(chunks, k);
    }
    return NULL;
}

static bool append_entry(hs_open_chunks *chunks)
{
    /* The array doubles whenever its length reaches a power of two. */
    if ((chunks->count & (chunks->count - 1)) == 0) {
        hs_open_chunk *items = hs_allocate(hs_max(2 * (int64_t)chunks->count, 1), sizeof *items);
        if (!items)
            return false;
        for (int32_t k = 0; k < chunks->count; k++)
            items[k] = chunks->items[k];
        free(chunks->items);
        chunks->items = items;
    }
    chunks->count++;
    return true;
}

/* Past the limit it replaces the latest chunk, which in a cycle is the last to be needed again. */
hs_open_chunk *hs_add_open_chunk(hs_open_chunks *chunks, int64_t stored_bytes)
{
    int32_t chosen = chunks->count;
    int64_t held = 0;
    for (int32_t k = chunks->count - 1; k >= 0; k--) {
        const hs_open_chunk *chunk = &chunks->items[k];
        held += chunk->in_use ? chunk->stored.capacity + chunk->kept.capacity : 0;
        chosen = chunk->in_use ? chosen : k;
    }
    if (held > 0 && held + stored_bytes > chunks->limit)
        chosen = chunks->latest;
    if (chosen == chunks->count && !append_entry(chunks))
        return NULL;
    hs_open_chunk *chunk = use(chunks, chosen);
    chunk->identity = NULL;
    chunk->kept_number = HS_NONE;
    return hs_work_buffer_reserve(&chunk->stored, stored_bytes) ? chunk : NULL;
}

bool hs_index_chunk(hs_open_chunk *chunk, const hs_dataset *dataset, uint32_t skipped,
                    int64_t stored_bytes, int64_t row_bytes)
{
    hs_codec_buffers coded = {chunk->stored.bytes, stored_bytes, NULL, hs_chunk_bytes(dataset)};
    if (dataset->filter_count > 1 && !(skipped & 2U) && !hs_remove_checksum(&coded))
        return false;
    const hs_filter *filter = skipped & 1U ? &(hs_filter){0} : dataset->filters;
    hs_blocks *blocks = &chunk->blocks;
    if (!hs_open_blocks(filter, &coded, blocks))
        return filter->id ? hs_fail_decoding(filter) : hs_fail_length(coded.bytes, coded.capacity);
    uint32_t *starts = (uint32_t *)hs_work_buffer_reserve(
        &chunk->starts, blocks->count * (int64_t)sizeof(uint32_t));
    if (!starts || !hs_work_buffer_reserve(&chunk->kept, blocks->block_bytes))
        return false;
    for (int64_t number = 0, at = blocks->first; number < blocks->count; number++) {
        starts[number] = (uint32_t)at;
        at = hs_skip_block(blocks, number, at);
        if (at == HS_NONE)
            return hs_fail_decoding(filter);
    }
    return blocks->length == coded.capacity || blocks->length == row_bytes ||
           hs_fail_length(blocks->length, coded.capacity);
}
