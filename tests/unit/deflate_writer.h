/* Writes zlib streams of random codes and tokens, which use what the format allows and zlib's own
 * compressor never does, or which have one flaw and nothing else wrong, not even their checksum. */
#ifndef HS_TESTS_DEFLATE_WRITER_H
#define HS_TESTS_DEFLATE_WRITER_H

#include <stdbool.h>
#include <string.h>
#include <zlib.h>

#include "check.h"
#include "common/types.h"

typedef enum {
    NO_FLAW,
    TOO_MANY_LITERALS,
    TOO_MANY_DISTANCES,
    INCOMPLETE_LITERALS,
    INCOMPLETE_DISTANCES,
    INCOMPLETE_LENGTHS,
    CROWDED_DISTANCES,
    REPEAT_OF_NOTHING,
    REPEAT_PAST_THE_END,
    MATCH_BEFORE_THE_START,
    FLAW_COUNT
} flaw;

enum { WRITER_ROOM = 1 << 18, LITERAL_SYMBOLS = 286, DISTANCE_SYMBOLS = 30 };

typedef struct {
    uint64_t seed;
    flaw flaw;
    size_t bits, size;
    uint8_t stream[WRITER_ROOM], data[WRITER_ROOM];
} deflate_writer;

typedef struct {
    int symbols;
    uint8_t lengths[288];
    uint16_t codes[288];
} huffman_code;

static inline int draw(deflate_writer *writer, int low, int high)
{
    return (int)random_between(&writer->seed, low, high);
}

static inline void write_bits(deflate_writer *writer, uint32_t value, int count)
{
    for (int bit = 0; bit < count; bit++, writer->bits++)
        writer->stream[writer->bits / 8] |= (uint8_t)((value >> bit & 1) << writer->bits % 8);
}

static inline void write_symbol(deflate_writer *writer, const huffman_code *code, int symbol)
{
    for (int bit = code->lengths[symbol] - 1; bit >= 0; bit--)
        write_bits(writer, code->codes[symbol] >> bit, 1);
}

static inline void assign_codes(huffman_code *code)
{
    uint32_t next = 0;
    for (int length = 1; length <= 15; length++, next *= 2)
        for (int symbol = 0; symbol < code->symbols; symbol++)
            if (code->lengths[symbol] == length)
                code->codes[symbol] = (uint16_t)next++;
}

static inline int draw_symbol(deflate_writer *writer, const huffman_code *code)
{
    for (;;) {
        int symbol = draw(writer, 0, code->symbols - 1);
        if (code->lengths[symbol] != 0)
            return symbol;
    }
}

/* Splits leaves of a tree until it has `used`, often the newest so that it grows deep. An
 * incomplete code then lacks the sibling of one. */
static inline huffman_code draw_code(deflate_writer *writer, int symbols, int used, int needed,
                                     int longest, bool incomplete)
{
    huffman_code code = {.symbols = symbols};
    int newest = needed;
    for (int count = 1; count < used; count++) {
        int split = count == 1 || draw(writer, 0, 1) ? newest : draw_symbol(writer, &code);
        while (code.lengths[split] == longest)
            split = draw_symbol(writer, &code);
        code.lengths[split]++;
        while (code.lengths[newest] != 0)
            newest = draw(writer, 0, symbols - 1);
        code.lengths[newest] = code.lengths[split];
    }
    while (incomplete && code.lengths[newest] == longest)
        newest = draw_symbol(writer, &code);
    if (used == 1 || incomplete)
        code.lengths[newest]++;
    assign_codes(&code);
    return code;
}

/* With repeats wherever they fit, also from one code's lengths into the other's. */
static inline void write_lengths(deflate_writer *writer, const huffman_code *code,
                                 const uint8_t *lengths, int count)
{
    for (int at = 0; at < count;) {
        int run = 1;
        while (at + run < count && lengths[at + run] == lengths[at])
            run++;
        if (writer->flaw == REPEAT_PAST_THE_END && at + run == count)
            run += 3;
        bool repeats = at > 0 ? lengths[at - 1] == lengths[at] : writer->flaw == REPEAT_OF_NOTHING;
        int kind = run < 3 ? -1 : repeats ? 0 : lengths[at] != 0 ? -1 : run < 11 ? 1 : 2;
        if (kind < 0) {
            write_symbol(writer, code, lengths[at++]);
            continue;
        }
        const int extra_bits[] = {2, 3, 7};
        int fewest = kind == 2 ? 11 : 3;
        int more = (int)hs_min(run - fewest, (1 << extra_bits[kind]) - 1);
        write_symbol(writer, code, 16 + kind);
        write_bits(writer, (uint32_t)more, extra_bits[kind]);
        at += fewest + more;
    }
}

