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
 * In the plain method, all lanes parse the same sequence, so they never diverge and need not tell
 * each other anything. They then share the copying. That leaves most lanes idle where sequences
 * are only a few bytes long, so there the warp decodes all those in a window of 32 bytes at once.
 *
 * Every length is checked before a byte is moved, and every sequence consumes input. The rules are
 * those of the format's specification, which are a little stricter than LZ4_decompress_safe's.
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

/* ---- Copies ---- */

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

/* Moves whole words to an aligned target. Each lane has several loads in flight. */
HS_DEVICE void move_words(uint32_t *to, const uint8_t *from, uint32_t in, uint32_t count)
{
    enum : uint32_t { LOADS = 4 };
    HS_NO_UNROLL
    for (uint32_t done = 0; done < count; done += LOADS * HS_WARP) {
        uint32_t first = done + hs_lane_id();
        const uint32_t *source = (const uint32_t *)from + (in / 4 + first);
        uint32_t low[LOADS];
        uint32_t high[LOADS];
        HS_UNROLL
        for (uint32_t k = 0; k < LOADS; k++) {
            bool wanted = first + k * HS_WARP < count;
            low[k] = wanted ? source[k * HS_WARP] : 0;
            high[k] = wanted && in % 4 ? source[k * HS_WARP + 1] : 0;
        }
        hs_sync_warp();
        HS_UNROLL
        for (uint32_t k = 0; k < LOADS; k++)
            if (first + k * HS_WARP < count)
                (to + first)[k * HS_WARP] = __funnelshift_r(low[k], high[k], 8 * in);
        hs_sync_warp();
    }
}

