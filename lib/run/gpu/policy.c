/* A cost model of the GPU. The cores' side is timed on the job's own first tiles, and the
 * constants for the GPU's side were measured. See docs/performance.md. */
#include "run/gpu/policy.h"

#include "base/system.h"
#include "run/gpu/decoding_cost.h"

#define PLAIN_BOX_BYTES (16 * HS_MIB)
/* A feeder waits for its copies after each batch, even if the GPU only undoes a shuffle. */
#define SHUFFLED_BOX_BYTES (64 * HS_MIB)
/* A batch has a fixed cost, which so many stored bytes repay, or else so many decoded ones. */
#define LEAST_BATCH_BYTES (32 * HS_MIB)
#define AMPLE_BOX_BYTES (512 * HS_MIB)
#define MOST_BOX_BYTES (2048 * HS_MIB)
#define CLAIM_BYTES (2 * HS_MIB)
#define FEEDER_BYTES (4 * HS_MIB) /* A feeder's pinned buffers, lists and executors. */
enum {
    MOST_FEEDERS = 16,
    /* Each box reads and writes all of its cells, so it should be this many times their size. */
    BOX_OVER_STATE = 8,
    USUAL_MULTIPROCESSORS = 128 /* Assumed until the GPU has started. */
};

#define START_SECONDS 0.25 /* Until the GPU takes its first tile; the cores work meanwhile. */
#define EXIT_SECONDS 0.12  /* To destroy its context, which no computing overlaps. */
#define BUS_BYTES_A_SECOND 35e9
#define COPY_BYTES_A_SECOND 4e9 /* For one core, into pinned memory. */

static double multiprocessors(const hs_execution *execution)
{
    const hs_gpu *gpu = &execution->rank->gpu;
    return gpu->state == HS_GPU_READY ? gpu->info.multiprocessors : USUAL_MULTIPROCESSORS;
}

/* The cost of the largest fetch's chunks. It is not `supported` if the cores decompress them. */
static hs_decoding_cost decompression_cost(const hs_execution *execution)
{
    const hs_fetch *fetch = execution->tiling.largest;
    return fetch && fetch->layout && fetch->layout->encoding.codec != HS_CODEC_NONE
               ? hs_gpu_chunk_cost(fetch)
               : (hs_decoding_cost){0};
}

/* If the host decodes a slab, it does so in C order, one staging buffer at a time. That finishes
 * one tile's chunks before the next tile's, unless they are long along an axis outside the batch
 * axis. */
static bool host_decodes_tile_by_tile(const hs_execution *execution)
{
    bool in_turn = true;
    for (int32_t f = 0; f < execution->fetches.list.count; f++) {
        const hs_fetch *fetch = &execution->fetches.list.items[f];
        bool is_long = false;
        for (int d = 0; fetch->layout && fetch->layout->whole_chunks && d < fetch->axes; d++) {
            in_turn &= !is_long || fetch->scan_axis[d] != execution->schedule.batch_axis;
            is_long |= fetch->layout->chunk[d] > 1;
        }
    }
    return in_turn;
}

int64_t hs_feeder_cache_bytes(const hs_execution *execution, int64_t box_tiles)
{
    const hs_tiling *tiling = &execution->tiling;
    if (!tiling->whole_chunks)
        return 0;
    return (host_decodes_tile_by_tile(execution) ? 1 : box_tiles) * tiling->touched_bytes;
}

/* The feeders' batches together should fill the GPU. A batch needs no more chunks than its feeder
 * can send while the one before is decoded. */
static int64_t encoded_box_bytes(const hs_execution *execution, hs_decoding_cost cost, int feeders)
{
    const hs_storage_layout *layout = execution->tiling.largest->layout;
    double chunk = (double)layout->encoded_chunk_bytes;
    double filling = multiprocessors(execution) / cost.multiprocessors / feeders * chunk;
    double share = fmax(hs_stored_share(layout), 1e-3);
    double sendable = 1.5 * cost.seconds * COPY_BYTES_A_SECOND / share;
    double least = fmin(LEAST_BATCH_BYTES / share, AMPLE_BOX_BYTES);
    double bytes =
        fmax(fmin(filling, sendable), BOX_OVER_STATE * (double)execution->tiling.state_bytes);
    return (int64_t)fmin(fmax(bytes, least), MOST_BOX_BYTES);
}

