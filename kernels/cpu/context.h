/* The data of a CPU executor, which all of its stages share. executor.h opens an executor and
 * drives it; the stages (evaluate, reduce, select and the others) read and update these fields. */
#ifndef HS_CPU_CONTEXT_H
#define HS_CPU_CONTEXT_H

#include "backend.h"
#include "cpu/loops.h"
#include "cpu/program.h"

/* `count` cells of a state, `stride` apart, and the number of copies to keep of them. */
typedef struct {
    int64_t first, stride;
    int32_t count, copies;
} hs_cell_range;

/* Replicated counters: a small, contiguous buffer that takes the additions meant for a range of
 * the state's cells. Successive elements add to different copies, so that additions to the same
 * cell need not wait for each other. hs_retarget_replicas adds the copies to the state. */
typedef struct {
    uint64_t *words; /* Laid out like a state of `capacity` cells; all zeros when not in use. */
    int32_t capacity;
    hs_cell_range cells; /* `copies` is 0 when not in use */
    /* If the reducer is one count and one sum of integers within 32 bits, this is the sum's fold,
     * and otherwise HS_NONE. The count is then kept in the sum's high bits, from `count_bit` up, so
     * that a binned mean takes one addition for each element. */
    int packed, count_bit;
    int64_t depth; /* the most that one packed word has taken since it was last cleared */
} hs_replicas;

/* How often each stored value of one 8- or 16-bit column has occurred; see value_counter.h. */
typedef struct {
    int32_t column;   /* the only column that the reducer depends on, or HS_NONE */
    uint32_t *counts; /* HS_INTERLEAVE copies, zero when nothing is pending */
    int64_t seen;     /* elements since `begin` */
    int64_t pending;  /* those that are in `counts`, and not yet in the state */
    bool active;      /* whether the current tile is counted in this way */
} hs_value_counter;

/* The folds that make up a variance or a covariance; see moments.h. */
typedef struct {
    unsigned folds; /* a bit for each, and 0 if the reducer has none */
    hs_moment_plan plan;
    int32_t values[3]; /* x, y and the weight, or HS_NONE */
    hs_bundles bundles;
    int64_t capacity; /* the most cells that the bundles can stand for */
    int64_t cells;    /* those that they do stand for; 0 if they are all empty */
    int64_t pending;  /* elements since they were flushed */
    int64_t credit;   /* elements since `begin`, less the cost of slow paths */
} hs_moments;

/* Between the backend's `begin` and `end`, a state's words may be rearranged to suit its tiles.
 *
 * The vertical layout serves tiles whose rows run along a kept axis, as in a mean over time.
 * Counts, small sums and the extremes of small types are 32-bit integers there ("narrow"), which
 * doubles the cells in a SIMD register. If there are bins, the kept cells are cut into strips, and
 * each strip is stored bin by bin, so that neighbouring elements in one bin add to neighbouring
 * words. */
typedef enum {
    HS_LAYOUT_EMPTY,    /* all zeros, which is valid in both other layouts */
    HS_LAYOUT_VERTICAL, /* narrow sums and strips, as described above */
    HS_LAYOUT_PLAIN     /* as hs_state defines it */
} hs_state_layout;

