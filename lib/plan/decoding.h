/* Chooses how a group of scans gets the chunks of each encoded storage that it reads, by counting
 * the bytes that each way would decode. See hs_decoding_way for the ways. */
#ifndef HS_PLAN_DECODING_H
#define HS_PLAN_DECODING_H

#include "plan/windows.h"

/* One encoded storage, and all of the group's fetches from it. */
typedef struct {
    const hs_storage_layout *layout;
    HS_LIST(hs_use) uses;
    hs_decoding_way way;
    int64_t cache_bytes;
    /* Decoded bytes: if each chunk is decoded once, once on each rank, once for each fetch or once
     * for each tile; and at worst in the way that is chosen. */
    double once, by_rank, by_fetch, by_tile, worst;
    bool by_blocks; /* it is read directly, by scans that decode only the blocks that they need */
} hs_encoded_input;

typedef struct {
    HS_LIST(hs_encoded_input) inputs;
    HS_LIST(hs_use) leads; /* one for each scan */
    hs_windows windows;
} hs_decoding_plan;

typedef struct {
    hs_window_options windows; /* its budget is also for staged copies in memory */
    double scratch_bytes;      /* the disk space that all ranks' staged copies may take */
    double scanned_bytes;      /* the input of all the scans, encoded or not */
    int ranks;
    bool is_forced; /* tests want `forced` wherever it is possible */
    hs_decoding_way forced;
} hs_decoding_options;

/* Sets the way of each input, the windows, and each fetch's forecast. If it sets *stages_more, it
 * has only marked more inputs as staged: the caller must then tile the scans again with those as
 * plain data, and call it again. */
bool hs_choose_decoding(hs_decoding_plan *plan, const hs_decoding_options *options,
                        bool *stages_more);

#endif
