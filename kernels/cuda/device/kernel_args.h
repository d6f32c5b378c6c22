/* The one argument of every generated kernel, and the enumerations that its templates take.
 *
 * Only a kernel's structure is compiled in. Addresses, extents, strides, constants and edges are
 * all here, so that a change in them compiles nothing. CUDA passes the argument in constant memory,
 * where reading a field costs no instruction, but allows it only 4 KiB. That sets the limits. */
#ifndef HS_CUDA_DEVICE_KERNEL_ARGS_H
#define HS_CUDA_DEVICE_KERNEL_ARGS_H

#include "common/scan.h"
#include "cuda/device/index_map.h"

enum {
    HS_KERNEL_COLUMNS = 12,
    HS_KERNEL_CONSTANTS = 64,
    HS_KERNEL_BINS = 8,
    HS_KERNEL_TABLES = 4,
    HS_KERNEL_REDUCERS = 6,
    HS_KERNEL_OUTPUTS = 12,
    HS_KERNEL_JUMPS = 3, /* in the kept index, and again in the reduced one */
    HS_STATE_LOCKS = 4096,
    /* An exact sum has more limbs for a longer array. Kernels compute at least so many. */
    HS_USUAL_LIMBS = 4
};

/* An index map, as index_map.h describes. All maps of a kernel share their periods, so that they
 * also share the divisions. */
typedef struct {
    int64_t step;
    int64_t corrections[HS_KERNEL_JUMPS];
} hs_shared_map;

/* What is compiled in about a column's layout. */
enum {
    HS_COLUMN_CONTIGUOUS = 1, /* in the direction of a thread's vectors */
    HS_COLUMN_JUMPS = 2,      /* its reduced map has corrections */
    HS_COLUMN_BROADCAST = 4,  /* it is the same for all kept indices */
    HS_COLUMN_UNALIGNED = 8,
    HS_COLUMN_ASCENDING = 16 /* a POSITION that never falls as the reduced index grows */
};

typedef struct {
    int64_t origin; /* an address, or for POSITION a value */
    hs_shared_map kept, reduced;
} hs_column_args;

/* The tile as a table of kept by reduced indices, and how threads divide it. See walk.cuh. */
typedef struct {
    int64_t kept, reduced;
    hs_divisor kept_periods[HS_KERNEL_JUMPS], reduced_periods[HS_KERNEL_JUMPS];
    int32_t lane_bits, warp_bits; /* 2^bits lanes of a warp, and warps of a block, share a cell */
    uint32_t slabs, groups;       /* the blocks that divide the bins, and the kept indices */
    uint32_t parts;               /* the warps that share a cell, in all blocks together */
    uint32_t part_batches;        /* the most that one of those takes */
    uint32_t bins;                /* of a shallow cell, each of which has a thread */
    bool vectors;                 /* Every contiguous column is aligned for vector loads. */
} hs_walk_args;

/* How a kernel finds the bin of a value. See bin_lookup.cuh. */
typedef enum {
    HS_LOOKUP_COVERED,
    HS_LOOKUP_INT32,
    HS_LOOKUP_INTEGER,
    HS_LOOKUP_LINEAR,
    HS_LOOKUP_LOG,
    HS_LOOKUP_LISTED,
    HS_LOOKUP_GENERAL
} hs_lookup_method;

typedef struct {
    hs_bins bins;
    union {
        double bias;        /* LINEAR and LOG: what is added to an estimate */
        double first_probe; /* LISTED: the edge that has `span` bins above it */
    };
    uint32_t near; /* LINEAR and LOG: a smaller fraction may be on an edge's wrong side */
    int32_t least; /* INT32: the values from `least` to `least + span` have bins */
    uint32_t span; /* LISTED: the greatest power of two in the number of bins */
} hs_lookup_args;

/* Where a block accumulates a reducer's bins. See histogram.cuh. */
typedef enum {
    HS_BINS_WHOLE,
    HS_BINS_PRIVATE,
    HS_BINS_IN_SLABS,
    HS_BINS_CACHED,
    HS_BINS_FIXED_POINT
} hs_bins_placement;

typedef struct {
    int32_t table_at; /* in bytes of shared memory */
    uint8_t word, limb_bits, limbs;
} hs_fold_args;

/* What is not compiled in of an hs_finisher, and where its results go. See finishing.cuh. */
typedef struct {
    void *columns[2]; /* If the first is NULL, the kernel stores the folds instead. */
    uint64_t *remarks;
    double count, scale, offset;
    uint64_t fill;
    int32_t limb_bits;
} hs_finish_args;

typedef struct {
    /* The reducer's state, or else an array of partial results, one for each part and cell. */
    uint64_t *words;
    int64_t plane, part_step;
    hs_shared_map cell;
    uint64_t *tallies;
    hs_fold_args folds[HS_MAX_FOLDS];
    bool overwrites;    /* The kernel writes each cell once, and the words hold nothing before. */
    bool finds_windows; /* This is the first of the two launches of exact_bins.cuh. */

    uint32_t bin_counts[HS_MAX_BIN_AXES];
    /* A reducer that has a table is not finished by its kernel. */
    union {
        hs_finish_args finish;
        __extension__ struct {
            uint32_t bins;           /* of all axes together */
            uint32_t direct, cached; /* entries of a block's table, for each kept index */
            uint32_t width;          /* the slots of one entry */
            uint32_t slots;          /* all entries with their copies, rounded up to even */
            int32_t lane_copy_bits, warp_copy_bits; /* An entry has 2^bits copies for each. */
            /* The table starts with tallies, then the cache's tags. */
            int32_t tallies_at, table_bytes;
        };
    };
} hs_reducer_args;

typedef struct {
    uint64_t *kept;     /* gets the number of rows */
    uint32_t *progress; /* for an ordered filter: a ticket counter, then a word for each piece */
    uint32_t pieces;
    int32_t shared_at; /* where its part of shared memory starts */
    void *outputs[HS_KERNEL_OUTPUTS];
    int32_t *offsets;
} hs_filter_args;

typedef struct {
    hs_walk_args walk;
    hs_filter_args filter;
    uint32_t *locks; /* HS_STATE_LOCKS of them, which are zero between launches */
    hs_column_args columns[HS_KERNEL_COLUMNS];
    hs_scalar constants[HS_KERNEL_CONSTANTS];
    hs_lookup_args lookups[HS_KERNEL_BINS];
    hs_table tables[HS_KERNEL_TABLES];
    hs_reducer_args reducers[HS_KERNEL_REDUCERS];
} hs_kernel_args;

enum {
    HS_FILTER_MOST_WARPS = 16,
    /* What the warps of a filter's block tell each other. Their buffers follow. */
    HS_FILTER_HEADER_BYTES = 2 * (12 * HS_FILTER_MOST_WARPS + 16)
};

/* Returns the bytes that a fold takes for one slot of a table in shared memory. */
HS_INLINE int hs_slot_bytes(const hs_fold *fold, hs_type type)
{
    if (fold->kind == HS_FOLD_COUNT || type == HS_BOOL)
        return 4;
    if (fold->kind == HS_FOLD_SUM_EXACT)
        return 8 * fold->limbs;
    return fold->kind >= HS_FOLD_ARGMAX ? 20 : fold->kind == HS_FOLD_SUM_PAIR ? 16 : 8;
}

#endif
