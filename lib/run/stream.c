/* The queue of a rank's tiles, and the threads that empty it.
 *
 * Threads claim tiles from an atomic counter, and each reads and evaluates its own. Under `auto`
 * all start on the CPU, and some switch to feeding the GPU once it is ready. The calling thread
 * is thread 0. It works too, and between its tiles it supervises: it polls for other ranks'
 * failures, reports progress, and samples the cores' speed. */
#include "run/stream.h"

#include <time.h>

#include "base/clock.h"
#include "plan/box.h"
#include "run/gpu/path.h"
#include "run/gpu/policy.h"
#include "run/gpu/switchover.h"
#include "run/skip/parts.h"
#include "run/worker.h"

#define SUPERVISE_SECONDS 0.005
#define SAMPLE_SECONDS 0.015
#define PROGRESS_SECONDS 0.1
#define READ_AHEAD_BYTES (64 * HS_MIB)

typedef struct {
    hs_execution *execution;
    hs_share share;
    int threads; /* All that work on this scan. */
    hs_switchover switchover;
    _Atomic int64_t next_position;
    atomic_bool stop;

    pthread_mutex_t mutex; /* Guards the next four fields. */
    hs_error error;
    int64_t elements_done, loaded_bytes;
    hs_timings recent;

    /* Only the calling thread uses these. */
    double supervised, sampled;
    int64_t bytes_before, bytes_sampled;
} stream;

static void record_failure(stream *s)
{
    pthread_mutex_lock(&s->mutex);
    if (s->error.status == HS_OK)
        s->error = *hs_last_error();
    pthread_mutex_unlock(&s->mutex);
    s->stop = true;
}

/* Adds a worker's latest timings to the report, as means over the threads, and to the sample
 * that decides about the GPU. */
static void account(stream *s, hs_worker *worker)
{
    h5sift_rank_report *report = &s->execution->rank->report;
    hs_timings timings = hs_worker_take_timings(worker);
    double threads = s->threads;
    pthread_mutex_lock(&s->mutex);
    s->elements_done += timings.elements;
    s->loaded_bytes += timings.loaded_bytes;
    *worker->tile_counter += timings.tiles;
    report->stored_bytes += timings.read.stored_bytes;
    report->decoded_bytes += timings.read.decoded_bytes;
    report->stage_seconds[H5SIFT_STAGE_READ] += timings.read.read_seconds / threads;
    report->stage_seconds[H5SIFT_STAGE_DECODE] += timings.read.decode_seconds / threads;
    report->stage_seconds[H5SIFT_STAGE_COMPUTE] += timings.compute_seconds / threads;
    report->stage_seconds[H5SIFT_STAGE_STORE] += timings.store_seconds / threads;
    s->recent.read.stored_bytes += timings.read.stored_bytes;
    s->recent.read.read_seconds += timings.read.read_seconds;
    s->recent.read.decode_seconds += timings.read.decode_seconds;
    s->recent.compute_seconds += timings.compute_seconds;
    s->recent.store_seconds += timings.store_seconds;
    pthread_mutex_unlock(&s->mutex);
}

static void report_progress(const hs_execution *execution, double now)
{
    hs_rank *rank = execution->rank;
    if (!execution->options.on_progress || now - rank->progress_reported < PROGRESS_SECONDS)
        return;
    rank->progress_reported = now;
    rank->progress.seconds = now - rank->pass_began;
    rank->progress.fraction = (double)rank->progress.bytes / fmax((double)rank->pass_bytes, 1);
    execution->options.on_progress(rank->progress_context, &rank->progress);
}

static void supervise(stream *s)
{
    hs_execution *execution = s->execution;
    hs_rank *rank = execution->rank;
    double now = hs_seconds();
    if (now - s->supervised < SUPERVISE_SECONDS)
        return;
    s->supervised = now;
    if (!hs_check_not_cancelled(rank))
        record_failure(s);
    else if (!hs_comm_poll(rank->comm))
        s->stop = true;

    pthread_mutex_lock(&s->mutex);
    double done = fmin((double)s->elements_done / fmax((double)s->share.elements, 1), 1);
    int64_t bytes_done = (int64_t)(done * (double)s->share.bytes);
    hs_timings recent = s->recent;
    bool sample = now - s->sampled >= SAMPLE_SECONDS && bytes_done > s->bytes_sampled;
    if (sample)
        s->recent = (hs_timings){0};
    pthread_mutex_unlock(&s->mutex);

    if (sample) {
        /* Only tiles that no thread has claimed are left for a GPU. */
        double claimed = (double)s->next_position / (double)s->share.schedule->queue_length;
        hs_sample_cores(&s->switchover, &recent, (double)(bytes_done - s->bytes_sampled),
                        (1 - claimed) * (double)s->share.bytes);
        s->sampled = now;
        s->bytes_sampled = bytes_done;
    }
    rank->progress.bytes = s->bytes_before + bytes_done;
    report_progress(execution, now);
}

