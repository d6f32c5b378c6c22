/* Opens the scratch file once for each node, and brings every rank's rows to it. */
#include "api/state/spilled.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/system.h"
#include "input/read/plain_file.h"
#include "output/deliver.h"

/* Rows travel between nodes in windows of this size. */
#define WINDOW_BYTES (4 * HS_MIB)

typedef struct {
    hs_store *store;
    int32_t column;
    int64_t address, bytes;
    int32_t size; /* of an element */
} spilled_column;

struct hs_spilled_results {
    hs_sources sources;
    hs_file file; /* its descriptor is -1 until the first write */
    bool apart;
    bool owns_file;    /* this rank has created it */
    bool is_only_file; /* all ranks have this same file open */
    int64_t bytes;
    HS_LIST(spilled_column) unwritten;
};

hs_spilled_results *hs_spilled_create(const hs_input_options *options, bool apart)
{
    hs_spilled_results *spilled = hs_allocate(1, sizeof *spilled);
    if (!spilled)
        return NULL;
    hs_sources_start(&spilled->sources, options);
    spilled->apart = apart;
    spilled->file = hs_plain_file(-1, hs_arena_format(&spilled->sources.arena,
                                                      "the scratch file in %s (see --scratch)",
                                                      options->scratch));
    if (spilled->file.name)
        return spilled;
    hs_spilled_destroy(spilled);
    return NULL;
}

void hs_spilled_destroy(hs_spilled_results *spilled)
{
    if (!spilled)
        return;
    if (spilled->file.descriptor >= 0)
        close(spilled->file.descriptor);
    hs_sources_end(&spilled->sources);
    free(spilled);
}

hs_storage *hs_spilled_add(hs_spilled_results *spilled, hs_store *store, int32_t column,
                           const hs_array *array)
{
    spilled_column added = {store, column, spilled->bytes,
                            hs_product(array->shape.extent, array->shape.axes) * array->size,
                            array->size};
    if (store && !HS_APPEND(&spilled->sources.arena, &spilled->unwritten, added))
        return NULL;
    spilled->bytes += store ? added.bytes : 0;
    return hs_plain_storage(&spilled->sources, &spilled->file, added.address, array);
}

int64_t hs_spilled_bytes(const hs_spilled_results *spilled)
{
    return spilled && spilled->owns_file ? spilled->bytes : 0;
}

/* ---- Opening ---- */

/* How another process of the node finds a file that has no name. */
typedef struct {
    int64_t process, descriptor;
    uint64_t device, inode;
} file_identity;

static bool create_file(hs_spilled_results *spilled)
{
    spilled->file.descriptor = hs_scratch_file(spilled->sources.options->scratch);
    return spilled->owns_file = spilled->file.descriptor >= 0;
}

/* Returns -1 if that process is out of reach, as it is in another container. */
static int open_file_of(const file_identity *owner)
{
    char path[64];
    struct stat status;
    (void)snprintf(path, sizeof path, "/proc/%lld/fd/%lld", (long long)owner->process,
                   (long long)owner->descriptor);
    bool same =
        stat(path, &status) == 0 && status.st_dev == owner->device && status.st_ino == owner->inode;
    return same ? open(path, O_RDWR | O_CLOEXEC) : -1;
}

/* The first rank of each node creates the file. Another that cannot open it makes its own. */
static bool open_file(hs_spilled_results *spilled, hs_comm *comm)
{
    const hs_rank_info *info = hs_comm_info(comm);
    bool creates = spilled->apart || info->node_rank == 0;
    if (!hs_comm_agree(comm, !creates || create_file(spilled)))
        return false;
    struct stat status;
    file_identity own = {0};
    if (creates && fstat(spilled->file.descriptor, &status) == 0)
        own = (file_identity){getpid(), spilled->file.descriptor, status.st_dev, status.st_ino};
    int64_t bytes = 0;
    file_identity *all = hs_comm_concatenate(comm, &own, sizeof own, &bytes);
    if (!all)
        return false;
    if (!creates)
        spilled->file.descriptor = open_file_of(&all[info->node_leader]);
    free(all);
    bool ok = spilled->file.descriptor >= 0 || create_file(spilled);
    int64_t files = spilled->owns_file;
    hs_comm_sum(comm, &files, 1);
    spilled->is_only_file = files == 1;
    return hs_comm_agree(comm, ok);
}