/* Moves bytes, from the first to the last. So the ranges may overlap if the target is the lower. */
HS_DEVICE void move_bytes(uint8_t *to, uint32_t out, const uint8_t *from, uint32_t in,
                          uint32_t count)
{
    uint32_t done = 0;
    if (count > 4 * HS_WARP) {
        done = -out % 4;
        move_row(to, out, from, in, done);
        move_words((uint32_t *)(to + (out + done)), from, in + done, (count - done) / 4);
        done = count - (count - done) % 4;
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
    HS_NO_UNROLL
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

/* ---- Runs of short sequences ---- */

enum : uint32_t {
    LONGEST_SHORT_MATCH = 64,
    /* A short sequence that starts in a window of 32 bytes ends within this many. */
    WINDOW_REACH = HS_WARP + CONTINUED + 3,
    NO_TOKEN = HS_WARP - 1,
};

/* The distance in the high half, the length of the match in the second byte, and the number of
 * literals in the first. */
typedef uint32_t short_sequence;

HS_DEVICE uint32_t input_bytes(short_sequence sequence)
{
    return 3 + (sequence & 255) + ((sequence >> 8 & 255) >= CONTINUED + SHORTEST_MATCH);
}

/* Gives lane k the k-th sequence of the window that starts at `at`, and its place in the window.
 * Past the last short one, the distance is 0.
 *
 * Each lane first parses the sequence that would start at its byte, and so knows where the next
 * would. Lane k then follows these links k times from lane 0, in jumps of 1, 2, 4 and 8. */
HS_DEVICE short_sequence parse_window(const uint8_t *from, uint32_t at, uint32_t *place)
{
    uint32_t lane = hs_lane_id();
    uint32_t token = from[at + lane];
    uint32_t literals = token >> 4;
    const uint8_t *tail = from + (at + lane + literals + 1);
    uint32_t more = tail[2];
    uint32_t length = SHORTEST_MATCH + token % 16 + (token % 16 == CONTINUED ? more : 0);
    short_sequence guess = (uint32_t)tail[1] << 24 | tail[0] << 16 | length << 8 | literals;
    bool is_short = literals < CONTINUED && length <= LONGEST_SHORT_MATCH && lane != NO_TOKEN;
    uint32_t jump = is_short ? min_u32(lane + input_bytes(guess), NO_TOKEN) : NO_TOKEN;
    *place = 0;
    HS_UNROLL
    for (uint32_t stride = 1; stride <= 8; stride *= 2) {
        uint32_t further = hs_shuffle(jump, (int)*place);
        *place = lane & stride ? further : *place;
        if (stride < 8)
            jump = hs_shuffle(jump, (int)jump);
    }
    return hs_shuffle(is_short ? guess : 0, (int)*place);
}

/* Returns the byte of the lane at the end of this lane's chain of links, by pointer jumping. A lane
 * that has its byte links to itself. */
HS_DEVICE uint32_t follow_links(uint32_t byte, uint32_t link)
{
    for (uint32_t next; next = hs_shuffle(link, (int)link), hs_any(next != link);)
        link = next;
    return hs_shuffle(byte, (int)link);
}

/* Decodes the short sequences that start in the next 32 bytes, as far as they are valid, and
 * returns their number. The output is written in rows of a byte for each lane, which finds the
 * sequence that it belongs to. A byte whose source is in the same row is taken from that lane. */
template <bool IN_PLACE>
HS_DEVICE uint32_t decode_window(uint8_t *to, uint32_t out_start, byte_range *out,
                                 const uint8_t *from, byte_range *in)
{
    const uint32_t lane = hs_lane_id();
    uint32_t place;
    short_sequence own = parse_window(from, in->at, &place);
    uint32_t length = own >> 8 & 255;
    uint32_t size = (own & 255) + length;
    uint32_t start = hs_warp_scan(size) - size;
    uint32_t end = out->at + start + size;
    bool valid = (own >> 16) - 1 < end - length - out_start &&
                 end + MATCH_START_MARGIN <= out->end && (!IN_PLACE || end <= in->at);
    /* A window has at most 11 sequences, so some lane has none. */
    uint32_t count = __ffs((int)hs_ballot(!valid)) - 1;
    if (count == 0)
        return 0;

    /* Both words have a position in the output above one in the input, which takes 8 bits. */
    uint32_t places = start << 8 | place;
    uint32_t totals = hs_shuffle(places + (size << 8) + input_bytes(own), (int)count - 1);
    uint32_t earlier = 0;
    HS_NO_UNROLL
    for (uint32_t row = 0; row < totals >> 8; row += HS_WARP) {
        /* Each sequence that starts in this row sets a bit, and a lane counts those up to its own.
         */
        uint32_t heads =
            hs_warp_count(lane < count && start - row < HS_WARP ? 1U << (start - row) : 0);
        int owner = (int)earlier + __popc(heads << (HS_WARP - 1 - lane)) - 1;
        earlier += __popc(heads);
        short_sequence sequence = hs_shuffle(own, owner);
        uint32_t its_places = hs_shuffle(places, owner);
        uint32_t offset = row + lane - (its_places >> 8);
        uint32_t literals = sequence & 255;
        uint32_t back = sequence >> 16;
        /* In a run, going back by all the periods so far keeps the chain of links short. */
        if ((back & (back - 1)) == 0)
            back += (offset - literals) & -back;
        bool written = row + lane < totals >> 8;
        bool linked = written && offset >= literals && back <= lane;
        uint32_t at = out->at + row + lane;
        uint32_t byte = 0;
        if (written && !linked)
            byte = *(offset < literals ? from + (in->at + (its_places & 255) + 1 + offset)
                                       : to + (at - back));
        byte = follow_links(byte, linked ? lane - back : lane);
        if (written)
            to[at] = (uint8_t)byte;
        hs_sync_warp();
    }
    out->at += totals >> 8;
    in->at += totals & 255;
    return count;
}

/* ---- Blocks ---- */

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
    uint32_t streak = 0; /* Of short sequences. */
    while (in.at < in.end) {
        /* A window pays only among several short sequences. It leaves an invalid one to the code
         * below. */
        if (streak >= 2 && in.end - in.at >= WINDOW_REACH) {
            if (decode_window<IN_PLACE>(to, out_start, &out, from, &in) < 3)
                streak = 0;
            continue;
        }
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
        streak = literals < CONTINUED && length <= LONGEST_SHORT_MATCH ? streak + 1 : 0;
    }
    return false;
}

#endif