/* Claims the positions from *first up to *end, within one batch unless a reducer is streamed.
 * Claims shrink towards the end of the queue, so that all threads finish together (guided self-
 * scheduling). */
static bool claim(stream *s, const hs_worker *worker, int64_t wanted, int64_t *first, int64_t *end)
{
    const hs_schedule *schedule = s->share.schedule;
    *first = s->next_position;
    do {
        int64_t left = schedule->queue_length - *first;
        if (left <= 0 || s->stop)
            return false;
        int64_t fair = hs_max(left / s->execution->worker_count / 2, worker->least_claim);
        int64_t count =
            hs_min(hs_min(wanted, fair), schedule->batch_length - *first % schedule->batch_length);
        *end = *first + (s->execution->tiling.streamed ? schedule->claim_unit : count);
    } while (!atomic_compare_exchange_weak(&s->next_position, first, *end));
    return true;
}

/* The box of up to `most` positions, cut off at the end of the batch. Sets *count to the
 * positions that it covers, even if they hold no tile and it returns false. */
static bool box_from(const hs_schedule *schedule, int64_t position, int64_t most, int64_t *count,
                     hs_box *box)
{
    *count = hs_min(most, schedule->batch_length - position % schedule->batch_length);
    return position < schedule->queue_length && hs_box_at(schedule, position, *count, box);
}

static bool take_claim(stream *s, int thread, hs_worker *worker, int64_t first, int64_t end)
{
    const hs_schedule *schedule = s->share.schedule;
    hs_box box;
    int64_t count = 0;
    /* Prefetches what some thread will soon claim, so that the disk always has requests waiting. */
    int64_t lead = hs_max((end - first) * s->execution->worker_count,
                          READ_AHEAD_BYTES / hs_max(s->execution->tiling.bytes, 1));
    if (box_from(schedule, first + lead, end - first, &count, &box))
        hs_prefetch_needed_parts(worker, &box);
    for (int64_t position = first; position < end && !s->stop; position += count) {
        if (!box_from(schedule, position, hs_min(worker->box_tiles, end - position), &count, &box))
            continue;
        if (!hs_worker_take(worker, &box))
            return false;
        account(s, worker);
        if (thread == 0)
            supervise(s);
    }
    return true;
}

static void pause_for_gpu_start(stream *s, int thread)
{
    static const struct timespec nap = {.tv_nsec = 1000000};
    while (!s->stop && hs_waits_for_gpu(&s->switchover, thread)) {
        nanosleep(&nap, NULL);
        if (thread == 0)
            supervise(s);
    }
}

/* A lone thread switches only after its first claim, so that H5SIFT_MIX exercises both devices. */
static bool should_switch_to_gpu(stream *s, int thread)
{
    pause_for_gpu_start(s, thread);
    return hs_should_feed_gpu(&s->switchover, thread) &&
           (s->execution->worker_count > 1 || s->next_position > 0);
}

/* Works until the queue is empty or, if `may_switch`, until this thread should feed the GPU. */
static bool work_on(stream *s, int thread, hs_worker *worker, bool may_switch)
{
    if (worker->path->takes_whole_share)
        return hs_worker_take(worker, &s->share.schedule->region);
    int64_t first = 0;
    int64_t end = 0;
    bool ok = true;
    while (ok && !(may_switch && should_switch_to_gpu(s, thread))) {
        int64_t wanted =
            may_switch ? hs_claim_before_switchover(&s->switchover, thread, worker->claim_tiles)
                       : worker->claim_tiles;
        if (!claim(s, worker, wanted, &first, &end))
            break;
        ok = take_claim(s, thread, worker, first, end);
    }
    return ok;
}

/* After a stop, partial results may lack some of their elements, so they must not be finished. */
static bool end_work(stream *s, hs_worker *worker)
{
    bool ok = s->stop || hs_worker_end(worker);
    account(s, worker);
    return ok;
}