static int64_t tiles_within(const hs_execution *execution, int64_t bytes, int feeders)
{
    const hs_tiling *tiling = &execution->tiling;
    bytes = hs_environment_number("H5SIFT_BOX_BYTES", bytes);
    if (tiling->whole_chunks && !host_decodes_tile_by_tile(execution))
        bytes = hs_min(bytes,
                       execution->rank->memory / 2 / feeders - tiling->worker_bytes - FEEDER_BYTES);
    int64_t elements = hs_product(tiling->extent, execution->task->scan.shape.axes);
    int64_t tiles = bytes / hs_max(tiling->touched_bytes, elements);
    for (int32_t f = 0; f < execution->fetches.list.count; f++) {
        const hs_fetch *fetch = &execution->fetches.list.items[f];
        if (hs_gpu_chunk_cost(fetch).supported)
            tiles = hs_min(tiles, HS_BATCH_CHUNKS / hs_chunks_in_box(fetch, tiling->extent));
    }
    return hs_max(hs_min(tiles, execution->schedule.batch_length), 1);
}

/* The tiles in a box whose chunks the GPU decompresses, or 0 if that is left to the cores. A small
 * batch takes the GPU as long as a large one, so each feeder gets boxes of equal size. */
static int64_t encoded_box_tiles(const hs_execution *execution, int feeders)
{
    const hs_schedule *schedule = &execution->schedule;
    hs_decoding_cost cost = decompression_cost(execution);
    if (!cost.supported)
        return 0;
    int64_t share = hs_max(
        hs_min(hs_ceil_div(hs_tiles_in_window(execution), feeders), schedule->batch_length), 1);
    int64_t most = tiles_within(execution, encoded_box_bytes(execution, cost, feeders), feeders);
    int64_t tiles = hs_ceil_div(share, hs_ceil_div(share, most));
    const hs_fetch *fetch = execution->tiling.largest;
    int64_t chunks = tiles * hs_chunks_in_box(fetch, execution->tiling.extent);
    return hs_gpu_decodes_sooner(fetch, chunks, true) ? tiles : 0;
}

static int limit_feeders(const hs_execution *execution, int64_t wanted)
{
    int64_t fitting =
        execution->rank->memory / 2 /
        (execution->tiling.worker_bytes + FEEDER_BYTES + hs_feeder_cache_bytes(execution, 1));
    int64_t most = hs_environment_number("H5SIFT_FEEDERS", wanted);
    return (int)hs_max(hs_min(hs_min(most, fitting), execution->worker_count), 1);
}

/* A feeder repays its set-up only if it gets some 32 MiB, and several tiles. */
static int feeders_for_reading(const hs_execution *execution)
{
    int64_t tiles = hs_max(32 * HS_MIB / hs_max(execution->tiling.bytes, 1), 8);
    return limit_feeders(execution,
                         hs_min(hs_ceil_div(hs_tiles_in_window(execution), tiles), MOST_FEEDERS));
}

static bool gpu_decompresses(const hs_execution *execution)
{
    return encoded_box_tiles(execution, feeders_for_reading(execution)) > 0;
}

int hs_feeder_count(const hs_execution *execution)
{
    /* Where the cores must decompress, every one of them is needed. */
    return execution->tiling.whole_chunks && !gpu_decompresses(execution)
               ? limit_feeders(execution, execution->worker_count)
               : feeders_for_reading(execution);
}

int64_t hs_gpu_box_tiles(const hs_execution *execution, int feeders)
{
    int64_t tiles = encoded_box_tiles(execution, feeders);
    const hs_fetch *fetch = execution->tiling.largest;
    bool has_batches = fetch && hs_gpu_chunk_cost(fetch).supported;
    return tiles ? tiles
                 : tiles_within(execution, has_batches ? SHUFFLED_BOX_BYTES : PLAIN_BOX_BYTES,
                                feeders);
}

