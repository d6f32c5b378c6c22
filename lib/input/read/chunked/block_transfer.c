/* The runs of a transfer come in ascending order, so each block is decoded at most once. */
#include "input/read/chunked/block_transfer.h"

#include "input/codec/codecs.h"

typedef struct {
    hs_decoder *decoder;
    hs_open_chunk *chunk;
    const hs_transfer *transfer;
    int64_t spans[HS_MAX_AXES]; /* the decoded bytes that one step along each axis covers */
    int64_t decoded_bytes;
} copier;

static bool decode(copier *c, int64_t number, uint8_t *to)
{
    const hs_blocks *blocks = &c->chunk->blocks;
    const uint32_t *starts = (const uint32_t *)c->chunk->starts.bytes;
    c->decoded_bytes += hs_block_length(blocks, number);
    return hs_decode_block(c->decoder, blocks, number, starts[number], to) ||
           hs_fail_decoding(&blocks->filter);
}

/* Returns where the decoded byte at this offset is, followed by the rest of its block. */
static const char *keep_block(copier *c, int64_t offset)
{
    hs_open_chunk *chunk = c->chunk;
    int64_t number = offset / chunk->blocks.block_bytes;
    if (chunk->kept_number != number) {
        chunk->kept_number = HS_NONE;
        if (!decode(c, number, chunk->kept.bytes))
            return NULL;
        chunk->kept_number = number;
    }
    return (const char *)chunk->kept.bytes + offset % chunk->blocks.block_bytes;
}

/* A block that lies wholly within the run is decoded straight into place. */
static bool copy_run(copier *c, char *to, int64_t offset)
{
    const hs_blocks *blocks = &c->chunk->blocks;
    int64_t number = offset / blocks->block_bytes;
    for (int64_t end = offset + c->transfer->size; offset < end; number++) {
        int64_t length = hs_block_length(blocks, number);
        int64_t bytes = hs_min(number * blocks->block_bytes + length, end) - offset;
        if (bytes == length) {
            if (!decode(c, number, (uint8_t *)to))
                return false;
        } else {
            const char *from = keep_block(c, offset);
            if (!from)
                return false;
            memcpy(to, from, (size_t)bytes);
        }
        to += bytes;
        offset += bytes;
    }
    return true;
}

/* Takes at once all the steps that lie within one block. A step that does not is taken apart. */
static bool copy_along(copier *c, int axis, char *to, int64_t offset)
{
    const hs_transfer *t = c->transfer;
    if (axis == t->axes)
        return copy_run(c, to, offset);
    int64_t block_bytes = c->chunk->blocks.block_bytes;
    for (int64_t done = 0; done < t->count[axis];) {
        int64_t at = offset + done * t->from[axis];
        int64_t room = block_bytes - at % block_bytes - c->spans[axis];
        if (room < 0) {
            if (!copy_along(c, axis + 1, to + done++ * t->to[axis], at))
                return false;
            continue;
        }
        int64_t steps = hs_min(room / t->from[axis] + 1, t->count[axis] - done);
        const char *from = keep_block(c, at);
        if (!from)
            return false;
        hs_transfer_copy_steps(t, axis, steps, to + done * t->to[axis], from);
        done += steps;
    }
    return true;
}

bool hs_transfer_blocks(hs_decoder *decoder, hs_open_chunk *chunk, const hs_transfer *transfer,
                        char *to, int64_t offset, int64_t *decoded_bytes)
{
    copier c = {.decoder = decoder, .chunk = chunk, .transfer = transfer};
    int64_t span = transfer->size;
    for (int axis = transfer->axes - 1; axis >= 0; axis--) {
        c.spans[axis] = span;
        span += (transfer->count[axis] - 1) * transfer->from[axis];
    }
    bool ok = copy_along(&c, 0, to, offset);
    *decoded_bytes += c.decoded_bytes;
    return ok;
}