/* Begins the worker that is kept from an earlier run, or else a new one. */
static bool ready_worker(hs_execution *execution, hs_worker **worker, const hs_data_path *path,
                         int feeders)
{
    if (*worker && (*worker)->path != path) {
        hs_worker_close(*worker);
        *worker = NULL;
    }
    if (!path->enter(execution->rank))
        return false;
    if (!*worker)
        *worker = hs_worker_open(execution, path, feeders);
    return *worker && hs_worker_begin(*worker);
}

bool hs_ready_first_feeder(hs_execution *execution)
{
    return ready_worker(execution, &execution->workers[0], execution->first_path,
                        hs_feeder_count(execution));
}

/* Replaces a CPU worker by a feeder. If the GPU has no memory for one, the CPU worker simply
 * carries on. That is why it is ended only afterwards: it may be adding straight to the totals,
 * and beginning it again would empty them. */
static bool switch_to_gpu(stream *s, hs_worker **worker)
{
    hs_worker *feeder = NULL;
    if (!ready_worker(s->execution, &feeder, &hs_gpu_path, s->switchover.feeders)) {
        hs_worker_close(feeder);
        return true;
    }
    bool ok = end_work(s, *worker);
    hs_worker_close(*worker);
    *worker = feeder;
    return ok;
}

static bool work_as_needed(stream *s, int thread)
{
    hs_execution *execution = s->execution;
    hs_worker **worker = &execution->workers[thread];
    bool uses_cores = execution->options.device != HS_DEVICE_GPU;
    int feeders = s->switchover.feeders;
    bool skips_cores = uses_cores && s->switchover.skips_cores;
    if (skips_cores)
        pause_for_gpu_start(s, thread);
    if (skips_cores && execution->rank->gpu.state == HS_GPU_READY) {
        if (thread >= feeders)
            return true;
        if (ready_worker(execution, worker, &hs_gpu_path, feeders))
            return work_on(s, thread, *worker, false) && end_work(s, *worker);
    }
    /* Without the cores, the first feeder has been set up already. The others are optional, since
     * a nearly full GPU may have no memory for them. */
    if ((uses_cores || thread > 0) &&
        !ready_worker(execution, worker, execution->first_path, feeders))
        return !uses_cores;
    bool ok = work_on(s, thread, *worker, uses_cores);
    if (ok && uses_cores && !s->stop && s->next_position < s->share.schedule->queue_length)
        ok = switch_to_gpu(s, worker) && work_on(s, thread, *worker, false);
    return ok && end_work(s, *worker);
}

static void work(void *context, int thread)
{
    if (!work_as_needed(context, thread))
        record_failure(context);
}

/* Tiles that load the same records, such as those of a broadcast mask, count them once. */
static int64_t region_bytes(const hs_execution *execution)
{
    int64_t bytes = 0;
    for (int32_t f = 0; f < execution->fetches.list.count; f++)
        bytes +=
            hs_fetch_bytes(&execution->fetches.list.items[f], execution->schedule.region.extent);
    return bytes;
}

bool hs_stream_tiles(hs_execution *execution, hs_share share)
{
    hs_rank *rank = execution->rank;
    stream s = {
        .execution = execution,
        .share = share,
        .switchover = {.execution = execution, .feeders = hs_feeder_count(execution)},
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .bytes_before = rank->progress.bytes,
    };
    s.supervised = s.sampled = hs_seconds();
    hs_begin_switchover(&s.switchover, (double)share.bytes);
    s.threads =
        execution->options.device == HS_DEVICE_GPU ? s.switchover.feeders : execution->worker_count;
    if (!hs_thread_pool_start(rank->thread_pool, s.threads - 1, work, &s)) {
        hs_end_switchover(&s.switchover);
        return false;
    }
    work(&s, 0);
    while (!hs_thread_pool_wait(rank->thread_pool, SUPERVISE_SECONDS))
        supervise(&s);
    hs_end_switchover(&s.switchover);
    pthread_mutex_destroy(&s.mutex);
    rank->progress.bytes = s.bytes_before + share.bytes;
    bool skips = hs_prunes(&execution->pruning) || hs_reads_late(&execution->late);
    rank->report.bytes += skips ? hs_min(s.loaded_bytes, region_bytes(execution)) : share.bytes;
    if (s.error.status != HS_OK)
        *hs_last_error() = s.error;
    return s.error.status == HS_OK;
}