int64_t hs_least_gpu_claim(const hs_execution *execution, int64_t box_tiles)
{
    return gpu_decompresses(execution) ? box_tiles : hs_ceil_div(box_tiles, HS_CLAIM_SHRINKAGE);
}

int64_t hs_cpu_claim_tiles(const hs_execution *execution)
{
    const hs_tiling *tiling = &execution->tiling;
    if (tiling->kept_axes && !tiling->whole_chunks)
        return execution->schedule.batch_length;
    return hs_max(CLAIM_BYTES / hs_max(tiling->touched_bytes, 1), 1);
}

/* The time in which the GPU's decoders yield so many bytes, when the pipeline is full. */
static double decompression_seconds(const hs_execution *execution, double bytes)
{
    const hs_fetch *fetch = execution->tiling.largest;
    hs_decoding_cost cost = decompression_cost(execution);
    int feeders = hs_feeder_count(execution);
    int64_t in_flight = feeders * hs_gpu_box_tiles(execution, feeders) *
                        hs_chunks_in_box(fetch, execution->tiling.extent);
    double at_once = fmin((double)in_flight, multiprocessors(execution) / cost.multiprocessors);
    return bytes / (double)fetch->layout->encoded_chunk_bytes / at_once * cost.seconds;
}

hs_gpu_verdict hs_judge_gpu(const hs_execution *execution, const hs_timings *timings, double bytes,
                            double bytes_left)
{
    const hs_read_totals *read = &timings->read;
    double busy = read->read_seconds + read->decode_seconds + timings->compute_seconds +
                  timings->store_seconds;
    if (bytes <= 0 || busy <= 0)
        return HS_GPU_LOSES;
    double seconds = busy / execution->worker_count;
    bool decompresses = gpu_decompresses(execution);
    double sent = decompresses ? (double)read->stored_bytes : bytes;
    /* With a GPU the cores still read, stage and store. The time then shrinks by `ratio`, which
     * is set by that work, the bus or the decoders, whichever is slowest. */
    double feeding = fmax(read->read_seconds, sent / COPY_BYTES_A_SECOND) + timings->store_seconds +
                     (decompresses ? 0 : read->decode_seconds);
    double on_gpu =
        fmax(sent / BUS_BYTES_A_SECOND, decompresses ? decompression_seconds(execution, bytes) : 0);
    double ratio =
        fmax(feeding / busy, on_gpu * hs_comm_info(execution->rank->comm)->gpu_ranks / seconds);
    bool started = execution->rank->gpu.state != HS_GPU_IDLE;
    double left = seconds * bytes_left / bytes - (started ? 0 : START_SECONDS);
    double fixed = (started ? EXIT_SECONDS / 3 : EXIT_SECONDS) +
                   (decompresses ? decompression_cost(execution).seconds : 0);
    if (ratio >= 0.8 || left * (1 - ratio) <= fixed)
        return HS_GPU_LOSES;
    return ratio < 0.3 ? HS_GPU_DOMINATES : HS_GPU_PAYS;
}

hs_gpu_verdict hs_judge_gpu_by_codec(const hs_execution *execution, double bytes)
{
    if (!gpu_decompresses(execution))
        return HS_GPU_LOSES;
    const hs_storage_layout *layout = execution->tiling.largest->layout;
    double chunks = bytes / (double)layout->encoded_chunk_bytes;
    hs_timings expected = {.read = {.stored_bytes = (int64_t)(bytes * hs_stored_share(layout)),
                                    .decode_seconds = chunks * hs_core_chunk_seconds(layout)}};
    return hs_judge_gpu(execution, &expected, bytes, bytes);
}

int64_t hs_working_bytes(const hs_execution *execution)
{
    int64_t bytes = execution->worker_count * hs_core_worker_bytes(execution);
    if (execution->options.device == HS_DEVICE_CPU)
        return bytes;
    int feeders = hs_feeder_count(execution);
    return bytes + feeders * (FEEDER_BYTES + hs_feeder_cache_bytes(
                                                 execution, hs_gpu_box_tiles(execution, feeders)));
}
