/* HDF5's Fletcher-32 checksum, in its plainest form. */
#ifndef HS_TESTS_FLETCHER32_H
#define HS_TESTS_FLETCHER32_H

#include <stddef.h>
#include <stdint.h>

static inline uint32_t fletcher32_of(const uint8_t *bytes, size_t size)
{
    uint32_t low = 0;
    uint32_t high = 0;
    for (size_t at = 0; at < size; at += 2) {
        low += (uint32_t)bytes[at] << 8 | (at + 1 < size ? bytes[at + 1] : 0);
        low = (low & 0xffff) + (low >> 16);
        high += low;
        high = (high & 0xffff) + (high >> 16);
    }
    return high << 16 | low;
}

#endif
