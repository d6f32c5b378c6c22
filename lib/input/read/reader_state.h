/* The inside of a reader, for the modules of this folder. Only its own thread touches it. */
#ifndef HS_INPUT_READ_READER_STATE_H
#define HS_INPUT_READ_READER_STATE_H

#include "input/codec/codecs.h"
#include "input/read/chunked/cache.h"
#include "input/read/chunked/open_chunks.h"
#include "input/read/types.h"

enum { HS_MAX_VIEWS = 32 };

struct hs_reader {
    /* These files and pieces are held until hs_unmap_slabs. */
    struct {
        hs_file *file;
        const hs_pieces *pieces;
        int32_t piece;
    } views[HS_MAX_VIEWS];
    int view_count;
    hs_read_totals totals;
    hs_decoder decoder;
    hs_cache cache;
    hs_open_chunks open_chunks;
    bool by_blocks; /* hs_read_by_blocks is running */
    hs_work_buffer
        sieve; /* a range of a file that was read with its gaps, or the output of H5Dread */
    hs_work_buffer stored;            /* chunks as they are stored, before decoding */
    hs_work_buffer staged, converted; /* packed records, before and after their conversion */
    hs_work_buffer scattered;         /* records on their way to a place within a slab */
    hs_work_buffer gathered;          /* the rows of a table that a gathered view picks from */
    const hs_storage *storage;        /* the one that is being read */
    bool prefetching;      /* reads only advise the kernel, and nothing is decoded or copied */
    int prefetch_reads;    /* fast reads left before prefetching stops */
    long context_switches; /* the thread's voluntary ones, as of its last slow read */
};

#endif
