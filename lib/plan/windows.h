/* Walks scans through a storage together, so that a small cache lets them share decoded chunks.
 *
 * The scans of a group all read one storage, their lead. It is cut into windows, which are boxes of
 * equal extent. Each tile belongs to the window in which its first element reads the lead. All
 * scans take their tiles of one window before any goes on to the next, so a cache has to hold only
 * the chunks that one window needs. This is loop blocking, applied to the loop over tiles. */
#ifndef HS_PLAN_WINDOWS_H
#define HS_PLAN_WINDOWS_H

#include "plan/chunk_count.h"

typedef struct {
    int axes;
    /* Along each axis of the lead, the windows cover `length` indices from `origin` on. */
    int64_t origin[HS_MAX_AXES], length[HS_MAX_AXES], extent[HS_MAX_AXES];
} hs_windows;

/* A storage that is read through a cache. The caller sets the first three members. */
typedef struct {
    const hs_storage_layout *layout;
    const hs_use *uses;
    int32_t use_count;
    double window_bytes; /* the most that one window needs in the cache */
    double repeats;      /* how often a chunk is decoded, at worst, because windows overlap */
} hs_cached_input;

typedef struct {
    double budget;       /* for all caches together */
    double target_bytes; /* a window should hold this much, to repay the cost of starting it */
    double overhead;     /* what a cache takes for each chunk beside its records */
    bool may_cut;        /* otherwise there is one window */
    bool keeps_small;    /* windows stop at the target, however much they overlap */
} hs_window_options;

/* Chooses windows that overlap little, as far as the budget allows, and fills in what they mean for
 * each cached input. `leads` are the uses of the lead. Even the smallest may exceed the budget. */
bool hs_choose_windows(const hs_use *leads, int32_t lead_count, hs_cached_input *inputs,
                       int32_t input_count, const hs_window_options *options, hs_windows *windows);

int64_t hs_window_count(const hs_windows *windows);
/* The box of a scan in which its tiles of one window start. Returns false if it is empty. */
bool hs_window_box(const hs_windows *windows, int64_t number, const hs_fetch *lead,
                   const hs_shape *shape, hs_box *box);

#endif
