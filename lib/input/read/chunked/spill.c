/* Undoes a chunk's filters one after another in constant memory. Each filter streams its input
 * block by block into a new range of the scratch file, which is the next filter's input. */
#include "input/read/chunked/spill.h"

#include <zlib.h>
#ifdef HS_HAVE_ZSTD
#include <zstd.h>
#endif

#include "base/system.h"
#include "input/codec/bytes.h"
#include "input/read/reader_state.h"
#include "input/read/transfer.h"

#define BLOCK_BYTES HS_MIB
#define SCRATCH_NAME "the scratch file (see --scratch)"

/* A range of the input file or of the scratch file. */
typedef struct {
    hs_descriptor file;
    int64_t address, bytes;
} file_range;

typedef struct {
    hs_reader *reader;
    const hs_chunk *chunk;
    uint32_t skipped;
    int64_t row_bytes;
    uint8_t *in, *out; /* buffers of BLOCK_BYTES each */
    file_range from,
        to; /* the current filter's input and output; to.bytes grows up to `capacity` */
    int64_t capacity;
} spill_state;

static bool read_block(const spill_state *s, uint8_t *to, int64_t bytes, int64_t offset)
{
    return hs_read_at(s->from.file.descriptor, s->from.file.name, to, bytes,
                      s->from.address + offset);
}

static bool append(spill_state *s, const uint8_t *block, int64_t bytes)
{
    if (s->to.bytes + bytes > s->capacity)
        return hs_fail("it decodes to more bytes than a chunk has");
    s->to.bytes += bytes;
    return hs_write_at(s->to.file.descriptor, s->to.file.name, block, bytes,
                       s->to.address + s->to.bytes - bytes);
}

static bool check_fletcher(spill_state *s, const hs_filter *filter)
{
    hs_fletcher fletcher = {0};
    s->from.bytes -= 4;
    if (s->from.bytes < 0)
        return hs_fail_decoding(filter);
    for (int64_t done = 0; done < s->from.bytes; done += BLOCK_BYTES) {
        int64_t bytes = hs_min(BLOCK_BYTES, s->from.bytes - done);
        if (!read_block(s, s->in, bytes, done))
            return false;
        hs_fletcher_add(&fletcher, s->in, bytes);
    }
    return read_block(s, s->in, 4, s->from.bytes) &&
           (hs_fletcher_matches(&fletcher, s->in) || hs_fail_decoding(filter));
}

/* The shuffle filter stores byte k of all elements together, so each block of the output needs one
 * read from each of the `size` byte planes. */
static bool stream_shuffle(spill_state *s, int64_t size)
{
    int64_t all = s->from.bytes / size;
    for (int64_t done = 0, count = 0; done < all; done += count) {
        count = hs_min(BLOCK_BYTES / size, all - done);
        for (int64_t plane = 0; plane < size; plane++)
            if (!read_block(s, s->in + plane * count, count, plane * all + done))
                return false;
        hs_unshuffle(s->out, s->in, count * size, size);
        if (!append(s, s->out, count * size))
            return false;
    }
    int64_t left = s->from.bytes - all * size;
    return read_block(s, s->in, left, all * size) && append(s, s->in, left);
}

static bool stream_deflate(spill_state *s, const hs_filter *filter)
{
    z_stream z = {0};
    int status = inflateInit(&z);
    bool ok = true;
    for (int64_t done = 0; ok && status == Z_OK;) {
        if (z.avail_in == 0) {
            z.next_in = s->in;
            z.avail_in = (uInt)hs_min(BLOCK_BYTES, s->from.bytes - done);
            ok = read_block(s, s->in, z.avail_in, done);
            done += z.avail_in;
        }
        z.next_out = s->out;
        z.avail_out = BLOCK_BYTES;
        status = ok ? inflate(&z, Z_NO_FLUSH) : Z_ERRNO;
        ok = ok && append(s, s->out, BLOCK_BYTES - z.avail_out);
    }
    inflateEnd(&z);
    return ok && (status == Z_STREAM_END || hs_fail_decoding(filter));
}

