/* The resources through which a rank reads datasets: file descriptors, chunk maps, HDF5 handles and
 * scratch space.
 *
 * A job may have more inputs than a process can keep open. So each resource is opened by the first
 * thread that needs it, and belongs to a pool (pool.h) that closes it again when there are too
 * many. */
#ifndef HS_INPUT_READ_SOURCE_H
#define HS_INPUT_READ_SOURCE_H

#include "base/text_map.h"
#include "input/hdf5/chunk_index/map.h"
#include "input/hdf5/dataset_io.h"
#include "input/model/stamps.h"
#include "input/read/mapping/mmap.h"
#include "input/read/options.h"
#include "input/read/pool.h"

/* An input file, shared by all of the datasets in it. */
typedef struct {
    hs_pool_entry entry;
    const char *name;
    int64_t bytes;
    int descriptor;
    hs_mmap *mapping; /* NULL unless the file is memory-mapped */
} hs_file;

/* All of one rank's resources. */
typedef struct {
    const hs_input_options *options;
    hs_arena arena;
    hs_map files; /* those of the datasets that hs_sources_add was given */
    pthread_mutex_t files_mutex;
    hs_stamps stamps; /* of the files that this rank has examined or opened */
    int32_t storage_count;
    hs_pool pieces, descriptors, maps, handles, spills;
    pthread_mutex_t scratch_mutex;
    int scratch; /* the descriptor of the file that holds all spilled chunks, or -1 */
    int64_t scratch_end;
} hs_sources;

/* A chunk that is too large for memory, and is decoded into the scratch file at `address`. */
typedef struct {
    hs_pool_entry entry;
    struct hs_data_source *source;
    int64_t address;
} hs_spilled_chunk;

/* The resources for one dataset. */
typedef struct hs_data_source {
    hs_sources *sources;
    const hs_dataset *dataset;
    const void *identity; /* stays the same when the dataset is closed and restored */
    hs_file *file;
    hs_pool_entry map_entry, handle_entry;
    hs_chunk_map map;
    bool has_map;             /* false if only HDF5 can read its chunk index */
    atomic_bool checked;      /* hs_check_indexes has found no damage */
    hs_spilled_chunk *spills; /* one for each chunk of the map, or NULL unless hs_is_spilled */
    hs_hdf5_handle handle;
} hs_data_source;

/* Sets up the pools. The options must outlive them. */
void hs_sources_start(hs_sources *sources, const hs_input_options *options);
/* Closes everything. No reader may still be in use. */
void hs_sources_end(hs_sources *sources);
/* Sets the `source` of a dataset and of its virtual sources, without opening anything. It is not
 * thread-safe. */
bool hs_sources_add(hs_sources *sources, hs_dataset *dataset);
/* Sets the `source` of this dataset alone, in the given arena. `file` may be NULL. */
bool hs_give_source(hs_sources *sources, hs_arena *arena, hs_dataset *dataset, hs_file *file);

/* Whether the dataset's chunks are decoded into the scratch file. That is so if they exceed the
 * memory limit and each of their filters can be undone as a stream. */
bool hs_is_spilled(const hs_sources *sources, const hs_dataset *dataset);

/* These open the dataset's file, its chunk map or its HDF5 handle, and keep that open until
 * hs_pool_release of its pool entry. Hold the file before the map. */
bool hs_hold_file(hs_data_source *source);
bool hs_hold_map(hs_data_source *source);
bool hs_hold_handle(hs_data_source *source);

/* Fails if the chunk index of a dataset, or of one of its virtual sources, is damaged. Call it for
 * datasets that are read without our chunk map, since HDF5 overlooks most such damage. */
bool hs_check_indexes(hs_data_source *source);

/* Reserves a range of the scratch file, which is created on first use. */
bool hs_scratch_allocate(hs_sources *sources, int64_t bytes, int64_t *address);
/* Returns a range's disk space by punching a hole. Its addresses are not used again. */
void hs_scratch_free(const hs_sources *sources, int64_t address, int64_t bytes);

#endif
