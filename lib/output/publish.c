/* Writes the output in three steps, once any compression is done. Rank 0 writes the metadata into a
 * temporary file, the draft. Each rank then writes its own elements into that file and syncs them.
 * Once all have succeeded, rank 0 renames it.
 *
 * Ranks use pwrite and not MPI-IO, because MPI-IO hides errno, and in Open MPI 4.1 it reports
 * success on a full disk and can overwrite a neighbour's bytes. */
#include "output/publish.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/system.h"
#include "output/compress/compress.h"
#include "output/deliver.h"
#include "output/draft.h"
#include "output/layout.h"

/* Long writes are cut at multiples of this size, so that the kernel can use its largest pages. At
 * each such boundary the rank starts write-back, and checks whether it should stop. */
#define WRITE_BACK_BYTES (4 * HS_MIB)

/* What rank 0 broadcasts, so that the other ranks know where to write. */
typedef struct {
    char path[PATH_MAX];       /* of the draft */
    hs_placement placements[]; /* one for each result */
} file_map;

typedef struct {
    hs_comm *comm;
    const hs_output_target *destination;
    const file_map *map;
    int64_t *addresses;            /* of the chunks of all results */
    const hs_placement *placement; /* of the current result */
    int descriptor;                /* -1 until this rank has something to write */
    int64_t written;
    int64_t dirty_start; /* the lowest offset whose write-back has not been started */
    bool another_failed;
} writer;

/* ---- A rank's bytes ---- */

/* Opens the draft write-only, and on several nodes drops its cached pages. An NFS client that has a
 * whole page cached sends all of it, which would overwrite the bytes that another node has put
 * there. */
static bool open_draft(writer *out)
{
    const hs_rank_info *info = hs_comm_info(out->comm);
    out->descriptor = open(out->map->path, O_WRONLY | O_CLOEXEC);
    if (out->descriptor < 0)
        return hs_fail_errno(errno, "rank %d cannot write %s, whose folder all ranks must share",
                             info->rank, out->destination->path);
    if (info->node_ranks < info->ranks)
        (void)posix_fadvise(out->descriptor, 0, 0, POSIX_FADV_DONTNEED);
    return true;
}

/* Starts write-back, so that the disk works while the rank goes on and little is left for the final
 * sync. Returns false if this rank should stop. */
static bool start_write_back(writer *out, int64_t end)
{
    (void)sync_file_range(out->descriptor, out->dirty_start, end - out->dirty_start,
                          SYNC_FILE_RANGE_WRITE);
    out->dirty_start = end;
    out->another_failed = !hs_comm_poll(out->comm);
    return !out->another_failed && hs_may_go_on_writing(out->destination);
}

static bool write_at(writer *out, int64_t address, const void *data, int64_t bytes)
{
    if (out->descriptor < 0 && !open_draft(out))
        return false;
    for (int64_t done = 0, length = 0; done < bytes; done += length) {
        int64_t at = address + done;
        length = hs_min(bytes - done, WRITE_BACK_BYTES - at % WRITE_BACK_BYTES);
        if (!hs_write_at(out->descriptor, out->destination->path, (const char *)data + done, length,
                         at))
            return false;
        out->dirty_start = out->written ? hs_min(out->dirty_start, at) : at;
        out->written += length;
        int64_t boundary = (at + length) / WRITE_BACK_BYTES * WRITE_BACK_BYTES;
        if (boundary > out->dirty_start && !start_write_back(out, boundary))
            return false;
    }
    return true;
}

/* Writes bytes of the current result, which start at `offset` in its C order, to their chunks. */
static bool write_bytes(void *context, int64_t offset, const void *data, int64_t bytes)
{
    writer *out = context;
    const int64_t *addresses = out->addresses + out->placement->first_address;
    for (int64_t done = 0, length = 0; done < bytes; done += length) {
        hs_chunk_position at = hs_find_in_chunks(&out->placement->chunking, offset + done);
        length = hs_min(bytes - done, at.bytes);
        if (!write_at(out, addresses[at.chunk] + at.offset, (const char *)data + done, length))
            return false;
    }
    return true;
}

/* Writes the chunks that this rank has compressed. */
static bool write_compressed(writer *out, const hs_compressed *compressed)
{
    const int64_t *addresses = out->addresses + out->placement->first_address;
    char *copy = hs_buffer_allocate(hs_largest_stored_chunk(compressed));
    bool ok = copy != NULL;
    for (int64_t k = 0; ok && k < compressed->chunking.count; k++) {
        int64_t bytes = compressed->stored_bytes[k];
        if (compressed->addresses[k] != HS_NONE)
            ok = hs_spill_buffer_read(compressed->streams, compressed->addresses[k], copy, bytes) &&
                 write_at(out, addresses[k], copy, bytes);
    }
    hs_buffer_release(copy);
    return ok;
}

static bool write_result(writer *out, const hs_contents *contents, int32_t index)
{
    out->placement = &out->map->placements[index];
    if (out->placement->chunking.count == 0)
        return true;
    if (hs_is_compressed(&contents->compressed[index]))
        return write_compressed(out, &contents->compressed[index]);
    return hs_deliver_result(contents->results[index], hs_comm_info(out->comm)->rank, write_bytes,
                             out);
}

/* Syncs this rank's writes, and on rank 0 the metadata too. NFS and Lustre may report a failed
 * write only at this point. */
