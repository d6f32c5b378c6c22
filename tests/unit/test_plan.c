/* Plans random slices of randomly chunked arrays. The ranks' tiles must cover the scan exactly
 * once and respect the chunks and the budget, and their views must lead to the right records. */
#include "check.h"
#include "plan/box.h"
#include "plan/schedule.h"

enum { ROUNDS = 1500, MAX_ELEMENTS = 1 << 16, MAX_PIECES = 3 };

typedef struct {
    hs_array array;
    hs_storage_layout layout;
    int64_t piece_starts[MAX_PIECES + 1], piece_chunks[MAX_PIECES];
    hs_access access;
    hs_column column;
    hs_reducer reducer;
    hs_sink_result result;
    hs_task task;
    bool plain_view;
} example;

static void draw_axis(example *e, int d, uint64_t *seed)
{
    int64_t length = random_between(seed, 1, 14);
    int64_t step = e->plain_view ? 1 : random_between(seed, 1, 3);
    int64_t start = e->plain_view ? 0 : random_between(seed, 0, length - 1);
    bool backwards = !e->plain_view && random_between(seed, 0, 2) == 0;
    e->array.shape.extent[d] = length;
    e->layout.chunk[d] = random_between(seed, 1, length);
    e->access.scan_axis[d] = (int8_t)d;
    e->access.start[d] = start;
    e->access.step[d] = backwards ? -step : step;
    e->task.scan.shape.extent[d] = hs_ceil_div(backwards ? start + 1 : length - start, step);
}

static void draw_example(example *e, uint64_t *seed)
{
    static const int32_t size = sizeof(int64_t);
    *e = (example){.plain_view = random_between(seed, 0, 1) == 0};
    int axes = (int)random_between(seed, 1, 4);
    e->array = (hs_array){.name = "a", .type = HS_I64, .size = size, .stored_axes = axes};
    e->array.storage = (hs_storage *)(void *)&e->layout;
    e->array.shape.axes = e->task.scan.shape.axes = axes;
    for (int d = 0; d < axes; d++)
        draw_axis(e, d, seed);
    int64_t rows = e->array.shape.extent[0];
    e->layout.shape = e->array.shape;
    e->layout.record_size = size;
    e->layout.whole_chunks = random_between(seed, 0, 1) == 0;
    e->layout.piece_count = (int32_t)random_between(seed, 1, hs_min(rows, MAX_PIECES));
    e->layout.piece_starts = e->piece_starts;
    e->layout.piece_chunks = e->piece_chunks;
    for (int p = 0; p < e->layout.piece_count; p++) {
        e->piece_starts[p + 1] = rows * (p + 1) / e->layout.piece_count;
        e->piece_chunks[p] = e->layout.chunk[0];
    }
    e->access.array = &e->array;
    e->reducer = (hs_reducer){.kept_axes = (hs_axis_set)random_between(seed, 0, (1 << axes) - 1),
                              .words = 1};
    e->result = (hs_sink_result){.column_count = 1, .sizes = &size};
    e->result.streamed = e->reducer.kept_axes && random_between(seed, 0, 1) == 0;
    e->task.scan.column_count = e->task.scan.reducer_count = 1;
    e->task.scan.columns = &e->column;
    e->task.scan.reducers = &e->reducer;
    e->task.accesses = &e->access;
    e->task.reduced = &e->result;
}

/* Each record holds its own flat position in the array. */
static void read_slab(const example *e, const hs_slab *slab, int64_t *records)
{
    for (int64_t k = 0; k < hs_product(slab->count, slab->axes); k++) {
        int64_t rest = k;
        int64_t stride = 1;
        records[k] = 0;
        for (int d = slab->axes - 1; d >= 0; d--) {
            int64_t index = slab->start[d] + rest % slab->count[d] * slab->step[d];
            CHECK(index >= 0 && index < e->array.shape.extent[d]);
            records[k] += index * stride;
            rest /= slab->count[d];
            stride *= e->array.shape.extent[d];
        }
    }
}

static void check_view(const example *e, const hs_fetch *fetch, const hs_box *box)
{
    static int64_t records[MAX_ELEMENTS];
    hs_slab slab;
    hs_view view;
    hs_fetch_slab(fetch, box, &slab);
    read_slab(e, &slab, records);
    hs_view_in_slab(&e->access, &slab, sizeof *records, records, box, &view);
    for (int64_t k = 0; k < hs_box_elements(box); k++) {
        int64_t rest = k;
        int64_t stride = 1;
        int64_t expected = 0;
        int64_t offset = 0;
        for (int d = box->axes - 1; d >= 0; d--) {
            int64_t index = rest % box->extent[d];
            expected += (e->access.start[d] + e->access.step[d] * (box->start[d] + index)) * stride;
            offset += index * view.strides[d];
            rest /= box->extent[d];
            stride *= e->array.shape.extent[d];
        }
        CHECK(((const int64_t *)view.data)[offset / (int64_t)sizeof *records] == expected);
    }
}

