/* The ranks tell each other which copies they need, and deal out the bands. In each round, every
 * thread decodes one band and stores its own rank's part. The ranks then pass the other parts
 * round, each sending to the rank 1, 2, 3 ... places on. */
#include "run/pass/staging.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/system.h"
#include "input/read/copies/staged_copy.h"
#include "plan/bands.h"
#include "run/pass/band_reader.h"

#define WAIT_SECONDS 0.1

/* A copy that some rank needs. */
typedef struct {
    hs_copy_shape shape;
    int rank;
} order;

typedef struct {
    hs_band_reader reader;
    int64_t band; /* its number in this round, or HS_NONE */
    hs_error error;
} decoder;

typedef struct {
    hs_rank *rank;
    hs_staging_area *area;
    hs_storage *source;
    int me, ranks;
    HS_LIST(order) own;
    hs_storage **copies; /* one for each of `own` */
    order *orders;       /* of all ranks, by rank */
    int32_t *first_order;
    int32_t order_count;
    hs_staged_part wanted; /* it has the slab of each order */
    hs_bands *bands;
    hs_band_dealer dealer;
    int threads;
    decoder *decoders;
    int64_t *round; /* one more than the band of each thread of each rank */
    char *received;
} stager;

hs_storage_layout hs_staged_layout(const hs_storage_layout *layout)
{
    hs_storage_layout plain = {.name = layout->name,
                               .shape = layout->shape,
                               .record_size = layout->record_size,
                               .piece_count = 1,
                               .reader_bytes = 256 * HS_KIB,
                               .path = layout->path};
    memcpy(plain.chunk, layout->shape.extent, sizeof plain.chunk);
    return plain;
}

static int64_t buffer_budget(const hs_rank *rank)
{
    return rank->memory / 4;
}

int64_t hs_staging_bytes(const hs_rank *rank, double bytes)
{
    return (int64_t)fmin((double)buffer_budget(rank), 2 * bytes);
}

static int64_t size_of(const hs_copy_shape *shape)
{
    return hs_product(shape->slab.count, shape->slab.axes) * shape->record_size;
}

/* The copy that one use needs on this rank, or false if it needs none. */
static bool shape_for(const hs_use *use, hs_copy_shape *shape)
{
    const hs_box *region = &use->schedule->region;
    const hs_fetch *fetch = use->fetch;
    if (hs_product(region->extent, region->axes) == 0)
        return false;
    /* If the region overhangs the whole array, this is the one record that its tiles will read. */
    hs_fetch_slab(fetch, region, &shape->slab);
    shape->record_size = fetch->record_size;
    for (int d = 0; d < fetch->axes; d++) {
        int axis = fetch->scan_axis[d];
        shape->tile[d] = axis == HS_NONE ? shape->slab.count[d] : use->tiling->extent[axis];
        shape->phase[d] = axis == HS_NONE ? 0 : region->start[axis] + use->tiling->phase[axis];
    }
    return true;
}

/* Each use gets a copy of its own, unless one copy of the box around them all is no larger. Sets
 * each use's place in s->own. */
static bool list_own_orders(stager *s, const hs_encoded_input *input, int32_t *places)
{
    int64_t separate = 0;
    order around = {.rank = s->me};
    for (int32_t k = 0; k < input->uses.count; k++) {
        order one = {.rank = s->me};
        places[k] = shape_for(&input->uses.items[k], &one.shape) ? s->own.count : HS_NONE;
        if (places[k] == HS_NONE)
            continue;
        if (!HS_APPEND(&s->area->arena, &s->own, one))
            return false;
        separate += size_of(&one.shape);
        if (s->own.count == 1)
            around = one;
        else
            hs_enclose_slab(&around.shape.slab, &one.shape.slab);
    }
    if (s->own.count < 2 || size_of(&around.shape) > separate)
        return true;
    s->own.items[0] = around;
    s->own.count = 1;
    for (int32_t k = 0; k < input->uses.count; k++)
        places[k] = places[k] == HS_NONE ? HS_NONE : 0;
    return true;
}

static bool place_copy(stager *s, int64_t bytes, hs_copy_place *place)
{
    hs_staging_area *area = s->area;
    if (bytes <= area->memory_left) {
        area->memory_left -= bytes;
        if (!HS_APPEND(&area->arena, &area->buffers, NULL))
            return false;
        place->memory = area->buffers.items[area->buffers.count - 1] = hs_buffer_allocate(bytes);
        return place->memory;
    }
    if (area->file < 0)
        area->file = hs_scratch_file(s->rank->scratch);
    *place = (hs_copy_place){.file = area->file, .address = area->file_bytes};
    area->file_bytes += bytes;
    place->name =
        hs_arena_format(&area->arena, "the scratch file in %s (see --scratch)", s->rank->scratch);
    /* Bands that are not wanted are never written, but tiles may read them. */
    return area->file >= 0 && place->name &&
           (ftruncate(area->file, area->file_bytes) == 0 ||
            hs_fail_errno(errno, "cannot write %s", place->name));
}

