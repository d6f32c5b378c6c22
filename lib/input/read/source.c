/* The functions that open and close each kind of pooled resource, and the limits of the pools. */
#include "input/read/source.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/system.h"
#include "input/codec/codecs.h"
#include "input/hdf5/chunk_index/index.h"

#define LEAST_PIECE_BYTES (4 * HS_MIB)
#define MAP_BYTES (16 * HS_MIB)
#define HANDLE_BYTES (2 * HS_MIB) /* what HDF5 keeps for an open file, roughly */
#define ALL_HANDLES_BYTES (48 * HS_MIB)
#define SPILL_BYTES (16 * HS_GIB)
enum { MAX_DESCRIPTORS = 1024 };

static void close_file(void *owner)
{
    hs_file *file = owner;
    hs_mmap_close(file->mapping);
    file->mapping = NULL;
    close(file->descriptor);
}

static void close_map(void *owner)
{
    hs_data_source *source = owner;
    free(source->map.chunks);
    free(source->spills);
}

static void close_handle(void *owner)
{
    hs_data_source *source = owner;
    hs_hdf5_close_dataset(source->dataset, &source->handle);
}

static void close_spill(void *owner)
{
    const hs_spilled_chunk *spill = owner;
    hs_scratch_free(spill->source->sources, spill->address, spill->entry.cost);
}

void hs_sources_start(hs_sources *sources, const hs_input_options *options)
{
    *sources = (hs_sources){.options = options,
                            .scratch = -1,
                            .files_mutex = PTHREAD_MUTEX_INITIALIZER,
                            .scratch_mutex = PTHREAD_MUTEX_INITIALIZER};
    hs_stamps_start(&sources->stamps);
    /* MPI, CUDA, HDF5 and the host application need descriptors too. */
    struct rlimit limit = {.rlim_cur = 256};
    getrlimit(RLIMIT_NOFILE, &limit);
    int64_t descriptors = hs_min((int64_t)(limit.rlim_cur / 4), MAX_DESCRIPTORS);
    /* pieces.c says how these are closed. */
    hs_pool_start(&sources->pieces, NULL,
                  hs_environment_number("H5SIFT_PIECE_BYTES",
                                        hs_max(options->chunk_bytes / 4, LEAST_PIECE_BYTES)),
                  0);
    hs_pool_start(&sources->descriptors, close_file, descriptors, 0);
    hs_pool_start(&sources->maps, close_map, MAP_BYTES, 16);
    hs_pool_start(&sources->handles, close_handle, ALL_HANDLES_BYTES, 4);
    hs_pool_start(&sources->spills, close_spill, SPILL_BYTES, 4);
}

void hs_sources_end(hs_sources *sources)
{
    hs_pool_end(&sources->spills);
    hs_pool_end(&sources->pieces);
    hs_pool_end(&sources->handles);
    hs_pool_end(&sources->maps);
    hs_pool_end(&sources->descriptors);
    if (sources->scratch >= 0)
        close(sources->scratch);
    pthread_mutex_destroy(&sources->scratch_mutex);
    pthread_mutex_destroy(&sources->files_mutex);
    hs_stamps_end(&sources->stamps);
    hs_arena_free(&sources->arena);
}

static hs_file *file_of(hs_sources *sources, const hs_dataset *dataset)
{
    hs_file *file = hs_text_map_get(&sources->files, dataset->file);
    if (file)
        return file;
    file = HS_NEW(&sources->arena, hs_file, 1);
    if (!file || !hs_text_map_put(&sources->files, &sources->arena, dataset->file, file))
        return NULL;
    file->entry.owner = file;
    file->name = dataset->file;
    file->bytes = dataset->file_bytes;
    return file;
}

bool hs_give_source(hs_sources *sources, hs_arena *arena, hs_dataset *dataset, hs_file *file)
{
    hs_data_source *source = HS_NEW(arena, hs_data_source, 1);
    if (!source)
        return false;
    source->sources = sources;
    source->dataset = dataset;
    source->file = file;
    source->identity = source->map_entry.owner = source->handle_entry.owner = source;
    dataset->source = source;
    return true;
}

bool hs_sources_add(hs_sources *sources, hs_dataset *dataset)
{
    if (dataset->source)
        return true;
    hs_file *file = NULL;
    if (dataset->file_bytes > 0 && !(file = file_of(sources, dataset)))
        return false;
    for (int32_t k = 0; k < dataset->mapping_count; k++)
        if (!hs_sources_add(sources, dataset->mappings[k].source))
            return false;
    return hs_give_source(sources, &sources->arena, dataset, file);
}

bool hs_is_spilled(const hs_sources *sources, const hs_dataset *dataset)
{
    int64_t most = sources->options->chunk_bytes;
    bool spilled = dataset->layout_class == HS_CHUNKED && dataset->filter_count > 0 && most > 0 &&
                   hs_chunk_bytes(dataset) > most;
    for (int32_t k = 0; spilled && k < dataset->filter_count; k++) {
        const hs_filter *filter = &dataset->filters[k];
        spilled = filter->id == HS_DEFLATE || filter->id == HS_FLETCHER32 ||
                  filter->id == HS_ZSTD ||
                  (filter->id == HS_SHUFFLE && filter->values[0] <= HS_MIB);
    }
    return spilled;
}

