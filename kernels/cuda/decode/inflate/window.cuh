/* Assembles the output in shared memory, one window at a time, and resolves LZ77 matches.
 *
 * Threads write their tokens concurrently, so the bytes that a match copies may not exist yet. The
 * window therefore has a 16-bit cell for each output byte. A literal fills its cell, and a match
 * writes its distance to its first cell and leaves the others empty. When the window is full,
 * pointer jumping follows each byte of a match back to a literal, or to a byte of an earlier
 * window. It works first within rows of 32 cells, then within each warp's segment, and then across
 * segments. */
#ifndef HS_CUDA_DECODE_INFLATE_WINDOW_CUH
#define HS_CUDA_DECODE_INFLATE_WINDOW_CUH

#include "cuda/decode/block.cuh"

enum : uint32_t {
    WINDOW = 8192,
    SEGMENT = WINDOW / BLOCK_WARPS, /* the cells that one warp resolves */
    CELL_LITERAL = 0xff00,          /* plus the byte */
    /* Resolving replaces distances by sources. A source is this constant plus the index of the cell
     * to copy, which is negative for a byte before the window. */
    CELL_SOURCE = 0x8000,
    ROWS = 4,       /* rows that a warp resolves together, to hide latency */
    CELL_GROUP = 8, /* what one thread writes out at a time */
    ADLER_MODULUS = 65521,
};
static_assert(SEGMENT >= 258, "a match crosses at most one edge of a segment");
static_assert(CELL_SOURCE + WINDOW <= CELL_LITERAL, "a source is no literal");

struct window_space {
    /* One more, for a match that runs on into the next window. */
    alignas(16) uint16_t cells[WINDOW + 1];
};

/* The state of the output. Each thread has a copy, in which `matched` and the Adler-32 sums cover
 * only its own work. */
struct output {
    uint16_t *cells;
    uint8_t *bytes;
    uint32_t size;
    uint32_t start;    /* of the window */
    uint32_t produced; /* the output size of all tokens so far */
    bool matched;      /* the window has a match */
    uint64_t sum, weighted_sum;
};

HS_DEVICE output open_output(window_space *window, uint8_t *bytes, uint32_t size)
{
    const uint4 empty = {0, 0, 0, 0};
    for (uint32_t group = hs_thread(); group < WINDOW / CELL_GROUP; group += BLOCK_THREADS)
        ((uint4 *)window->cells)[group] = empty;
    if (hs_thread() == 0)
        window->cells[WINDOW] = 0;
    return output{window->cells, bytes, size, 0, 0, false, 0, 0};
}

HS_DEVICE void put_literal(output *out, uint32_t cell, uint32_t byte)
{
    out->cells[cell] = (uint16_t)(CELL_LITERAL | byte);
}

/* Writes a match. The distance is repeated where the match crosses into the next segment, so that
 * each segment can be resolved independently. */
HS_DEVICE void put_match(output *out, uint32_t cell, uint32_t length, uint32_t distance)
{
    uint32_t edge = (cell + length - 1) / SEGMENT * SEGMENT;
    out->cells[cell] = (uint16_t)distance;
    out->cells[edge > cell ? edge : cell] = (uint16_t)distance;
    out->matched = true;
}

/* What a warp carries from one row to the next. A row has one cell for each lane. */
struct row_carry {
    uint32_t last_head;  /* the latest cell that was not empty */
    uint32_t reciprocal; /* 1024 / lane, rounded up, to divide by short distances */
};

/* Returns the literal or the source of this lane's cell, in the row that starts at cell `row`. An
 * empty cell belongs to the nearest filled one before it, its head. */
HS_DEVICE uint32_t find_source(row_carry *carry, uint32_t row, uint32_t cell)
{
    uint32_t lane = hs_lane_id();
    uint32_t heads = hs_ballot(cell != 0) & (hs_lanes_below() * 2 + 1);
    uint32_t head_lane = 31 - __clz((int)(heads | 1));
    uint32_t head = hs_shuffle(cell, (int)head_lane);
    head = head != 0 ? head : carry->last_head;
    carry->last_head = hs_shuffle(head, HS_WARP - 1);
    /* A match that overlaps itself is periodic, so go back by as many periods as it takes to get
     * before its head. */
    uint32_t reciprocal = hs_shuffle(carry->reciprocal, head < HS_WARP ? (int)head : 0);
    uint32_t periods = ((lane - head_lane) * reciprocal >> 10) + 1;
    return head >= CELL_LITERAL ? head : CELL_SOURCE + row + lane - periods * head;
}

/* Pointer jumping by shuffles: follows sources that lie in their own row, halving each chain in
 * every iteration. */
HS_DEVICE void resolve_within_rows(uint32_t (&held)[ROWS], uint32_t first)
{
    for (;;) {
        uint32_t lanes[ROWS];
        bool inside = false;
        HS_UNROLL
        for (uint32_t k = 0; k < ROWS; k++) {
            uint32_t source_lane = held[k] - (CELL_SOURCE + first + k * HS_WARP);
            inside |= source_lane < HS_WARP;
            lanes[k] = source_lane < HS_WARP ? source_lane : hs_lane_id();
        }
        if (!hs_any(inside))
            return;
        HS_UNROLL
        for (uint32_t k = 0; k < ROWS; k++)
            held[k] = hs_shuffle(held[k], (int)lanes[k]);
    }
}

/* One warp resolves its segment, so that each cell holds a literal or a source before the segment.
 * Earlier rows are already resolved, so a source among them takes just one more hop. */
