/* Byte swapping, in loops that compilers vectorise. */
#include "input/model/byte_order.h"

#include "input/model/vectorised.h"

#define SWAP(bits, elements, count, stride)                    \
    for (int64_t i = 0; i < (count); i++) {                    \
        uint##bits##_t word;                                   \
        memcpy(&word, (elements) + i * (stride), sizeof word); \
        word = __builtin_bswap##bits(word);                    \
        memcpy((elements) + i * (stride), &word, sizeof word); \
    }

HS_INLINE void swap_strided(char *elements, int64_t count, int64_t stride, int size)
{
    if (size == 2) {
        SWAP(16, elements, count, stride)
    } else if (size == 4) {
        SWAP(32, elements, count, stride)
    } else {
        SWAP(64, elements, count, stride)
    }
}

HS_VECTORISED static void swap_packed(char *elements, int64_t count, int size)
{
    if (size == 2)
        swap_strided(elements, count, 2, 2);
    else if (size == 4)
        swap_strided(elements, count, 4, 4);
    else
        swap_strided(elements, count, 8, 8);
}

void hs_swap_bytes(void *elements, int64_t count, int64_t stride, int size)
{
    if (stride == size)
        swap_packed(elements, count, size);
    else
        swap_strided(elements, count, stride, size);
}

#define COPY_SWAPPED(bits, to, from, bytes)                \
    for (int64_t at = 0; at < (bytes); at += (bits) / 8) { \
        uint##bits##_t word;                               \
        memcpy(&word, (from) + at, sizeof word);           \
        word = __builtin_bswap##bits(word);                \
        memcpy((to) + at, &word, sizeof word);             \
    }

HS_INLINE void copy_swapped(char *restrict to, const char *restrict from, int64_t bytes, int size)
{
    if (size == 2) {
        COPY_SWAPPED(16, to, from, bytes)
    } else if (size == 4) {
        COPY_SWAPPED(32, to, from, bytes)
    } else {
        COPY_SWAPPED(64, to, from, bytes)
    }
}

HS_INLINE void copy_runs_swapped(char *to, const char *from, hs_runs runs, int size)
{
    /* A block of constant size needs no set-up for its vector instructions, which would outweigh
     * them in a short run. */
    enum { BLOCK = 32 };
    int64_t blocked = runs.bytes / BLOCK * BLOCK;
    for (int64_t i = 0; i < runs.count; i++) {
        char *run = to + i * runs.to_stride;
        const char *source = from + i * runs.from_stride;
        for (int64_t at = 0; at < blocked; at += BLOCK)
            copy_swapped(run + at, source + at, BLOCK, size);
        for (int64_t at = 0; at < runs.bytes % BLOCK; at += size)
            copy_swapped(run + blocked + at, source + blocked + at, size, size);
    }
}

HS_VECTORISED static void copy_runs_of_any_size(char *to, const char *from, hs_runs runs, int size)
{
    if (size == 2)
        copy_runs_swapped(to, from, runs, 2);
    else if (size == 4)
        copy_runs_swapped(to, from, runs, 4);
    else
        copy_runs_swapped(to, from, runs, 8);
}

void hs_copy_swapped(void *to, const void *from, hs_runs runs, int size)
{
    copy_runs_of_any_size(to, from, runs, size);
}

void hs_swap_records(const hs_record *record, void *records, int64_t count)
{
    for (int32_t k = 0; record->swapped && k < record->field_count; k++) {
        const hs_field *field = &record->fields[k];
        int64_t elements = field->swapped ? hs_product(field->extent, field->axes) : 0;
        if (elements && elements * field->size == record->size)
            hs_swap_bytes(records, count * elements, field->size, field->size);
        else
            for (int64_t element = 0; element < elements; element++)
                hs_swap_bytes((char *)records + hs_element_offset(field, element), count,
                              record->size, field->size);
    }
}
