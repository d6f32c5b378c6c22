/* The slab is read in strips that fit a core's cache, and each is transposed in small blocks. */
#include "run/transpose.h"

#include "base/memory.h"
#include "input/model/vectorised.h"

#define STRIP_BYTES (256 * HS_KIB)
enum { BLOCK = 16 };

/* A matrix, and the place for its transpose, whose rows are `to_length` records apart. */
typedef struct {
    char *to;
    const char *from;
    int64_t rows, columns, to_length;
} matrix;

/* Rows that lie a power of two apart compete for one set of the cache. Copying a block's rows first
 * touches each of their cache lines only once. */
HS_INLINE void transpose_block(const matrix *m, int64_t row, int64_t column, int64_t rows,
                               int64_t columns, int64_t size)
{
    _Alignas(64) char block[BLOCK * BLOCK * 8];
    for (int64_t i = 0; i < rows; i++)
        memcpy(block + i * BLOCK * size, m->from + ((row + i) * m->columns + column) * size,
               (size_t)(columns * size));
    for (int64_t j = 0; j < columns; j++) {
        char *to = m->to + ((column + j) * m->to_length + row) * size;
        for (int64_t i = 0; i < rows; i++)
            memcpy(to + i * size, block + (i * BLOCK + j) * size, (size_t)size);
    }
}

HS_INLINE void transpose_sized(matrix m, int64_t size)
{
    for (int64_t column = 0; column < m.columns; column += BLOCK) {
        for (int64_t row = 0; row < m.rows; row += BLOCK) {
            if (row + BLOCK <= m.rows && column + BLOCK <= m.columns)
                transpose_block(&m, row, column, BLOCK, BLOCK, size);
            else
                transpose_block(&m, row, column, hs_min(BLOCK, m.rows - row),
                                hs_min(BLOCK, m.columns - column), size);
        }
    }
}

HS_VECTORISED static void transpose(matrix m, int64_t size)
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
                               spare + plane * rows * columns * size, rows, columns, length},
                      size);
    }
    return true;
}