HS_DEVICE void resolve_segment(uint16_t *cells, uint32_t first, uint32_t end)
{
    uint32_t lane = hs_lane_id();
    row_carry carry = {0, lane == 0 ? 0 : 1024 / lane + 1};
    for (uint32_t at = first; at < end; at += ROWS * HS_WARP) {
        uint32_t held[ROWS];
        uint32_t common = CELL_LITERAL;
        HS_UNROLL
        for (uint32_t k = 0; k < ROWS; k++) {
            held[k] = cells[at + k * HS_WARP + lane];
            common &= held[k];
        }
        if (hs_all(common == CELL_LITERAL))
            continue;
        HS_UNROLL
        for (uint32_t k = 0; k < ROWS; k++)
            held[k] = find_source(&carry, at + k * HS_WARP, held[k]);
        resolve_within_rows(held, at);
        HS_UNROLL
        for (uint32_t k = 0; k < ROWS; k++) {
            uint32_t source = held[k] - CELL_SOURCE;
            cells[at + k * HS_WARP + lane] =
                source - first < SEGMENT ? cells[source] : (uint16_t)held[k];
            hs_sync_warp();
        }
    }
}

/* Resolves the first `count` cells, so that each holds a literal or a source before the window. */
HS_DEVICE void resolve_window(uint16_t *cells, uint32_t count)
{
    uint32_t first = hs_warp_id() * SEGMENT;
    resolve_segment(cells, first, min_u32(first + SEGMENT, count));
    hs_sync_block();
    for (uint32_t segment = SEGMENT; segment < count; segment += SEGMENT) {
        HS_UNROLL
        for (uint32_t offset = 0; offset < SEGMENT; offset += BLOCK_THREADS) {
            uint32_t at = segment + offset + hs_thread();
            uint32_t source = cells[at] - CELL_SOURCE;
            if (source < segment && at < count)
                cells[at] = cells[source];
        }
        hs_sync_block();
    }
}
static_assert(SEGMENT % BLOCK_THREADS == 0, "the block covers a segment evenly");

/* Returns a resolved cell's byte in the low 8 bits. A source is read from the output already
 * written. */
HS_DEVICE uint32_t fetch_cell(const output *out, uint32_t cell)
{
    return cell >= CELL_LITERAL ? cell : out->bytes[out->start - CELL_SOURCE + cell];
}

/* Writes and empties the cells from `first` on, and adds them to the checksum's sums. */
HS_DEVICE void write_group(output *out, uint32_t first)
{
    uint4 *group = (uint4 *)(out->cells + first);
    const uint4 loaded = *group;
    const uint32_t pairs[] = {loaded.x, loaded.y, loaded.z, loaded.w};
    *group = uint4{0, 0, 0, 0};
    uint32_t halves[4];
    HS_UNROLL
    for (int k = 0; k < 4; k++)
        halves[k] =
            __byte_perm(fetch_cell(out, pairs[k] & 0xffff), fetch_cell(out, pairs[k] >> 16), 0x40);
    uint32_t low = __byte_perm(halves[0], halves[1], 0x5410);
    uint32_t high = __byte_perm(halves[2], halves[3], 0x5410);
    *(uint2 *)(out->bytes + (out->start + first)) = uint2{low, high};
    uint32_t sum = __dp4a(low, 0x01010101U, __dp4a(high, 0x01010101U, 0U));
    uint32_t moment = __dp4a(low, 0x03020100U, __dp4a(high, 0x07060504U, 0U));
    out->sum += sum;
    out->weighted_sum += (uint64_t)(out->size - out->start - first) * sum - moment;
}

/* Writes the window, which is full or ends the output, and moves it on. */
HS_DEVICE void flush_window(output *out)
{
    uint32_t count = min_u32(out->size - out->start, WINDOW);
    if (any_thread(out->matched))
        resolve_window(out->cells, count);
    for (uint32_t group = hs_thread(); group < count / CELL_GROUP; group += BLOCK_THREADS)
        write_group(out, group * CELL_GROUP);
    uint32_t rest = count - count % CELL_GROUP + hs_thread();
    if (rest < count) {
        uint32_t byte = fetch_cell(out, out->cells[rest]) & 0xff;
        out->bytes[out->start + rest] = (uint8_t)byte;
        out->sum += byte;
        out->weighted_sum += (count - rest) * byte;
    }
    out->matched = false;
    if (hs_thread() == 0 && count == WINDOW) {
        out->cells[0] = out->cells[WINDOW];
        out->matched = out->cells[WINDOW] != 0;
        out->cells[WINDOW] = 0;
    }
    out->start += WINDOW;
    hs_sync_block();
}

/* Flushes the window if the bytes produced so far fill it, and says so. */
HS_DEVICE bool flush_if_full(output *out)
{
    if (out->produced < out->start + WINDOW)
        return false;
    flush_window(out);
    return true;
}

/* Flushes what is left of a complete output, and returns its Adler-32 (RFC 1950, 2.2). The second
 * of its sums counts each byte once for every position from its own to the end. */
HS_DEVICE uint32_t close_output(output *out)
{
    if (out->start < out->size)
        flush_window(out);
    uint32_t low = 1 + block_sum((uint32_t)(out->sum % ADLER_MODULUS));
    uint32_t high = out->size + block_sum((uint32_t)(out->weighted_sum % ADLER_MODULUS));
    return high % ADLER_MODULUS << 16 | low % ADLER_MODULUS;
}

#endif
