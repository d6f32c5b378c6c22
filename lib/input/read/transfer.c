/* Executes strided copies, with data sieving for files, and notices when reads have to wait for the
 * disk. */
#include "input/read/transfer.h"

#include <fcntl.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/system.h"
#include "input/model/byte_order.h"
#include "input/read/reader_state.h"

/* A run of at least this length is read straight into place, without sieving. */
#define LONG_RUN_BYTES (16 * HS_KIB)
/* Mapped pages count as resident, so one transfer may touch only this much of a mapping. */
#define MAX_MAPPED_SPAN (16 * HS_MIB)
/* Linux limits each POSIX_FADV_WILLNEED to its read-ahead window, so longer ranges are split. */
#define ADVICE_BYTES (128 * HS_KIB)
/* After a slow read, prefetching stays on until this many reads in a row have been fast. */
enum { PREFETCH_READS = 256 };

void hs_transfer_simplify(hs_transfer *t)
{
    int kept = 0;
    for (int axis = 0; axis < t->axes; axis++) {
        int64_t count = t->count[axis];
        if (count == 1)
            continue;
        bool joins = kept > 0 && t->to[kept - 1] == count * t->to[axis] &&
                     t->from[kept - 1] == count * t->from[axis];
        kept -= joins;
        t->count[kept] = joins ? t->count[kept] * count : count;
        t->to[kept] = t->to[axis];
        t->from[kept++] = t->from[axis];
    }
    if (kept > 0 && t->to[kept - 1] == t->size && t->from[kept - 1] == t->size)
        t->size *= t->count[--kept];
    t->axes = kept;
}

HS_INLINE void copy_runs(char *to, int64_t to_stride, const char *from, int64_t from_stride,
                         int64_t count, size_t size)
{
    for (int64_t i = 0; i < count; i++)
        memcpy(to + i * to_stride, from + i * from_stride, size);
}

/* Fills `bytes` with copies of one record. It doubles the filled part with each memcpy, up to a
 * length that stays in the L1 cache. */
static void repeat(char *to, const char *record, int64_t size, int64_t bytes)
{
    memcpy(to, record, (size_t)size);
    for (int64_t done = size, step = size; done < bytes; done += step) {
        step = done <= 8 * HS_KIB ? done : step;
        memcpy(to + done, to, (size_t)hs_min(step, bytes - done));
    }
}

/* Copies `count` steps along `axis`, with all of the axes inside it. The common sizes are spelled
 * out so that each memcpy compiles to a single move. */
static void copy_along(const hs_transfer *t, int axis, int64_t count, char *to, const char *from,
                       int swap)
{
    int64_t to_stride = t->to[axis];
    int64_t from_stride = t->from[axis];
    if (axis < t->axes - 1)
        for (int64_t i = 0; i < count; i++)
            copy_along(t, axis + 1, t->count[axis + 1], to + i * to_stride, from + i * from_stride,
                       swap);
    else if (swap)
        hs_copy_swapped(to, from, (hs_runs){count, t->size, to_stride, from_stride}, swap);
    else if (from_stride == 0 && to_stride == t->size)
        repeat(to, from, t->size, count * t->size);
    else if (t->size == 1)
        copy_runs(to, to_stride, from, from_stride, count, 1);
    else if (t->size == 2)
        copy_runs(to, to_stride, from, from_stride, count, 2);
    else if (t->size == 4)
        copy_runs(to, to_stride, from, from_stride, count, 4);
    else if (t->size == 8)
        copy_runs(to, to_stride, from, from_stride, count, 8);
    else
        copy_runs(to, to_stride, from, from_stride, count, (size_t)t->size);
}

void hs_transfer_copy(const hs_transfer *transfer, char *to, const char *from)
{
    if (transfer->axes == 0)
        memcpy(to, from, (size_t)transfer->size);
    else
        copy_along(transfer, 0, transfer->count[0], to, from, 0);
}

void hs_transfer_copy_steps(const hs_transfer *transfer, int axis, int64_t count, char *to,
                            const char *from)
{
    copy_along(transfer, axis, count, to, from, 0);
}

