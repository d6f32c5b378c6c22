/* Decodes one LZ4 block with one warp.
 *
 * A block is a list of sequences, each of which has
 *
 *     token | more of the first length | literals | distance | more of the second length
 *
 * The token's high half counts the literals, which are copied to the output. Its low half, plus 4,
 * is the length of a match, which repeats the output from `distance` bytes back. A half of 15 is
 * continued by bytes that add to it, up to the first that is not 255. The last sequence ends after
 * its literals.
 *
 * All lanes parse the same sequence, so they never diverge and need not tell each other anything.
 * They then share the copying. Every length is checked before a byte is moved, and every sequence
 * consumes input. The rules are those of the format's specification, which are a little stricter
 * than LZ4_decompress_safe's.
 *
 * Buffers are aligned to 16 bytes, and blocks are ranges of positions in them. */
#ifndef HS_CUDA_DECODE_LZ4_SEQUENCES_CUH
#define HS_CUDA_DECODE_LZ4_SEQUENCES_CUH

#include "cuda/decode/words.cuh"

enum : uint32_t {
    CONTINUED = 15,
    SHORTEST_MATCH = 4,
    /* A block's last match starts and ends at least this far from the end of the output. */
    MATCH_START_MARGIN = 12,
    MATCH_END_MARGIN = 5,
};

struct byte_range {
    uint32_t at, end;
};

/* Moves at most a byte for each lane. */
HS_DEVICE void move_row(uint8_t *to, uint32_t out, const uint8_t *from, uint32_t in, uint32_t count)
{
    uint32_t lane = hs_lane_id();
    uint8_t byte = lane < count ? from[in + lane] : 0;
    hs_sync_warp();
    if (lane < count)
        to[out + lane] = byte;
    hs_sync_warp();
}

/* Moves bytes, from the first to the last. So the ranges may overlap if the target is the lower. */
HS_DEVICE void move_bytes(uint8_t *to, uint32_t out, const uint8_t *from, uint32_t in,
                          uint32_t count)
{
    enum : uint32_t { WORDS_A_LANE = 4, STEP = 4 * WORDS_A_LANE * HS_WARP };
    uint32_t done = 0;
    if (count > 4 * HS_WARP) {
        done = -out % 4;
        move_row(to, out, from, in, done);
        uint32_t words_end = count - (count - done) % 4;
        HS_NO_UNROLL
        for (; done < words_end; done += STEP) {
            uint32_t first = done + 4 * hs_lane_id();
            uint32_t words[WORDS_A_LANE];
            HS_UNROLL
            for (uint32_t k = 0, at = first; k < WORDS_A_LANE; k++, at += 4 * HS_WARP)
                words[k] = word_at(from, in + min_u32(at, words_end - 4));
            hs_sync_warp();
            HS_UNROLL
            for (uint32_t k = 0, at = first; k < WORDS_A_LANE; k++, at += 4 * HS_WARP)
                if (at < words_end)
                    *(uint32_t *)(to + (out + at)) = words[k];
            hs_sync_warp();
        }
        done = words_end;
    }
    HS_NO_UNROLL
    for (; done < count; done += HS_WARP)
        move_row(to, out + done, from, in + done, count - done);
}

/* Writes a match of over 32 bytes whose distance divides 4, so that all its words are the same.
 * Runs of zeros, which make up most of a detector's frame, come as such matches. */
HS_DEVICE void fill_match(uint8_t *to, uint32_t out, uint32_t distance, uint32_t length)
{
    uint32_t source = out - distance;
    uint32_t word = 0;
    HS_UNROLL
    for (uint32_t k = 0; k < 4; k++)
        word |= (uint32_t)to[source + ((k - source) & (distance - 1))] << 8 * k;
    /* Half of the lanes cover the first 16 bytes, and half the last 16. */
    uint32_t lane = hs_lane_id();
    uint32_t edge = lane < 16 ? out + lane : out + length - HS_WARP + lane;
    to[edge] = (uint8_t)(word >> edge % 4 * 8);
    hs_sync_warp();
    for (uint32_t quad = (out + 15) / 16 + lane; quad < (out + length) / 16; quad += HS_WARP)
        ((uint4 *)to)[quad] = uint4{word, word, word, word};
    hs_sync_warp();
}

/* A match that is longer than its distance overlaps itself, and so is periodic. Each copy of all
 * the periods so far doubles their number. */
HS_DEVICE void write_match(uint8_t *to, uint32_t out, uint32_t distance, uint32_t length)
{
    uint32_t source = out - distance;
    uint32_t lane = hs_lane_id();
    uint32_t in_period = distance < length ? distance - 1 : HS_WARP - 1;
    if (length <= HS_WARP && (in_period & (in_period + 1)) == 0) {
        if (lane < length)
            to[out + lane] = to[source + (lane & in_period)];
        hs_sync_warp();
    } else if (distance <= 4 && distance != 3) {
        fill_match(to, out, distance, length);
    } else {
        HS_NO_UNROLL
        for (uint32_t end = out + length; out < end; out += out - source)
            move_bytes(to, out, to, source, min_u32(out - source, end - out));
    }
}

/* Adds the bytes that continue a length, 32 at a time. If they run past the input, or the length
 * past `most`, the result exceeds `most`. */
HS_DEVICE uint32_t continue_length(const uint8_t *from, byte_range *in, uint32_t most)
{
    uint32_t length = CONTINUED;
    do {
        uint32_t at = in->at + hs_lane_id();
        uint32_t byte = at < in->end ? from[at] : 0;
        uint32_t ends = hs_ballot(byte != 255);
        if (ends != 0) {
            uint32_t last = __ffs((int)ends) - 1;
            in->at += last + 1;
            length += 255 * last + hs_shuffle(byte, (int)last);
            return in->at <= in->end ? length : most + 1;
        }
        in->at += HS_WARP;
        length += 255 * HS_WARP;
    } while (length <= most);
    return length;
}

/* Returns whether the input is a valid block that fills the output exactly.
 *
 * IN_PLACE says that both are in one buffer, with the input at its end. The output must then never
 * overtake the input. */
template <bool IN_PLACE>
HS_DEVICE bool decode_sequences(uint8_t *to, byte_range out, const uint8_t *from, byte_range in)
{
    const uint32_t out_start = out.at;
    while (in.at < in.end) {
        uint32_t room = out.end - out.at;
        uint32_t token = from[in.at++];
        uint32_t literals = token >> 4;
        if (literals == CONTINUED)
            literals = continue_length(from, &in, room);
        uint32_t first_literal = in.at;
        if (literals + MATCH_START_MARGIN > room) {
            if (literals != room || in.at + literals != in.end)
                return false;
            move_bytes(to, out.at, from, first_literal, literals);
            return true;
        }
        if (literals + 2 > in.end - in.at)
            return false;
        in.at += literals + 2;
        uint32_t distance = from[in.at - 2] | from[in.at - 1] << 8;
        uint32_t length = token & 15;
        if (length == CONTINUED)
            length = continue_length(from, &in, room);
        length += SHORTEST_MATCH;
        uint32_t match = out.at + literals;
        if (distance - 1 >= match - out_start || length + MATCH_END_MARGIN > room - literals ||
            (IN_PLACE && match + length > in.at))
            return false;

        if (literals <= HS_WARP)
            move_row(to, out.at, from, first_literal, literals);
        else
            move_bytes(to, out.at, from, first_literal, literals);
        write_match(to, match, distance, length);
        out.at = match + length;
    }
    return false;
}

#endif
