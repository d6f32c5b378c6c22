/* A band grows from one chunk, first towards the shape of a tile, since the part that a band and a
 * tile have in common is what one read of the copy gets. */
#include "plan/bands.h"

/* A band of this size stays in cache while it is packed. It is made larger only to keep the reads
 * of the copy at least READ_BYTES long. */
#define BAND_BYTES (2 * HS_MIB)
#define READ_BYTES (32 * HS_KIB)

void hs_enclose_slab(hs_slab *slab, const hs_slab *other)
{
    for (int d = 0; d < slab->axes; d++) {
        int64_t last = hs_max(hs_last_index(slab, d), hs_last_index(other, d));
        slab->start[d] = hs_min(slab->start[d], other->start[d]);
        slab->step[d] = 1;
        slab->count[d] = last + 1 - slab->start[d];
    }
}

typedef struct {
    const hs_storage_layout *layout;
    hs_slab all; /* the box around the chunks that are needed */
    int64_t extent[HS_MAX_AXES], tile[HS_MAX_AXES];
} chooser;

static int64_t band_bytes(const chooser *c)
{
    return hs_product(c->extent, c->all.axes) * c->layout->record_size;
}

static int64_t read_bytes(const chooser *c)
{
    int64_t bytes = c->layout->record_size;
    for (int d = 0; d < c->all.axes; d++)
        bytes *= hs_min(c->extent[d], c->tile[d]);
    return bytes;
}

/* Doubles the band along its innermost axis that is shorter than `limit`, if there is one. */
static bool double_band(chooser *c, const int64_t *limit)
{
    for (int d = c->all.axes - 1; d >= 0; d--) {
        if (c->extent[d] < limit[d]) {
            c->extent[d] = hs_min(2 * c->extent[d], c->all.count[d]);
            return true;
        }
    }
    return false;
}

static void choose_extent(chooser *c, const hs_band_options *options)
{
    const hs_storage_layout *layout = c->layout;
    int axes = c->all.axes;
    for (int d = 0; d < axes; d++) {
        int64_t chunk = layout->whole_chunks ? hs_longest_chunk(layout, d) : 1;
        c->extent[d] = hs_min(chunk, c->all.count[d]);
    }
    int64_t fair = hs_product(c->all.count, axes) / options->decoders * layout->record_size;
    int64_t most = hs_min(options->most_bytes, fair);
    while (2 * band_bytes(c) <= most &&
           (2 * band_bytes(c) <= BAND_BYTES || read_bytes(c) < READ_BYTES)) {
        if (!double_band(c, c->tile) &&
            (2 * band_bytes(c) > BAND_BYTES || !double_band(c, c->all.count)))
            break;
    }
}

/* A band ends with the last chunk that it holds whole, or within a chunk that is longer than it. */
static bool cut_axis(hs_arena *arena, const chooser *c, int d, hs_band_edges *edges)
{
    int64_t end = c->all.start[d] + c->all.count[d];
    for (int64_t at = c->all.start[d]; HS_APPEND(arena, edges, at);) {
        if (at == end)
            return true;
        int64_t next = hs_min(at + c->extent[d], end);
        int64_t boundary =
            next == c->layout->shape.extent[d] ? next : hs_chunk_around(c->layout, d, next).start;
        if (!c->layout->whole_chunks)
            boundary = hs_min(boundary, hs_chunk_around(c->layout, d, at).end);
        at = boundary > at ? boundary : next;
    }
    return false;
}

bool hs_is_wanted(const hs_staged_part *wanted, const hs_slab *box)
{
    return hs_any_slab_meets(wanted->slabs, wanted->slab_count, box) &&
           hs_any_use_needs(wanted->uses, wanted->use_count, box);
}

bool hs_choose_bands(hs_arena *arena, const hs_storage_layout *layout, const hs_staged_part *wanted,
                     const hs_band_options *options, hs_bands *bands)
{
    chooser c = {.layout = layout, .all = *wanted->slabs};
    for (int32_t k = 0; k < wanted->slab_count; k++)
        hs_enclose_slab(&c.all, &wanted->slabs[k]);
    for (int d = 0; d < c.all.axes; d++) {
        if (layout->whole_chunks) {
            int64_t end = hs_chunk_around(layout, d, hs_last_index(&c.all, d)).end;
            c.all.start[d] = hs_chunk_around(layout, d, c.all.start[d]).start;
            c.all.count[d] = end - c.all.start[d];
        }
        c.tile[d] = hs_min(options->tile[d] * wanted->slabs->step[d], c.all.count[d]);
    }
    choose_extent(&c, options);
    *bands = (hs_bands){.layout = layout, .count = 1, .bytes = band_bytes(&c)};
    for (int d = 0; d < c.all.axes; d++) {
        if (!cut_axis(arena, &c, d, &bands->edges[d]))
            return false;
        bands->count *= bands->edges[d].count - 1;
    }
    return true;
}

hs_slab hs_band_at(const hs_bands *bands, int64_t number)
{
    hs_slab band = {.axes = bands->layout->shape.axes};
    for (int d = band.axes - 1; d >= 0; d--) {
        const int64_t *edge = bands->edges[d].items + number % (bands->edges[d].count - 1);
        number /= bands->edges[d].count - 1;
        band.start[d] = edge[0];
        band.step[d] = 1;
        band.count[d] = edge[1] - edge[0];
    }
    return band;
}

/* Bands that are parts of one large chunk must go to one rank, which decodes it to disk. */
static int owner_of(const hs_bands *bands, int64_t dealt, const hs_slab *band, int ranks)
{
    const hs_storage_layout *layout = bands->layout;
    if (layout->whole_chunks)
        return (int)(dealt % ranks);
    int64_t chunk = 0;
    for (int d = 0; d < band->axes; d++)
        chunk = chunk * hs_ceil_div(layout->shape.extent[d], layout->chunk[d]) +
                hs_chunk_around(layout, d, band->start[d]).start / layout->chunk[d];
    return (int)(chunk % ranks);
}

int64_t hs_next_band(const hs_bands *bands, const hs_staged_part *wanted, int rank, int ranks,
                     hs_band_dealer *dealer)
{
    while (dealer->next < bands->count) {
        int64_t number = dealer->next++;
        hs_slab band = hs_band_at(bands, number);
        if (hs_is_wanted(wanted, &band) && owner_of(bands, dealer->dealt++, &band, ranks) == rank)
            return number;
    }
    return HS_NONE;
}