void hs_set_packed_strides(hs_destination *destination, const hs_slab *slab, int64_t record_size)
{
    for (int axis = slab->axes - 1; axis >= 0; axis--) {
        destination->strides[axis] = record_size;
        record_size *= slab->count[axis];
    }
}

hs_transfer hs_plan_scatter(const hs_slab *slab, int64_t record_size,
                            const hs_destination *destination)
{
    hs_destination packed;
    hs_transfer spread = {.axes = slab->axes, .size = record_size};
    hs_set_packed_strides(&packed, slab, record_size);
    for (int axis = 0; axis < slab->axes; axis++) {
        spread.count[axis] = slab->count[axis];
        spread.to[axis] = destination->strides[axis];
        spread.from[axis] = packed.strides[axis];
    }
    hs_transfer_simplify(&spread);
    return spread;
}

hs_transfer hs_plan_fill(const hs_slab *slab, int64_t record_size,
                         const hs_destination *destination)
{
    hs_transfer transfer = {.axes = slab->axes, .size = record_size};
    for (int axis = 0; axis < slab->axes; axis++) {
        transfer.count[axis] = slab->count[axis];
        transfer.to[axis] = destination->strides[axis];
    }
    hs_transfer_simplify(&transfer);
    return transfer;
}

void hs_fill_slab(const hs_dataset *dataset, const hs_slab *slab, const hs_destination *destination)
{
    hs_transfer transfer = hs_plan_fill(slab, dataset->record.size, destination);
    hs_transfer_copy(&transfer, destination->data, dataset->fill);
}

/* Whether the thread has blocked since the last call. Waiting for a disk is a voluntary context
 * switch, while being preempted on a busy node is not. */
static bool has_blocked(hs_reader *reader)
{
    struct rusage usage = {0};
    long before = reader->context_switches;
    getrusage(RUSAGE_THREAD, &usage);
    reader->context_switches = usage.ru_nvcsw;
    return reader->context_switches != before;
}

bool hs_read_range(hs_reader *reader, hs_descriptor file, void *to, int64_t bytes, int64_t address)
{
    if (reader->prefetching) {
        for (int64_t done = 0; done < bytes; done += ADVICE_BYTES)
            posix_fadvise(file.descriptor, address + done, hs_min(ADVICE_BYTES, bytes - done),
                          POSIX_FADV_WILLNEED);
        return true;
    }
    double start = hs_seconds();
    bool ok = hs_read_at(file.descriptor, file.name, to, bytes, address);
    double seconds = hs_seconds() - start;
    reader->totals.read_seconds += seconds;
    reader->totals.stored_bytes += bytes;
    /* The page cache delivers several GB/s with no latency, so a slower read probably missed it. */
    bool slow = seconds > 50e-6 + (double)bytes / 3e9 && has_blocked(reader);
    reader->prefetch_reads =
        slow ? PREFETCH_READS : reader->prefetch_reads - (reader->prefetch_reads > 0);
    return ok;
}

typedef struct {
    hs_reader *reader;
    const hs_transfer *transfer;
    hs_descriptor file;
    int swap;
    int sieved;   /* this axis and those inside it are read together with their gaps */
    int64_t span; /* the bytes of the file that one step along that axis covers */
} gather_state;

/* Reads as many steps of the sieved axis at a time as fit the buffer, and copies out the runs. */
static bool sieve(const gather_state *g, char *to, int64_t address)
{
    const hs_transfer *t = g->transfer;
    int axis = g->sieved;
    int64_t most = (HS_SIEVE_BYTES - g->span) / t->from[axis] + 1;
    char *buffer = (char *)hs_work_buffer_reserve(&g->reader->sieve, HS_SIEVE_BYTES);
    for (int64_t done = 0; buffer && done < t->count[axis]; done += most) {
        int64_t count = hs_min(most, t->count[axis] - done);
        if (!hs_read_range(g->reader, g->file, buffer, (count - 1) * t->from[axis] + g->span,
                           address + done * t->from[axis]))
            return false;
        if (!g->reader->prefetching)
            copy_along(t, axis, count, to + done * t->to[axis], buffer, g->swap);
    }
    return buffer != NULL;
}

