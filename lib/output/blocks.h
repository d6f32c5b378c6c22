/* The members of an hs_store, which store.c and deliver.c share. */
#ifndef HS_OUTPUT_BLOCKS_H
#define HS_OUTPUT_BLOCKS_H

#include <pthread.h>
#include <stdatomic.h>

#include "data/result.h"
#include "output/spill_pool.h"
#include "output/store_types.h"

/* The rows of one call of hs_store_add. At `address` in the spill buffer lie its columns, one after
 * the other, and then its runs if it has more than one. */
typedef struct {
    int64_t first, last; /* the positions of its first and last run */
    int64_t address, rows, run_count;
} hs_stored_block;

struct hs_store {
    hs_store_options options;
    /* The bytes that one row has in the columns before each column. An extra last entry is the size
     * of a whole row. */
    int64_t *column_offsets;

    pthread_mutex_t mutex; /* guards `buffer`, `blocks` and `rows` */
    hs_spill_buffer buffer;
    hs_stored_block *blocks; /* sorted by position, after hs_store_place */
    int64_t block_count, block_capacity;
    int64_t rows;

    /* The number of this rank's rows in each band. hs_store_place replaces it with the index of the
     * first of them in the whole result. */
    _Atomic int64_t *bands;
    bool placed;
    int64_t total_rows;
};

static inline int64_t hs_band_of(const hs_store *store, int64_t position)
{
    return store->options.bands > 1 ? position / store->options.band_length : 0;
}

/* Returns the index in the whole result of this rank's first row in a band, once it is placed. */
static inline int64_t hs_band_start(const hs_store *store, int64_t band)
{
    const hs_store_options *options = &store->options;
    return options->complete ? band * options->band_length + options->start_in_band
                             : store->bands[band];
}

/* Returns the address of a block's column. Passing `column_count` gives the address of its runs. */
static inline int64_t hs_column_address(const hs_store *store, const hs_stored_block *block,
                                        int column)
{
    return block->address + block->rows * store->column_offsets[column];
}

#endif
