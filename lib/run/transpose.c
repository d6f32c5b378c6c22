/* The slab is transposed in strips that fit a core's cache, and each strip in small blocks. */
#include "run/transpose.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "base/memory.h"
#include "input/read/mapping/mapped_view.h"

#define STRIP_BYTES (256 * HS_KIB)
enum { BLOCK = 16, COLUMNS_AHEAD = 2 * BLOCK };

/* A matrix and the place for its transpose. Their rows begin so many records apart. */
typedef struct {
    char *to;
    const char *from;
    int64_t rows, columns, to_pitch, from_pitch;
} matrix;

HS_INLINE void transpose_singly(matrix m, int64_t size)
{
    for (int64_t j = 0; j < m.columns; j++) {
        for (int64_t i = 0; i < m.rows; i++)
            memcpy(m.to + (j * m.to_pitch + i) * size, m.from + (i * m.from_pitch + j) * size,
                   (size_t)size);
    }
}

HS_INLINE matrix part_of(matrix m, int64_t row, int64_t column, int64_t side, int64_t size)
{
    m.to += (column * m.to_pitch + row) * size;
    m.from += (row * m.from_pitch + column) * size;
    m.rows = hs_min(m.rows - row, side);
    m.columns = hs_min(m.columns - column, side);
    return m;
}

#ifdef __SSE2__
HS_INLINE void interleave(__m128i *to, __m128i a, __m128i b, int64_t size)
{
    if (size == 1) {
        to[0] = _mm_unpacklo_epi8(a, b);
        to[1] = _mm_unpackhi_epi8(a, b);
    } else if (size == 2) {
        to[0] = _mm_unpacklo_epi16(a, b);
        to[1] = _mm_unpackhi_epi16(a, b);
    } else if (size == 4) {
        to[0] = _mm_unpacklo_epi32(a, b);
        to[1] = _mm_unpackhi_epi32(a, b);
    } else {
        to[0] = _mm_unpacklo_epi64(a, b);
        to[1] = _mm_unpackhi_epi64(a, b);
    }
}

/* Transposes a square whose n rows are one register each, by log2(n) perfect shuffles. */
HS_INLINE void transpose_registers(matrix m, int64_t size)
{
    int64_t n = 16 / size;
    __m128i rows[16];
    __m128i shuffled[16];
    for (int64_t i = 0; i < n; i++)
        rows[i] = _mm_loadu_si128((const __m128i *)(m.from + i * m.from_pitch * size));
    for (int64_t round = 1; round < n; round *= 2) {
        for (int64_t i = 0; i < n / 2; i++)
            interleave(shuffled + 2 * i, rows[i], rows[i + n / 2], size);
        for (int64_t i = 0; i < n; i++)
            rows[i] = shuffled[i];
    }
    for (int64_t i = 0; i < n; i++)
        _mm_storeu_si128((__m128i *)(m.to + i * m.to_pitch * size), rows[i]);
}
#endif

HS_INLINE void transpose_block(matrix m, int64_t size)
{
#ifdef __SSE2__
    if (m.rows == BLOCK && m.columns == BLOCK) {
        for (int64_t row = 0; row < BLOCK; row += 16 / size) {
            for (int64_t column = 0; column < BLOCK; column += 16 / size)
                transpose_registers(part_of(m, row, column, 16 / size, size), size);
        }
        return;
    }
#endif
    transpose_singly(m, size);
}

/* A block touches one cache line in each of many rows, which is more than the processor can follow.
 * So both sides of a later block are prefetched. */
HS_INLINE void transpose_sized(matrix m, int64_t size)
{
    for (int64_t row = 0; row < m.rows; row += BLOCK) {
        for (int64_t column = 0; column < m.columns; column += BLOCK) {
            if (column + COLUMNS_AHEAD + BLOCK <= m.columns) {
                matrix later = part_of(m, row, column + COLUMNS_AHEAD, BLOCK, size);
                for (int64_t k = 0; k < later.rows; k++) {
                    __builtin_prefetch(later.from + k * m.from_pitch * size);
                    __builtin_prefetch(later.to + k * m.to_pitch * size, 1);
                }
            }
            transpose_block(part_of(m, row, column, BLOCK, size), size);
        }
    }
}

static void transpose(matrix m, int64_t size)
{
    if (size == 1)
        transpose_sized(m, 1);
    else if (size == 2)
        transpose_sized(m, 2);
    else if (size == 4)
        transpose_sized(m, 4);
    else
        transpose_sized(m, 8);
}

bool hs_read_transposed(hs_reader *reader, hs_storage *storage, const hs_slab *slab, int inner,
                        char *spare, char *records)
{
    const hs_storage_layout *layout = hs_layout_of(storage);
    int64_t size = layout->record_size;
    int64_t planes = hs_product(slab->count, inner);
    int64_t length = slab->count[inner];
    int64_t columns = hs_product(slab->count + inner + 1, slab->axes - inner - 1);
    /* Strips would cut encoded chunks. */
    int64_t most = layout->whole_chunks
                       ? length
                       : hs_round_up(hs_ceil_div(STRIP_BYTES, planes * columns * size), BLOCK);
    hs_slab strip = *slab;
    for (int64_t done = 0; done < length; done += most) {
        int64_t rows = strip.count[inner] = hs_min(most, length - done);
        strip.start[inner] = slab->start[inner] + done * slab->step[inner];
        if (!hs_read(reader, storage, &strip, spare))
            return false;
        for (int64_t plane = 0; plane < planes; plane++)
            transpose((matrix){records + (plane * columns * length + done) * size,
                               spare + plane * rows * columns * size, rows, columns, length,
                               columns},
                      size);
    }
    return true;
}

bool hs_transpose_mapped(hs_reader *reader, hs_storage *storage, const hs_slab *slab, int inner,
                         int64_t most_span, char *records)
{
    /* Each row of the matrices must be one run of the file. */
    int last = slab->axes - 1;
    if (inner == last || slab->step[last] != 1 ||
        hs_product(slab->count + inner + 1, last - inner - 1) != 1)
        return false;
    hs_slab block = *slab;
    const char *first = hs_map_interleaved_slab(reader, storage, &block, most_span);
    if (!first)
        return false;
    int64_t size = hs_layout_of(storage)->record_size;
    int64_t pitches[HS_MAX_AXES] = {0};
    for (int64_t axis = last, stride = 1; axis >= 0; stride *= block.count[axis--]) {
        first += (slab->start[axis] - block.start[axis]) * stride * size;
        pitches[axis] = slab->count[axis] > 1 ? slab->step[axis] * stride : 0;
    }
    int64_t rows = slab->count[inner];
    int64_t columns = slab->count[last];
    for (int64_t plane = 0, planes = hs_product(slab->count, inner); plane < planes; plane++) {
        const char *from = first;
        for (int64_t axis = inner - 1, rest = plane; axis >= 0; rest /= slab->count[axis--])
            from += rest % slab->count[axis] * pitches[axis] * size;
        transpose((matrix){records + plane * columns * rows * size, from, rows, columns, rows,
                           pitches[inner]},
                  size);
    }
    return true;
}