static bool read_run(const gather_state *g, char *to, int64_t address)
{
    const hs_transfer *t = g->transfer;
    if (!hs_read_range(g->reader, g->file, to, t->size, address))
        return false;
    if (g->swap && !g->reader->prefetching)
        hs_swap_bytes(to, t->size / g->swap, g->swap, g->swap);
    return true;
}

static bool gather(const gather_state *g, int axis, char *to, int64_t address)
{
    const hs_transfer *t = g->transfer;
    if (axis == t->axes)
        return read_run(g, to, address);
    if (axis == g->sieved)
        return sieve(g, to, address);
    for (int64_t i = 0; i < t->count[axis]; i++)
        if (!gather(g, axis + 1, to + i * t->to[axis], address + i * t->from[axis]))
            return false;
    return true;
}

bool hs_transfer_read_swapped(hs_reader *reader, const hs_transfer *transfer, char *to,
                              hs_descriptor file, int64_t address, int swap)
{
    gather_state g = {reader, transfer, file, swap, transfer->axes, 0};
    /* From the innermost axis outwards, sieve as long as gaps are small and two steps fit the
     * buffer. */
    int64_t span = transfer->size;
    for (int axis = transfer->axes - 1; axis >= 0 && transfer->size < LONG_RUN_BYTES; axis--) {
        if (span > HS_SIEVE_BYTES / 2 || transfer->from[axis] - span > HS_GAP_BYTES)
            break;
        g.sieved = axis;
        g.span = span;
        span += (transfer->count[axis] - 1) * transfer->from[axis];
    }
    return gather(&g, 0, to, address);
}

bool hs_transfer_read(hs_reader *reader, const hs_transfer *transfer, char *to, hs_descriptor file,
                      int64_t address)
{
    return hs_transfer_read_swapped(reader, transfer, to, file, address, 0);
}

bool hs_gather_mapped(hs_reader *reader, const hs_file *file, const hs_transfer *transfer, char *to,
                      int64_t address, int swap, bool in_records)
{
    if (!file->mapping || reader->prefetching)
        return false;
    int64_t span = transfer->size;
    for (int axis = 0; axis < transfer->axes; axis++)
        span += (transfer->count[axis] - 1) * transfer->from[axis];
    int64_t bytes = hs_product(transfer->count, transfer->axes) * transfer->size;
    /* Page faults cost more than copying small gaps does. With huge pages they are so few that it
     * pays even to save the pass that swaps bytes. */
    bool is_sparse = in_records && span >= 2 * bytes && transfer->size < LONG_RUN_BYTES;
    bool pays = span <= MAX_MAPPED_SPAN &&
                (is_sparse || (swap && hs_mmap_has_huge_pages(file->mapping, address)));
    const char *mapped = pays ? hs_mmap_view(file->mapping, address, span) : NULL;
    if (!mapped)
        return false;
    double start = hs_seconds();
    if (transfer->axes > 0)
        copy_along(transfer, 0, transfer->count[0], to, mapped + address, swap);
    else
        hs_copy_swapped(to, mapped + address, (hs_runs){1, transfer->size, 0, 0}, swap);
    /* If the file has shrunk, reading it again gives the error. */
    if (!hs_mmap_is_intact(file->mapping))
        return false;
    reader->totals.read_seconds += hs_seconds() - start;
    reader->totals.stored_bytes += bytes;
    reader->prefetch_reads -= reader->prefetch_reads > 0;
    return true;
}

hs_slab hs_take_first_half(hs_slab *slab)
{
    int axis = 0;
    while (slab->count[axis] == 1)
        axis++;
    hs_slab half = *slab;
    half.count[axis] /= 2;
    slab->start[axis] += half.count[axis] * slab->step[axis];
    slab->count[axis] -= half.count[axis];
    return half;
}