/* ---- Writing ---- */

/* One column on its way to the file. */
typedef struct {
    const hs_spilled_results *spilled;
    const spilled_column *column;
    const hs_rank *rank;
    char *window; /* holds this rank's bytes from `start` on, among zeros */
    int64_t start;
    bool ok;
    bool stopped; /* the ranks have agreed that one has failed */
} transfer;

static bool write_bytes(void *context, int64_t offset, const void *data, int64_t bytes)
{
    const transfer *state = context;
    const hs_file *file = &state->spilled->file;
    return hs_check_not_cancelled(state->rank) &&
           hs_write_at(file->descriptor, file->name, data, bytes, state->column->address + offset);
}

/* A rank that has failed comes here once more, so that all stop at the same window. */
static void exchange_window(transfer *state)
{
    hs_comm *comm = state->rank->comm;
    state->ok = hs_comm_agree(comm, state->ok && hs_check_not_cancelled(state->rank));
    state->stopped = !state->ok;
    if (state->stopped)
        return;
    int64_t bytes = hs_min(state->column->bytes - state->start, WINDOW_BYTES);
    hs_comm_bitwise_or(comm, state->window, bytes);
    if (state->spilled->owns_file)
        state->ok = write_bytes(state, state->start, state->window, bytes);
    memset(state->window, 0, (size_t)bytes);
    state->start += WINDOW_BYTES;
}

static bool add_to_windows(void *context, int64_t offset, const void *data, int64_t bytes)
{
    transfer *state = context;
    for (int64_t done = 0, length = 0; done < bytes; done += length) {
        while (state->ok && offset + done >= state->start + WINDOW_BYTES)
            exchange_window(state);
        if (!state->ok)
            return false;
        int64_t at = offset + done - state->start;
        length = hs_min(bytes - done, WINDOW_BYTES - at);
        memcpy(state->window + at, (const char *)data + done, (size_t)length);
    }
    return state->ok;
}

/* Where all ranks have one file, each writes its own rows, and nothing is sent. */
static bool write_column(transfer *state)
{
    const spilled_column *column = state->column;
    /* A list of quantiles has a column for each, and so more elements than rows. */
    int64_t rows = hs_store_place(column->store, state->rank->comm);
    int32_t width = rows ? (int32_t)(column->bytes / rows / hs_max(column->size, 1)) : 1;
    if (state->spilled->is_only_file)
        return hs_store_deliver(column->store, column->column, width, write_bytes, state);
    state->ok = hs_store_deliver(column->store, column->column, width, add_to_windows, state);
    while (!state->stopped && state->start < column->bytes)
        exchange_window(state);
    return state->ok;
}

bool hs_spilled_write(hs_spilled_results *spilled, const hs_rank *rank)
{
    hs_comm *comm = rank->comm;
    if (!spilled || spilled->unwritten.count == 0)
        return true;
    if (spilled->file.descriptor < 0 && !open_file(spilled, comm))
        return false;
    char *window = hs_buffer_allocate(spilled->is_only_file ? 1 : WINDOW_BYTES);
    bool ok = hs_comm_agree(comm, window && hs_inject_fault("spill", hs_comm_info(comm)->rank));
    for (int32_t k = 0; ok && window && k < spilled->unwritten.count; k++) {
        transfer state = {spilled, &spilled->unwritten.items[k], rank, window, .ok = true};
        ok = hs_comm_agree(comm, write_column(&state));
    }
    spilled->unwritten.count = 0;
    hs_buffer_release(window);
    return ok;
}