static bool stream_zstd(spill_state *s, const hs_filter *filter)
{
    bool ok = true;
    size_t wanted = 1; /* zero once the frame is complete */
#ifdef HS_HAVE_ZSTD
    ZSTD_DCtx *context = ZSTD_createDCtx();
    ZSTD_inBuffer in = {s->in, 0, 0};
    for (int64_t done = 0; ok && context && wanted && !ZSTD_isError(wanted);) {
        if (in.pos == in.size) {
            in = (ZSTD_inBuffer){s->in, (size_t)hs_min(BLOCK_BYTES, s->from.bytes - done), 0};
            ok = read_block(s, s->in, (int64_t)in.size, done);
            done += (int64_t)in.size;
        }
        ZSTD_outBuffer out = {s->out, BLOCK_BYTES, 0};
        wanted = ZSTD_decompressStream(context, &out, &in);
        ok = ok && append(s, s->out, (int64_t)out.pos);
        if (in.size == 0 && out.pos == 0)
            break;
    }
    ZSTD_freeDCtx(context);
#else
    (void)s;
#endif
    return ok && (wanted == 0 || hs_fail_decoding(filter));
}

/* Undoes one filter into new scratch space, and frees the space of its input. Without a filter it
 * only copies. */
static bool stream_filter(spill_state *s, hs_sources *sources, const hs_filter *filter)
{
    s->to = (file_range){0};
    if (!hs_scratch_allocate(sources, s->capacity, &s->to.address))
        return false;
    s->to.file = (hs_descriptor){sources->scratch, SCRATCH_NAME};
    bool ok = false;
    if (!filter)
        ok = stream_shuffle(s, 1);
    else if (filter->id == HS_SHUFFLE)
        ok = stream_shuffle(s, filter->values[0]);
    else
        ok = filter->id == HS_DEFLATE ? stream_deflate(s, filter) : stream_zstd(s, filter);
    if (s->from.file.descriptor == sources->scratch)
        hs_scratch_free(sources, s->from.address, s->capacity);
    s->from = s->to;
    return ok;
}

static bool open_spill(hs_pool_entry *entry, void *context)
{
    spill_state *s = context;
    hs_spilled_chunk *spill = entry->owner;
    const hs_data_source *source = spill->source;
    const hs_dataset *dataset = source->dataset;
    int64_t bytes = hs_chunk_bytes(dataset);
    s->in = hs_work_buffer_reserve(&s->reader->stored, 2 * BLOCK_BYTES);
    if (!s->in)
        return false;
    s->out = s->in + BLOCK_BYTES;
    s->capacity = bytes + bytes / 8 + HS_KIB;
    s->from =
        (file_range){{source->file->descriptor, dataset->file}, s->chunk->address, s->chunk->bytes};
    bool ok = true;
    for (int32_t k = dataset->filter_count - 1; ok && k >= 0; k--) {
        const hs_filter *filter = &dataset->filters[k];
        if (!(s->skipped >> k & 1U))
            ok = filter->id == HS_FLETCHER32 ? check_fletcher(s, filter)
                                             : stream_filter(s, source->sources, filter);
    }
    /* If a checksum was the only filter, the records are still in the input. */
    ok = ok && (s->to.file.name || stream_filter(s, source->sources, NULL)) &&
         (s->from.bytes == bytes || s->from.bytes == s->row_bytes ||
          hs_fail_length(s->from.bytes, bytes));
    if (!ok && s->to.file.name)
        hs_scratch_free(source->sources, s->to.address, s->capacity);
    spill->address = s->from.address;
    entry->cost = bytes;
    s->reader->totals.stored_bytes += s->chunk->bytes;
    s->reader->totals.decoded_bytes += bytes;
    return ok;
}

bool hs_hold_spilled_chunk(hs_reader *reader, hs_spilled_chunk *spill, const hs_chunk *chunk,
                           uint32_t skipped, int64_t row_bytes)
{
    spill_state s = {.reader = reader, .chunk = chunk, .skipped = skipped, .row_bytes = row_bytes};
    return hs_pool_hold(&spill->source->sources->spills, &spill->entry, open_spill, &s);
}