static bool make_copies(stager *s)
{
    hs_arena *arena = &s->area->arena;
    hs_storage_layout layout = hs_staged_layout(hs_layout_of(s->source));
    s->copies = HS_NEW(arena, hs_storage *, s->own.count);
    for (int32_t k = 0; s->copies && k < s->own.count; k++) {
        const hs_copy_shape *shape = &s->own.items[k].shape;
        hs_copy_place place = {0};
        if (!place_copy(s, size_of(shape), &place) ||
            !(s->copies[k] = hs_staged_copy_create(arena, &layout, s->bands->edges, shape, place)))
            return false;
    }
    return s->copies;
}

static bool index_orders(stager *s)
{
    s->first_order = HS_NEW(&s->area->arena, int32_t, s->ranks + 1);
    hs_slab *slabs = HS_NEW(&s->area->arena, hs_slab, s->order_count);
    if (!s->first_order || !slabs)
        return false;
    s->wanted.slabs = slabs;
    s->wanted.slab_count = s->order_count;
    for (int32_t k = 0; k < s->order_count; k++) {
        s->first_order[s->orders[k].rank + 1]++;
        slabs[k] = s->orders[k].shape.slab;
    }
    for (int rank = 0; rank < s->ranks; rank++)
        s->first_order[rank + 1] += s->first_order[rank];
    return true;
}

/* A thread holds its band twice, as it was decoded and packed. */
static bool set_up(stager *s)
{
    hs_arena *arena = &s->area->arena;
    const hs_storage_layout *layout = hs_layout_of(s->source);
    int most = s->rank->most_threads;
    int64_t budget = buffer_budget(s->rank);
    hs_band_options options = {
        .tile = s->orders->shape.tile,
        .most_bytes = hs_environment_number("H5SIFT_WINDOW_BYTES", budget / (2 * most + 1)),
        .decoders = (int64_t)most * s->ranks,
    };
    s->bands = HS_NEW(arena, hs_bands, 1);
    if (!s->bands || !index_orders(s) ||
        !hs_choose_bands(arena, layout, &s->wanted, &options, s->bands))
        return false;
    int64_t fitting = budget / (2 * s->bands->bytes + layout->reader_bytes);
    s->threads = (int)hs_max(hs_min(fitting, most), 1);
    s->decoders = HS_NEW(arena, decoder, s->threads);
    s->round = HS_NEW(arena, int64_t, (int64_t)s->threads * s->ranks);
    return s->decoders && s->round && make_copies(s) &&
           (s->ranks == 1 || (s->received = hs_buffer_allocate(s->bands->bytes)));
}

static bool stage_band(const stager *s, decoder *d)
{
    hs_slab band = hs_band_at(s->bands, d->band);
    if (!hs_read_band(&d->reader, s->source, &band, s->bands->bytes, &s->wanted))
        return false;
    for (int32_t k = 0; k < s->own.count; k++) {
        const hs_copy_shape *shape = &s->own.items[k].shape;
        if (hs_band_share(shape, &band) == 0)
            continue;
        hs_pack_band(shape, s->bands->edges, &band, d->reader.records, d->reader.spare);
        if (!hs_store_band(s->copies[k], &band, d->reader.spare))
            return false;
    }
    return true;
}

static void work(void *context, int thread)
{
    const stager *s = context;
    decoder *d = &s->decoders[thread];
    if (d->band != HS_NONE && !stage_band(s, d))
        d->error = *hs_last_error();
}

/* Gives each thread this rank's next band, and tells all ranks. Returns false if no rank has one.
 * Collective. */
static bool start_round(stager *s)
{
    int64_t count = (int64_t)s->threads * s->ranks;
    memset(s->round, 0, (size_t)count * sizeof *s->round);
    for (int k = 0; k < s->threads; k++) {
        s->decoders[k].band = hs_next_band(s->bands, &s->wanted, s->me, s->ranks, &s->dealer);
        s->round[s->me * s->threads + k] = s->decoders[k].band + 1;
    }
    hs_comm_sum(s->rank->comm, s->round, count);
    for (int64_t k = 0; k < count; k++) {
        if (s->round[k] > 0)
            return true;
    }
    return false;
}

static bool decode_round(stager *s)
{
    hs_thread_pool *pool = s->rank->thread_pool;
    int busy = 1;
    while (busy < s->threads && s->decoders[busy].band != HS_NONE)
        busy++;
    if (!hs_check_not_cancelled(s->rank) || !hs_thread_pool_start(pool, busy - 1, work, s))
        return false;
    work(s, 0);
    while (!hs_thread_pool_wait(pool, WAIT_SECONDS)) {
    }
    for (int k = 0; k < busy; k++) {
        if (s->decoders[k].error.status != HS_OK) {
            *hs_last_error() = s->decoders[k].error;
            return false;
        }
    }
    return true;
}

