/* Turns the header of a compressed block into its two tables. */
#ifndef HS_CUDA_INFLATE_HEADER_CUH
#define HS_CUDA_INFLATE_HEADER_CUH

#include "cuda/inflate/codes.cuh"

/* The type, three counts, 19 lengths of 3 bits, and 316 of up to 7, the last with 7 extra bits. */
enum { LONGEST_HEADER_BITS = 3 + 14 + 19 * 3 + 316 * 7 + 7 };

struct block_tables {
    code_table<literals_and_lengths> literal;
    code_table<distances> distance;
};

struct header_space {
    uint8_t lengths[literals_and_lengths::SYMBOLS + distances::SYMBOLS];
    uint8_t short_lengths[HS_WARP];
    code_table<code_lengths> short_table;
    sorted_code sorted[2];
    uint32_t end; /* in the stage */
};

HS_DEVICE void set_fixed_lengths(header_space *space)
{
    for (int k = hs_thread(); k < (int)sizeof space->lengths; k += TEAM)
        space->lengths[k] = k < 144 ? 8 : k < 256 ? 9 : k < 280 ? 7 : k < MOST_SYMBOLS ? 8 : 5;
    hs_sync_block();
}

/* One warp does this. The header gives 16, 17, 18 and 0, and then spreads outwards from 8. */
HS_DEVICE bool read_short_code(const uint4 *stage, uint32_t position, int count,
                               header_space *space)
{
    int lane = hs_lane_id();
    int outwards = lane % 2 ? 8 - (lane - 3) / 2 : 8 + (lane - 4) / 2;
    int symbol = lane < 3                       ? 16 + lane
                 : lane == 3                    ? 0
                 : lane < code_lengths::SYMBOLS ? outwards
                                                : lane;
    bit_reader reader = read_from(stage, position + 3 * lane);
    space->short_lengths[symbol] = lane < count ? (uint8_t)take_bits(&reader, 3) : 0;
    hs_sync_warp();
    return sort_code<code_lengths>(space->short_lengths, space->sorted) &&
           space->sorted->limits[LONGEST_CODE] == 1U << LONGEST_CODE;
}

/* One thread does this, into lengths that are all zero. */
HS_DEVICE bool read_lengths(bit_reader reader, uint32_t literals, uint32_t total,
                            header_space *space)
{
    uint32_t length = 0;
    uint32_t done = 0;
    while (done < total) {
        uint32_t entry = space->short_table.entries[peek_bits(&reader) % code_lengths::ENTRIES];
        uint32_t symbol = entry >> 16;
        skip_bits(&reader, entry_bits(entry));
        if (symbol > 16) {
            length = 0;
            done += symbol == 17 ? 3 + take_bits(&reader, 3) : 11 + take_bits(&reader, 7);
            continue;
        }
        uint32_t end = done + 1;
        if (symbol == 16) {
            end += 2 + take_bits(&reader, 2);
            if (done == 0 || end > total)
                return false;
        } else {
            length = symbol;
        }
        HS_NO_UNROLL
        do
            space->lengths[done < literals ? done : done - literals + MOST_SYMBOLS] =
                (uint8_t)length;
        while (++done < end);
    }
    space->end = reader.position;
    return done == total;
}

/* Moves the reader past the header. */
HS_DEVICE bool read_dynamic_lengths(const uint4 *stage, bit_reader *reader, header_space *space)
{
    uint32_t literal_count = 257 + take_bits(reader, 5);
    uint32_t distance_count = 1 + take_bits(reader, 5);
    int short_count = 4 + (int)take_bits(reader, 4);
    if (literal_count > 286 || distance_count > 30)
        return false;
    for (int k = hs_thread(); k < (int)sizeof space->lengths; k += TEAM)
        space->lengths[k] = 0;
    if (any_thread(hs_warp_id() == 0 &&
                   !read_short_code(stage, reader->position, short_count, space)))
        return false;
    fill_table(space->sorted, &space->short_table);
    hs_sync_block();
    *reader = read_from(stage, reader->position + 3 * short_count);
    if (any_thread(hs_thread() == 0 &&
                   !read_lengths(*reader, literal_count, literal_count + distance_count, space)))
        return false;
    *reader = read_from(stage, space->end);
    return space->lengths[END_OF_BLOCK] != 0;
}

/* The tables are ready after the next barrier. */
HS_DEVICE bool build_tables(header_space *space, block_tables *tables)
{
    bool valid = true;
    if (hs_warp_id() == 0)
        valid = sort_code<literals_and_lengths>(space->lengths, &space->sorted[0]);
    if (hs_warp_id() == 1)
        valid = sort_code<distances>(space->lengths + MOST_SYMBOLS, &space->sorted[1]);
    if (any_thread(!valid))
        return false;
    fill_table(&space->sorted[0], &tables->literal);
    fill_table(&space->sorted[1], &tables->distance);
    return true;
}

#endif