static bool open_file(hs_pool_entry *entry, void *context)
{
    hs_sources *sources = context;
    hs_file *file = entry->owner;
    entry->cost = 1;
    file->descriptor = open(file->name, O_RDONLY | O_CLOEXEC);
    if (file->descriptor < 0)
        return hs_fail_errno(errno, "cannot open %s", file->name);
    /* Another rank may have read the metadata, and then this rank has no earlier stamp. The size in
     * the metadata still reveals most changes since. */
    struct stat status;
    bool ok = fstat(file->descriptor, &status) == 0
                  ? hs_stamp_status(&sources->stamps, file->name, &status)
                  : hs_fail_errno(errno, "cannot examine %s", file->name);
    if (ok && status.st_size != file->bytes)
        ok = hs_fail("%s %s while it was being read", file->name,
                     status.st_size < file->bytes ? "was truncated" : "changed");
    if (!ok)
        close_file(file);
    else if (sources->options->map)
        file->mapping = hs_mmap_open(file->descriptor, file->bytes);
    return ok;
}

bool hs_hold_file(hs_data_source *source)
{
    return hs_pool_hold(&source->sources->descriptors, &source->file->entry, open_file,
                        source->sources);
}

static bool open_map(hs_pool_entry *entry, void *unused)
{
    (void)unused;
    hs_data_source *source = entry->owner;
    hs_index_outcome outcome =
        hs_read_index(source->dataset, source->file->descriptor, &source->map);
    if (outcome == HS_INDEX_FAILED)
        return false;
    source->has_map = outcome == HS_INDEX_READ;
    entry->cost = source->map.count * (int64_t)sizeof(hs_chunk);
    if (!hs_is_spilled(source->sources, source->dataset))
        return true;
    source->spills = hs_allocate(source->map.count, sizeof(hs_spilled_chunk));
    if (!source->spills) {
        close_map(source);
        return false;
    }
    for (int64_t k = 0; k < source->map.count; k++) {
        source->spills[k].entry.owner = &source->spills[k];
        source->spills[k].source = source;
    }
    /* The pool of spilled chunks points into this map, so it must never be evicted. It is short,
     * since its chunks are huge. */
    atomic_fetch_add(&entry->state, 2);
    return true;
}

bool hs_hold_map(hs_data_source *source)
{
    return hs_pool_hold(&source->sources->maps, &source->map_entry, open_map, NULL);
}

static bool check_own_index(hs_data_source *source)
{
    if (!hs_hold_file(source))
        return false;
    bool ok = !source->dataset->chunk || hs_hold_map(source);
    if (ok && source->dataset->chunk)
        hs_pool_release(&source->map_entry);
    hs_pool_release(&source->file->entry);
    return ok;
}

bool hs_check_indexes(hs_data_source *source)
{
    const hs_dataset *dataset = source->dataset;
    if (source->checked)
        return true;
    if (source->file && !dataset->open_for_writing && !check_own_index(source))
        return false;
    for (int32_t k = 0; k < dataset->mapping_count; k++)
        if (!hs_check_indexes(dataset->mappings[k].source->source))
            return false;
    source->checked = true;
    return true;
}

static bool open_handle(hs_pool_entry *entry, void *unused)
{
    (void)unused;
    hs_data_source *source = entry->owner;
    if (!hs_check_indexes(source))
        return false;
    entry->cost = HANDLE_BYTES + hs_hdf5_cache_bytes(source->dataset);
    return hs_hdf5_open_dataset(source->dataset, &source->handle);
}

bool hs_hold_handle(hs_data_source *source)
{
    return hs_pool_hold(&source->sources->handles, &source->handle_entry, open_handle, NULL);
}

static bool open_scratch(hs_sources *sources)
{
    sources->scratch = hs_scratch_file(sources->options->scratch ? sources->options->scratch : ".");
    struct statvfs disk;
    if (sources->scratch < 0 || fstatvfs(sources->scratch, &disk) != 0)
        return sources->scratch >= 0;
    /* Take at most a quarter of the free space, since results spill to the same disk. */
    pthread_mutex_lock(&sources->spills.mutex);
    sources->spills.limit = hs_min(SPILL_BYTES, (int64_t)(disk.f_bavail * disk.f_frsize / 4));
    pthread_mutex_unlock(&sources->spills.mutex);
    return true;
}

bool hs_scratch_allocate(hs_sources *sources, int64_t bytes, int64_t *address)
{
    pthread_mutex_lock(&sources->scratch_mutex);
    bool ok = sources->scratch >= 0 || open_scratch(sources);
    *address = sources->scratch_end;
    sources->scratch_end += hs_ceil_div(bytes, 4 * HS_KIB) * 4 * HS_KIB;
    pthread_mutex_unlock(&sources->scratch_mutex);
    return ok;
}

void hs_scratch_free(const hs_sources *sources, int64_t address, int64_t bytes)
{
    (void)fallocate(sources->scratch, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, address, bytes);
}