/* The bytes of a rank's k-th copy that a band holds, or 0 if there is no such copy or band. */
static int64_t share_of(const stager *s, int rank, int32_t k, int64_t number, hs_slab *band)
{
    if (number == HS_NONE || k >= s->first_order[rank + 1] - s->first_order[rank])
        return 0;
    *band = hs_band_at(s->bands, number);
    return hs_band_share(&s->orders[s->first_order[rank] + k].shape, band);
}

/* Sends one thread's band to the rank `shift` places on, and receives that of the same thread of
 * the rank as far behind. After a failure it goes on receiving, so that no sender is left waiting.
 */
static bool pass_band(const stager *s, int thread, int shift, bool ok)
{
    int to = (s->me + shift) % s->ranks;
    int from = (s->me + s->ranks - shift) % s->ranks;
    const decoder *d = &s->decoders[thread];
    int64_t steps = hs_max(s->first_order[to + 1] - s->first_order[to], s->own.count);
    for (int32_t k = 0; k < steps; k++) {
        hs_slab band;
        hs_message sent = {to, d->reader.spare, share_of(s, to, k, d->band, &band)};
        if (sent.bytes > 0)
            hs_pack_band(&s->orders[s->first_order[to] + k].shape, s->bands->edges, &band,
                         d->reader.records, d->reader.spare);
        int64_t theirs = s->round[from * s->threads + thread] - 1;
        hs_message received = {from, s->received, share_of(s, s->me, k, theirs, &band)};
        hs_comm_exchange(s->rank->comm, sent, received);
        ok = ok && (received.bytes == 0 || hs_store_band(s->copies[k], &band, s->received));
    }
    return ok;
}

static bool run_rounds(stager *s)
{
    hs_comm *comm = s->rank->comm;
    bool ok = true;
    while (start_round(s)) {
        if (!hs_comm_agree(comm, ok && decode_round(s)))
            return false;
        for (int shift = 1; shift < s->ranks; shift++) {
            for (int thread = 0; thread < s->threads; thread++)
                ok = pass_band(s, thread, shift, ok);
        }
    }
    return hs_comm_agree(comm, ok);
}

/* The time that is not spent in reading the inputs counts as decoding. */
static void close_decoders(stager *s, double seconds)
{
    h5sift_rank_report *report = &s->rank->report;
    for (int k = 0; s->decoders && k < s->threads; k++) {
        hs_read_totals totals = hs_band_reader_close(&s->decoders[k].reader);
        report->stored_bytes += totals.stored_bytes;
        report->decoded_bytes += totals.decoded_bytes;
        report->stage_seconds[H5SIFT_STAGE_READ] += totals.read_seconds / s->threads;
        seconds -= totals.read_seconds / s->threads;
    }
    report->stage_seconds[H5SIFT_STAGE_DECODE] += seconds;
}

bool hs_stage(hs_rank *rank, hs_staging_area *area, const hs_encoded_input *input,
              hs_storage **copies)
{
    double began = hs_seconds();
    const hs_rank_info *info = hs_comm_info(rank->comm);
    stager s = {.rank = rank,
                .area = area,
                .source = input->uses.items->fetch->array->storage,
                .wanted = {.uses = input->uses.items, .use_count = input->uses.count},
                .me = info->rank,
                .ranks = info->ranks};
    int32_t *places = HS_NEW(&area->arena, int32_t, input->uses.count);
    if (!hs_comm_agree(rank->comm, places && list_own_orders(&s, input, places)) || !places)
        return false;
    int64_t bytes = 0;
    s.orders =
        hs_comm_concatenate(rank->comm, s.own.items, s.own.count * (int64_t)sizeof(order), &bytes);
    s.order_count = (int32_t)(bytes / (int64_t)sizeof(order));
    bool ok = s.orders;
    if (ok && s.order_count > 0) {
        bool is_ready = set_up(&s);
        ok = hs_comm_agree(rank->comm, is_ready) && is_ready && run_rounds(&s);
    }
    for (int32_t k = 0; ok && k < input->uses.count; k++)
        copies[k] = places[k] == HS_NONE || !s.copies ? NULL : s.copies[places[k]];
    close_decoders(&s, hs_seconds() - began);
    hs_buffer_release(s.received);
    free(s.orders);
    return ok;
}

void hs_staging_area_free(hs_staging_area *area)
{
    for (int32_t k = 0; k < area->buffers.count; k++)
        hs_buffer_release(area->buffers.items[k]);
    if (area->file >= 0)
        close(area->file);
    hs_arena_free(&area->arena);
}
