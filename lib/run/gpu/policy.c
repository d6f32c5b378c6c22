/* A cost model of the GPU, with constants that were measured. See docs/performance.md. */
#include "run/gpu/policy.h"

#include "base/system.h"

#define PLAIN_BOX_BYTES (16 * HS_MIB)
#define ENCODED_BOX_BYTES (32 * HS_MIB) /* All feeders' chunks together should fill the GPU. */
#define CLAIM_BYTES (2 * HS_MIB)
#define FEEDER_BYTES (4 * HS_MIB) /* A feeder's pinned buffers and executor. */
enum { MOST_FEEDERS = 16 };

#define START_SECONDS 0.25 /* Until the GPU takes its first tile; the cores work meanwhile. */
#define EXIT_SECONDS 0.12  /* To destroy its context, which no computing overlaps. */
#define INFLATE_BYTES_A_SECOND 0.9e9 /* For one core, on data that compresses little. */
#define BUS_BYTES_A_SECOND 35e9
#define COPY_BYTES_A_SECOND 3e9 /* For one core, into pinned memory. */

static int64_t inflated_chunk_bytes(const hs_execution *execution)
{
    return execution->tiling.largest ? hs_inflated_chunk_bytes(execution->tiling.largest) : 0;
}

int hs_feeder_count(const hs_execution *execution)
{
    int64_t tile = hs_max(execution->tiling.bytes, 1);
    /* A feeder repays its set-up only if it gets some 32 MiB, and at least 32 tiles. */
    int64_t worth = hs_ceil_div(execution->schedule.queue_length, 32 * hs_ceil_div(HS_MIB, tile));
    int64_t fitting = execution->rank->memory / 2 / (execution->tiling.worker_bytes + FEEDER_BYTES);
    /* Where the cores must decode, every one of them is needed. */
    bool cores_decode = execution->tiling.whole_chunks && !inflated_chunk_bytes(execution);
    int64_t most = hs_environment_number(
        "H5SIFT_FEEDERS", cores_decode ? execution->worker_count : hs_min(worth, MOST_FEEDERS));
    return (int)hs_max(hs_min(hs_min(most, fitting), execution->worker_count), 1);
}

int64_t hs_gpu_box_tiles(const hs_execution *execution, int feeders)
{
    const hs_tiling *tiling = &execution->tiling;
    int64_t chunk = inflated_chunk_bytes(execution);
    int64_t bytes = chunk ? hs_min(ENCODED_BOX_BYTES, HS_BATCH_CHUNKS * chunk) : PLAIN_BOX_BYTES;
    bytes = hs_environment_number("H5SIFT_BOX_BYTES", bytes);
    if (tiling->whole_chunks) /* The reader may have to cache a whole box of chunks. */
        bytes = hs_min(bytes,
                       execution->rank->memory / 2 / feeders - tiling->worker_bytes - FEEDER_BYTES);
    int64_t elements = hs_product(tiling->extent, execution->task->scan.shape.axes);
    int64_t tiles =
        hs_min(bytes / hs_max(tiling->touched_bytes, elements), execution->schedule.batch_length);
    return hs_max(tiles, 1);
}

int64_t hs_cpu_claim_tiles(const hs_execution *execution)
{
    const hs_tiling *tiling = &execution->tiling;
    if (tiling->kept_axes && !tiling->whole_chunks)
        return execution->schedule.batch_length;
    return hs_max(CLAIM_BYTES / hs_max(tiling->touched_bytes, 1), 1);
}

bool hs_gpu_pays(const hs_execution *execution, const hs_timings *timings, double seconds,
                 double bytes, double bytes_left)
{
    const hs_read_totals *read = &timings->read;
    double busy = read->read_seconds + read->decode_seconds + timings->compute_seconds +
                  timings->store_seconds;
    if (bytes <= 0 || busy <= 0)
        return false;
    bool inflates = inflated_chunk_bytes(execution) > 0;
    double sent = inflates ? (double)read->stored_bytes : bytes;
    /* With a GPU the cores still read, stage and store. The time then shrinks by `ratio`, which
     * is set by that work or by the bus, whichever is slower. */
    double feeding = fmax(read->read_seconds, sent / COPY_BYTES_A_SECOND) + timings->store_seconds +
                     (inflates ? 0 : read->decode_seconds);
    double ratio = fmax(feeding / busy, sent / BUS_BYTES_A_SECOND / seconds);
    bool started = execution->rank->gpu.state != HS_GPU_IDLE;
    double left = seconds * bytes_left / bytes - (started ? 0 : START_SECONDS);
    return ratio < 0.8 && left * (1 - ratio) > (started ? EXIT_SECONDS / 3 : EXIT_SECONDS);
}

bool hs_gpu_surely_pays(const hs_execution *execution)
{
    if (!inflated_chunk_bytes(execution))
        return false;
    const hs_storage_layout *layout = execution->tiling.largest->layout;
    double whole = (double)hs_product(layout->shape.extent, layout->shape.axes);
    double density = (double)layout->stored_bytes / fmax(whole * (double)layout->record_size, 1);
    double bytes = (double)execution->bytes;
    /* Data that compresses more than tenfold inflates much faster than the model assumes. */
    hs_timings expected = {.read = {.stored_bytes = (int64_t)(bytes * density),
                                    .decode_seconds = bytes / INFLATE_BYTES_A_SECOND}};
    return density > 0.1 &&
           hs_gpu_pays(execution, &expected, expected.read.decode_seconds / execution->worker_count,
                       bytes, bytes);
}

int64_t hs_working_bytes(const hs_execution *execution)
{
    const hs_tiling *tiling = &execution->tiling;
    int64_t bytes = execution->worker_count * hs_core_worker_bytes(execution);
    if (execution->options.device == HS_DEVICE_CPU)
        return bytes;
    int feeders = hs_feeder_count(execution);
    int64_t cache =
        tiling->whole_chunks ? hs_gpu_box_tiles(execution, feeders) * tiling->touched_bytes : 0;
    return bytes + feeders * (FEEDER_BYTES + cache);
}