static inline void write_header(deflate_writer *writer, const huffman_code *literals,
                                const huffman_code *distances)
{
    const int order[] = {16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15};
    int literal_count = literals->symbols + (writer->flaw == TOO_MANY_LITERALS);
    int distance_count = distances->symbols + (writer->flaw == TOO_MANY_DISTANCES);
    uint8_t lengths[320];
    memcpy(lengths, literals->lengths, (size_t)literal_count);
    memcpy(lengths + literal_count, distances->lengths, (size_t)distance_count);
    if (writer->flaw == CROWDED_DISTANCES)
        lengths[literal_count + distance_count - 1] = 15;

    huffman_code code = draw_code(writer, 19, 19, 0, 7, writer->flaw == INCOMPLETE_LENGTHS);
    write_bits(writer, (uint32_t)literal_count - 257, 5);
    write_bits(writer, (uint32_t)distance_count - 1, 5);
    write_bits(writer, 19 - 4, 4);
    for (int k = 0; k < 19; k++)
        write_bits(writer, code.lengths[order[k]], 3);
    write_lengths(writer, &code, lengths, literal_count + distance_count);
}

/* Writes a match of this length symbol, unless the distance that it draws reaches too far. */
static inline void write_match(deflate_writer *writer, const huffman_code *literals,
                               const huffman_code *distances, int symbol)
{
    int step = symbol - 257;
    int length_bits = step < 8 || step == 28 ? 0 : step / 4 - 1;
    int length_extra = draw(writer, 0, (1 << length_bits) - 1);
    int length =
        step == 28 ? 258 : 3 + (step < 8 ? step : (4 + step % 4) << length_bits) + length_extra;
    int far = draw_symbol(writer, distances);
    int distance_bits = far < 4 ? 0 : far / 2 - 1;
    int distance_extra =
        (int)hs_min(draw(writer, 0, 1 << distance_bits) * 5 / 4, (1 << distance_bits) - 1);
    size_t distance = 1 + (size_t)(far < 4 ? far : (2 + far % 2) << distance_bits) + distance_extra;
    if (distance > writer->size && writer->flaw != MATCH_BEFORE_THE_START)
        return;
    write_symbol(writer, literals, symbol);
    write_bits(writer, (uint32_t)length_extra, length_bits);
    write_symbol(writer, distances, far);
    write_bits(writer, (uint32_t)distance_extra, distance_bits);
    for (int k = 0; k < length; k++, writer->size++)
        writer->data[writer->size] =
            distance > writer->size ? 0 : writer->data[writer->size - distance];
}

static inline void write_block(deflate_writer *writer, bool last)
{
    bool flawed = writer->flaw != NO_FLAW;
    int literal_count = draw(writer, 0, 3) || flawed ? draw(writer, 20, 200)
                        : draw(writer, 0, 1)         ? LITERAL_SYMBOLS
                                                     : draw(writer, 1, 3);
    int distance_count = draw(writer, 0, 3) || flawed ? draw(writer, 3, 29) : draw(writer, 0, 1);
    huffman_code literals = draw_code(writer, LITERAL_SYMBOLS, literal_count, 256, 15,
                                      writer->flaw == INCOMPLETE_LITERALS);
    huffman_code distances =
        draw_code(writer, DISTANCE_SYMBOLS, distance_count, draw(writer, 0, 29), 15,
                  writer->flaw == INCOMPLETE_DISTANCES);
    write_bits(writer, 4U | last, 3);
    write_header(writer, &literals, &distances);
    size_t end = writer->size + (size_t)draw(writer, 0, flawed ? 2000 : 30000);
    for (int tries = 0; tries < 3000 && writer->size < end; tries++) {
        int symbol = draw_symbol(writer, &literals);
        if (symbol < 256) {
            write_symbol(writer, &literals, symbol);
            writer->data[writer->size++] = (uint8_t)symbol;
        } else if (symbol > 256 && distance_count > 0) {
            write_match(writer, &literals, &distances, symbol);
        }
    }
    write_symbol(writer, &literals, 256);
}

/* Returns the stream's size. Chance may leave no place for the flaw. */
static inline size_t write_stream(deflate_writer *writer, flaw with)
{
    memset(writer->stream, 0, sizeof writer->stream);
    writer->flaw = with;
    writer->bits = writer->size = 0;
    write_bits(writer, 0x0178, 16);
    for (int blocks = with == NO_FLAW ? draw(writer, 1, 6) : 1; blocks > 0; blocks--)
        write_block(writer, blocks == 1);
    writer->bits = (writer->bits + 7) / 8 * 8;
    write_bits(writer, __builtin_bswap32((uint32_t)adler32(1, writer->data, (uInt)writer->size)),
               32);
    return writer->bits / 8;
}

#endif
