/* The types that reader.h shares with the modules that implement it. */
#ifndef HS_INPUT_READ_TYPES_H
#define HS_INPUT_READ_TYPES_H

#include "backend.h"
#include "data/array.h"
#include "data/layout.h"

/* One thread's buffers, decoders and chunk cache. It is defined in reader_state.h. */
typedef struct hs_reader hs_reader;

typedef struct {
    int64_t stored_bytes;  /* read from input files */
    int64_t decoded_bytes; /* produced by codecs; a chunk that is decoded twice counts twice */
    double read_seconds, decode_seconds;
} hs_read_totals;

#endif
