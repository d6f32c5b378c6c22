/* Decodes the literals and matches of a compressed block, many threads at once.
 *
 * Where a token starts is known only from the one before it. But a decoder that starts at a wrong
 * bit soon falls into step with the true tokens. So in a round each thread takes a slice of the
 * bits and guesses that a token starts there; then it starts again from where the thread before it
 * ended, until nothing changes. The first thread is right from the start, and each try settles at
 * least one more. Only then, knowing where its bytes go, does each thread put them out. */
#ifndef HS_CUDA_INFLATE_TOKENS_CUH
#define HS_CUDA_INFLATE_TOKENS_CUH

#include "cuda/inflate/header.cuh"
#include "cuda/inflate/window.cuh"

/* A slice is longer than any token. */
enum { FEWEST_SLICE_WORDS = 3 };

enum outcome { GOES_ON, ENDED, INVALID };

/* What a thread finds from `start` to the first token past its slice. */
struct survey {
    uint32_t start, end;
    uint32_t bytes; /* before the stop, if there is one */
    outcome how;
    uint32_t stop; /* the position after it */
};

struct round_space {
    uint4 stage[STAGE_QUADS];
    block_tables tables;
    uint32_t ends[TEAM];
    uint32_t stop;
    outcome how;
};

/* Goes on past a stop, since after a wrong start that is none and the next thread needs an end. */
HS_DEVICE survey survey_slice(const round_space *space, uint32_t start, uint32_t limit)
{
    survey found = {start, 0, 0, GOES_ON, 0};
    bit_reader reader = read_from(space->stage, start);
    uint32_t bytes = 0;
    while (reader.position < limit) {
        uint32_t bits = peek_bits(&reader);
        uint32_t entry = look_up(&space->tables.literal, bits);
        skip_bits(&reader, entry_bits(entry));
        uint32_t length = 1;
        if (entry & ENTRY_MATCH) {
            length = entry_value(entry, bits);
            entry = look_up(&space->tables.distance, peek_bits(&reader));
            skip_bits(&reader, entry_bits(entry));
        }
        if (entry & ENTRY_STOP && found.how == GOES_ON) {
            found.how = entry >> 16 == END_OF_BLOCK ? ENDED : INVALID;
            found.bytes = bytes;
            found.stop = reader.position;
        }
        bytes += length;
    }
    found.end = reader.position;
    if (found.how == GOES_ON) {
        found.bytes = bytes;
        found.stop = found.end;
    }
    return found;
}

/* Returns this thread's true survey, with no bytes if it lies past the block's end. Leaves in
 * `space` how and where the round stops. */
HS_DEVICE survey settle_slices(round_space *space, uint32_t first, uint32_t slice_bits)
{
    int thread = hs_thread();
    uint32_t start = first + thread * slice_bits;
    uint32_t limit = start + slice_bits;
    survey found = {};
    bool stale = true;
    int last = TEAM - 1;
    do {
        if (stale && thread <= last) {
            found = survey_slice(space, start, limit);
            space->ends[thread] = found.end;
        }
        hs_sync_block();
        start = thread == 0 ? first : space->ends[thread - 1];
        stale = start != found.start;
        last = first_thread_that(thread == TEAM - 1 || (!stale && found.how != GOES_ON));
    } while (any_thread(stale && thread <= last));
    if (thread == last) {
        space->how = found.how;
        space->stop = found.stop;
    }
    if (thread > last)
        found.bytes = 0;
    return found;
}

/* Puts out tokens from output position `*at` until one ends at `end` or past it. Returns false if a
 * match reaches before the output's start; that puts a literal instead. */
HS_DEVICE bool put_tokens(const block_tables *tables, bit_reader *reader, uint32_t *at,
                          uint32_t end, output *out)
{
    bool valid = true;
    while (*at < end) {
        uint32_t bits = peek_bits(reader);
        uint32_t entry = look_up(&tables->literal, bits);
        skip_bits(reader, entry_bits(entry));
        uint32_t length = 1;
        if (entry & ENTRY_MATCH) {
            length = entry_value(entry, bits);
            bits = peek_bits(reader);
            entry = look_up(&tables->distance, bits);
            skip_bits(reader, entry_bits(entry));
            uint32_t distance = entry_value(entry, bits);
            valid &= distance <= *at;
            put_match(out, *at - out->start, length,
                      distance <= *at ? distance : (uint32_t)CELL_LITERAL);
        } else {
            put_literal(out, *at - out->start, entry >> 16);
        }
        *at += length;
    }
    return valid;
}

/* Decodes about `bits` more of the block, or to its end. */
HS_DEVICE outcome decode_round(round_space *space, bit_stream *stream, int64_t bits, output *out)
{
    int64_t words = hs_max(hs_ceil_div(bits, 32 * TEAM), FEWEST_SLICE_WORDS);
    uint32_t slice_bits = 32 * (uint32_t)hs_min(words | 1, SLICE_WORDS);
    uint32_t first = stage_bits(stream, TEAM * slice_bits, space->stage);
    survey found = settle_slices(space, first, slice_bits);
    uint32_t bytes;
    uint32_t at = out->produced + sum_before(found.bytes, &bytes);
    outcome how = space->how;
    stream->position += space->stop - first;
    if (how == INVALID || stream->position > stream->bits || bytes > out->size - out->produced)
        return INVALID;

    out->produced += bytes;
    uint32_t end = at + found.bytes;
    bit_reader reader = read_from(space->stage, found.start);
    bool valid = true;
    do {
        uint32_t window_end = out->start + WINDOW;
        valid &= put_tokens(&space->tables, &reader, &at, end < window_end ? end : window_end, out);
    } while (flush_if_full(out));
    return any_thread(!valid) ? INVALID : how;
}

/* Blocks tend to be as long as the one before, whose size `*expected_bits` carries. Slices are cut
 * to suit, since threads past the block's end work in vain. */
HS_DEVICE bool decode_tokens(round_space *space, bit_stream *stream, int64_t *expected_bits,
                             output *out)
{
    int64_t start = stream->position;
    outcome how = GOES_ON;
    while (how == GOES_ON) {
        int64_t done = stream->position - start;
        int64_t bits = hs_max(*expected_bits + *expected_bits / 8 - done, done / 2);
        how = decode_round(space, stream, hs_min(bits, stream->bits - stream->position), out);
    }
    *expected_bits = stream->position - start;
    return how == ENDED;
}

#endif