/* A reducer with its current state, and the choices made about how to add to it. */
typedef struct {
    const hs_reducer *reducer;
    int32_t bin_count; /* of all bin axes together */
    hs_addend addends[HS_MAX_FOLDS];
    hs_fold_source sources[HS_MAX_FOLDS];
    hs_presence_tests presence;
    /* The last `deferred_tests` of those are left to the fold `sentinel`, as reduce/presence.h
     * explains. Bit f of `tested_factors` says that they test its factor f. */
    int deferred_tests, sentinel;
    unsigned tested_factors;
    bool had_missing;     /* whether the previous vector failed one of them */
    bool exact;           /* whether any fold is an exact sum */
    unsigned prefetching; /* bit k: the loops of fold k prefetch the columns that they read */
    hs_tallies tallies;

    hs_state state;
    hs_state_layout layout;
    int32_t strip;        /* kept cells in a strip: a power of two, or 0 if there are none */
    unsigned narrow;      /* bit k: fold k is narrow in HS_LAYOUT_VERTICAL */
    bool full;            /* the first tile gave every cell an element, and none is ever rejected */
    int64_t narrow_depth; /* how many more elements a narrow cell can take without overflow */

    /* In HS_LAYOUT_VERTICAL, a tile that covers the whole state and has no bins gives every cell
     * the same number of elements. That number is added here once, and the tile's vectors only
     * subtract the elements that are rejected. */
    int64_t common_count;
    bool counted; /* whether the current tile went into `common_count` */

    hs_walk walk; /* the current tile's walk through the kept cells */
    /* The kept cell at which that walk starts. */
    int64_t origin;

    hs_replicas replicas;
    hs_moments moments;
    hs_value_counter counter;
} hs_accumulator;

/* Temporary vectors. Nothing in them outlasts the step or the sink that wrote it. */
typedef struct {
    hs_BOOL *mask, *flags;
    int32_t *indices, *selected, *bins, *cells;
    int64_t *values, *kept, *positions;
    double *summands;     /* HS_MAX_FACTORS slots for floats; NULL if no reducer needs them */
    hs_row_block *blocks; /* where the vector lies in a column */
    hs_row_block *cell_blocks, *bin_runs;
    uint64_t *strip; /* HS_STRIP_WORDS long, for transposing a strip; NULL if none has strips */
} hs_vector_scratch;

enum { HS_STRIP_WORDS = 1 << 15 };

typedef struct {
    int32_t column;
    int bytes, share; /* in a vector, and in one installment */
    int left;         /* bytes still to prefetch, from `next` on */
    const char *next;
} hs_prefetch_span;

/* The most columns that prefetch.h follows. */
enum { HS_MAX_FETCHED = 8 };

typedef struct {
    int32_t columns[HS_MAX_FETCHED];
    int column_count;
    unsigned left_to_folds; /* bit k: a fold prefetches columns[k] if it is contiguous */
    hs_prefetch_span spans[HS_MAX_FETCHED];
    int span_count;
    int part;                   /* elements between two installments, in a loop that is cut */
    int cut_loops, whole_loops; /* that have run on this vector */
    uint64_t planned_for;       /* those two and the vector's length, when `part` was chosen */
} hs_prefetcher;

typedef struct {
    char *to;
    const char *from;
    int64_t size;
} hs_deferred_copy;

enum { HS_MAX_COPIES = 256 };

struct hs_executor {
    const hs_scan *scan;
    hs_loops loops;
    hs_arena arena;
    int64_t bytes; /* taken through hs_executor_allocate */

    hs_program program;
    int width;       /* elements in a vector, at most */
    int slot_length; /* `width` and padding */
    /* The vectors that hold the steps' results, and the registers of program.h that point to
     * them. */
    char *slots;
    const void **registers;
    hs_bin_method *binnings;
    hs_accumulator *accumulators;
    int64_t *kept; /* the rows that each selector has kept of the current tile */
    hs_vector_scratch scratch;
    hs_prefetcher prefetcher;
    /* copies of selected rows whose sources are still being prefetched */
    hs_deferred_copy copies[HS_MAX_COPIES];
    int copy_count;
    hs_view *turned_views; /* replace the tile's views if it is walked backwards along an axis */
    hs_view *substitute_views; /* replace the tile's views while a value counter is flushed */

    /* The current tile, with a view and a walk for each column, and the current vector: `count`
     * elements from step `first` of the walks. */
    const hs_view *views;
    hs_walk *walks;
    int64_t first;
    int count;
    int64_t upcoming; /* the first step of the vector to prefetch */
};

/* Returns zeroed memory that is aligned to a cache line and freed with the executor, or NULL
 * after hs_fail. */
void *hs_executor_allocate(hs_executor *executor, int64_t count, size_t size);

#endif