static void check_chunks_are_whole(const example *e, const hs_box *box)
{
    for (int d = 0; d < box->axes; d++) {
        int64_t origin = 0;
        for (int p = 0; d == 0 && p < e->layout.piece_count; p++)
            origin = e->piece_starts[p] <= box->start[0] ? e->piece_starts[p] : origin;
        CHECK((box->start[d] - origin) % e->layout.chunk[d] == 0);
    }
}

/* `visits` counts each element; `owners` says who completes each streamed cell. */
static void visit(const example *e, const hs_box *box, int64_t owner, int *visits, int64_t *owners)
{
    const hs_shape *shape = &e->task.scan.shape;
    hs_box part;
    for (int64_t done = 0, next = 0; hs_next_part(box, 7, &done, &part);) {
        for (int64_t k = 0; k < hs_box_elements(&part); k++) {
            int64_t position = hs_flat_position(shape, &part, k);
            CHECK(position == hs_flat_position(shape, box, next++));
            visits[position]++;
        }
    }
    hs_shape kept = hs_kept_shape(shape, e->reducer.kept_axes);
    hs_box cells = hs_kept_box(box, e->reducer.kept_axes);
    for (int64_t k = 0; e->result.streamed && k < hs_box_elements(&cells); k++) {
        int64_t *cell = &owners[hs_flat_position(&kept, &cells, k)];
        CHECK(*cell == 0 || *cell == owner);
        *cell = owner;
    }
}

static void check_example(const example *e, uint64_t *seed)
{
    hs_arena arena = {0};
    const hs_storage_layout *layout = &e->layout;
    int64_t elements = hs_product(e->task.scan.shape.extent, e->task.scan.shape.axes);
    int *visits = HS_NEW(&arena, int, elements);
    int64_t *owners = HS_NEW(&arena, int64_t, elements);
    hs_fetches fetches;
    CHECK(visits && owners && hs_group_fetches(&arena, &e->task, &layout, &fetches));
    hs_tiling_options options = {.tile_bytes = random_between(seed, 1, 2000),
                                 .memory = HS_GIB,
                                 .threads = 2,
                                 .ranks = (int)random_between(seed, 1, 7)};
    hs_tiling tiling;
    hs_choose_tiling(&e->task, &fetches, &options, &tiling);
    for (int rank = 0; rank < options.ranks; rank++) {
        hs_schedule s;
        CHECK(hs_make_schedule(&arena, &e->task, &tiling, NULL, rank, options.ranks, &s));
        for (int64_t position = 0, count = 0; position < s.queue_length; position += count) {
            count = hs_min(random_between(seed, 1, 3), s.batch_length - position % s.batch_length);
            hs_box box;
            if (!hs_box_at(&s, position, count, &box))
                continue;
            CHECK(hs_fetch_bytes(fetches.list.items, box.extent) <= count * tiling.bytes);
            check_view(e, fetches.list.items, &box);
            if (layout->whole_chunks && e->plain_view)
                check_chunks_are_whole(e, &box);
            visit(e, &box, 1 + rank + options.ranks * (position / s.claim_unit), visits, owners);
        }
    }
    for (int64_t k = 0; k < elements; k++)
        CHECK(visits[k] == 1);
    hs_arena_free(&arena);
}

/* A chunk of 1 GiB exceeds the budget, so the tiles must cut it. */
static void check_memory_wins(uint64_t *seed)
{
    example e;
    do
        draw_example(&e, seed);
    while (e.array.shape.axes != 2 || !e.plain_view || !e.layout.whole_chunks);
    e.layout.piece_count = 1;
    for (int d = 0; d < 2; d++)
        e.array.shape.extent[d] = e.task.scan.shape.extent[d] = e.layout.chunk[d] = 8192 << d;
    hs_arena arena = {0};
    const hs_storage_layout *layout = &e.layout;
    hs_fetches fetches;
    CHECK(hs_group_fetches(&arena, &e.task, &layout, &fetches));
    hs_tiling_options options = {
        .tile_bytes = HS_MIB, .memory = 60 * HS_MIB, .threads = 8, .ranks = 1};
    hs_tiling tiling;
    hs_choose_tiling(&e.task, &fetches, &options, &tiling);
    CHECK(tiling.bytes < tiling.touched_bytes &&
          tiling.workers * tiling.worker_bytes <= options.memory);
    hs_arena_free(&arena);
}

int main(int argc, char **argv)
{
    check_arguments(argc, argv, "");
    uint64_t seed = 1;
    for (int round = 0; round < ROUNDS; round++) {
        example e;
        draw_example(&e, &seed);
        check_example(&e, &seed);
    }
    check_memory_wins(&seed);
    return 0;
}
