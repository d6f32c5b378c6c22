/* A tile of a median over time takes a short run from every map. The runs decide the speed of
 * reading, so the tile is much larger than a core's cache, and is evaluated in parts that fit. */
#include "plan/spanning.h"

#include "data/spanning.h"

#define RUN_BYTES (16 * HS_KIB) /* With shorter reads, the system calls take much of the time. */
#define LEAST_RUN_BYTES 512
#define USUAL_TILE_BYTES (32 * HS_MIB) /* Only the least runs make a tile larger. */
#define PART_BYTES (512 * HS_KIB)
#define MOST_PART_BYTES (16 * HS_MIB)
enum {
    TILES_A_THREAD = 2,
    NEIGHBOURS = 64 /* So many neighbouring cells fill SIMD registers and cache lines. */
};

/* A tile has a run for each index of the reduced axes that lie outside a kept one. */
static int64_t count_runs(const hs_task *task, const hs_fetch *fetch)
{
    const int64_t *extent = task->scan.shape.extent;
    int64_t runs = 1;
    int64_t outside = 1;
    for (int d = 0; d < fetch->axes; d++) {
        int axis = fetch->scan_axis[d];
        if (axis != HS_NONE && !hs_has_axis(task->spanning->statistics.kept_axes, axis))
            outside *= extent[axis];
        else if (axis != HS_NONE && extent[axis] > 1)
            runs = outside;
    }
    return runs;
}

int64_t hs_spanning_tile_elements(const hs_task *task, const hs_fetch *fetch, int workers)
{
    const hs_shape *shape = &task->scan.shape;
    double whole = (double)hs_fetch_bytes(fetch, shape->extent);
    double runs = (double)count_runs(task, fetch);
    double bytes = fmin(runs * RUN_BYTES, fmin(whole / workers / TILES_A_THREAD, USUAL_TILE_BYTES));
    bytes = fmax(bytes, fmin(runs * LEAST_RUN_BYTES, whole / workers));
    return (int64_t)(bytes / fmax(whole, 1) * (double)hs_product(shape->extent, shape->axes));
}

int64_t hs_spanning_worker_bytes(const hs_task *task, const int64_t *extent, int64_t budget,
                                 int64_t *part_cells)
{
    int64_t cell_bytes = 0;
    int64_t scratch_bytes = 0;
    for (int32_t s = 0; s < task->scan.selector_count; s++) {
        const hs_spanning_request *request = task->selected[s].spanning;
        cell_bytes += request ? request->cell_bytes : 0;
        scratch_bytes = hs_max(scratch_bytes, request ? request->scratch_bytes : 0);
    }
    cell_bytes = hs_max(cell_bytes, 1);
    int64_t most = hs_min(MOST_PART_BYTES, budget / 4) / cell_bytes;
    int64_t cells = hs_min(hs_round_up(hs_ceil_div(PART_BYTES, cell_bytes), NEIGHBOURS), most);
    int64_t in_tile = hs_product(extent, task->scan.shape.axes) / task->spanning->statistics.length;
    *part_cells = hs_max(hs_min(cells, in_tile), 1);
    return *part_cells * cell_bytes + scratch_bytes;
}