static bool sync_draft(writer *out, const hs_draft *draft)
{
    int rank = hs_comm_info(out->comm)->rank;
    if (rank == 0 && out->written >= WRITE_BACK_BYTES)
        hs_draft_evict_target(draft);
    int descriptor = out->descriptor >= 0 ? out->descriptor : draft->descriptor;
    if (descriptor >= 0 && fdatasync(descriptor) != 0 && errno != EINVAL)
        return hs_fail_errno(errno, "cannot write %s", out->destination->path);
    return hs_inject_fault("sync", rank);
}

/* ---- The steps, each of which ends with all ranks agreeing ---- */

static bool compress(hs_comm *comm, const hs_output_target *destination,
                     const hs_contents *contents, hs_spill_buffer *streams,
                     hs_compressed *compressed)
{
    if (!hs_comm_agree(comm, compressed != NULL) || !compressed)
        return false;
    for (int32_t k = 0; destination->compress && k < contents->count; k++)
        if (!hs_compress_result(comm, destination, contents->results[k], streams, &compressed[k]))
            return false;
    return true;
}

static bool lay_out(hs_comm *comm, const hs_output_target *destination, const hs_contents *contents,
                    hs_draft *draft, file_map *map, int64_t **addresses)
{
    int rank = hs_comm_info(comm)->rank;
    bool ok = map && hs_may_go_on_writing(destination);
    hs_file_plan plan = {0};
    if (ok && rank == 0) {
        plan.placements = map->placements;
        ok = hs_draft_create(draft, destination) &&
             hs_lay_out(draft->descriptor, draft->name, contents, &plan) &&
             hs_draft_reserve(draft, plan.bytes);
        memcpy(map->path, draft->path, sizeof map->path);
    }
    if (hs_comm_agree(comm, ok && hs_inject_fault("layout", rank)) && map) {
        hs_comm_broadcast(comm, map,
                          (int64_t)(sizeof *map + contents->count * sizeof *map->placements));
        /* Only rank 0 has any addresses, so concatenating them is a broadcast. */
        int64_t bytes = plan.address_count * (int64_t)sizeof *plan.addresses;
        *addresses = hs_comm_concatenate(comm, plan.addresses, bytes, &bytes);
    }
    free(plan.addresses);
    return *addresses != NULL;
}

static bool fill(writer *out, const hs_contents *contents, const hs_draft *draft)
{
    hs_comm_watch(out->comm);
    bool ok = true;
    for (int32_t k = 0; ok && k < contents->count; k++)
        ok = write_result(out, contents, k);
    ok = ok && hs_inject_fault("write", hs_comm_info(out->comm)->rank) && sync_draft(out, draft);
    if (out->descriptor >= 0 && close(out->descriptor) != 0 && ok)
        ok = hs_fail_errno(errno, "cannot write %s", out->destination->path);
    ok = ok && hs_may_go_on_writing(out->destination);
    return hs_comm_conclude(out->comm, ok || out->another_failed);
}

/* The rename cannot be undone, so the ranks first agree that none has failed. */
static bool rename_draft(hs_comm *comm, hs_draft *draft)
{
    int rank = hs_comm_info(comm)->rank;
    return hs_comm_agree(comm, hs_inject_fault("rename", rank)) &&
           hs_comm_agree(comm, rank != 0 || hs_draft_rename(draft));
}

bool hs_publish(hs_comm *comm, const hs_output_target *destination, const hs_result *const *results,
                int32_t count, int64_t *bytes)
{
    hs_spill_buffer streams = {.pool = destination->compression.spill_pool};
    hs_compressed *compressed = hs_allocate(count, sizeof *compressed);
    hs_contents contents = {.results = results,
                            .compressed = compressed,
                            .count = count,
                            .history = destination->history,
                            .warnings = destination->warnings,
                            .warning_count = destination->warning_count,
                            .conventions = destination->conventions};
    hs_draft draft = {.descriptor = -1};
    file_map *map = hs_allocate(1, sizeof *map + count * sizeof *map->placements);
    writer out = {.comm = comm, .destination = destination, .map = map, .descriptor = -1};
    bool ok = compress(comm, destination, &contents, &streams, compressed) &&
              lay_out(comm, destination, &contents, &draft, map, &out.addresses) &&
              fill(&out, &contents, &draft) && rename_draft(comm, &draft);
    hs_draft_discard(&draft);
    for (int32_t k = 0; compressed && k < count; k++)
        hs_compressed_free(&compressed[k]);
    free(compressed);
    if (destination->compress)
        hs_spill_buffer_release(&streams);
    free(out.addresses);
    free(map);
    *bytes = out.written;
    /* A launcher kills all ranks as soon as one exits with a failure, so all wait here until rank 0
     * has removed the draft. */
    if (!ok)
        hs_comm_agree(comm, true);
    return ok;
}

bool hs_destination_check(hs_comm *comm, const hs_output_target *destination, double bytes)
{
    bool ok = true;
    if (hs_comm_info(comm)->rank == 0) {
        hs_remove_dead_drafts(destination);
        hs_draft draft;
        ok = hs_draft_create(&draft, destination) && hs_draft_check_space(&draft, bytes);
        hs_draft_discard(&draft);
    }
    return hs_comm_agree(comm, ok);
}
