/* A full buffer is saved as a segment of the scratch file. Each segment names the address of the
 * next, so no list of them is held in memory. */
#include "output/journal.h"

#include "base/memory.h"

typedef struct {
    int64_t used, next_address;
} segment_header;

/* The piece's bytes follow it, and the next header follows them at a multiple of its size. */
typedef struct {
    int64_t offset, bytes;
} piece_header;

static piece_header *piece_at(char *segment, int64_t position)
{
    return (void *)(segment + position);
}

static int64_t align_header(int64_t position)
{
    return hs_round_up(position, sizeof(piece_header));
}

static bool save_segment(hs_journal *journal)
{
    if (journal->saved_segments == 0) {
        if (!hs_spill_buffer_reserve(journal->scratch, journal->capacity, &journal->first_address))
            return false;
        journal->next_address = journal->first_address;
    }
    segment_header header = {.used = journal->used};
    if (!hs_spill_buffer_reserve(journal->scratch, journal->capacity, &header.next_address))
        return false;
    memcpy(journal->buffer, &header, sizeof header);
    if (!hs_spill_buffer_write(journal->scratch, journal->next_address, journal->buffer,
                               journal->capacity))
        return false;
    journal->saved_segments++;
    journal->next_address = header.next_address;
    journal->used = journal->last_piece = 0;
    return true;
}

/* Returns the piece that bytes at this offset extend, with room for at least one more. */
static piece_header *open_piece(hs_journal *journal, int64_t offset)
{
    piece_header *last = piece_at(journal->buffer, journal->last_piece);
    if (journal->last_piece && last->offset + last->bytes == offset &&
        journal->used < journal->capacity)
        return last;
    if (align_header(journal->used) + (int64_t)sizeof *last >= journal->capacity &&
        !save_segment(journal))
        return NULL;
    journal->last_piece = align_header(hs_max(journal->used, sizeof(segment_header)));
    journal->used = journal->last_piece + (int64_t)sizeof *last;
    last = piece_at(journal->buffer, journal->last_piece);
    *last = (piece_header){.offset = offset};
    return last;
}

bool hs_journal_add(hs_journal *journal, int64_t offset, const void *data, int64_t bytes)
{
    if (!journal->buffer && !(journal->buffer = hs_buffer_allocate(journal->capacity)))
        return false;
    for (int64_t done = 0, length = 0; done < bytes; done += length) {
        piece_header *piece = open_piece(journal, offset + done);
        if (!piece)
            return false;
        length = hs_min(bytes - done, journal->capacity - journal->used);
        memcpy(journal->buffer + journal->used, (const char *)data + done, (size_t)length);
        journal->used += length;
        piece->bytes += length;
    }
    return true;
}

static bool deliver_segment(const hs_journal *journal, char *segment, int64_t used,
                            hs_receiver receiver, void *context)
{
    for (int64_t position = sizeof(segment_header); position < used;) {
        const piece_header *piece = piece_at(segment, position);
        int64_t bytes = hs_min(piece->bytes, journal->complete_bytes - piece->offset);
        if (bytes > 0 && !receiver(context, piece->offset, piece + 1, bytes))
            return false;
        position = align_header(position + (int64_t)sizeof *piece + piece->bytes);
    }
    return true;
}

bool hs_journal_deliver(const hs_journal *journal, hs_receiver receiver, void *context)
{
    char *segment = hs_buffer_allocate(journal->saved_segments ? journal->capacity : 1);
    bool ok = segment != NULL;
    segment_header header = {.next_address = journal->first_address};
    for (int64_t k = 0; ok && k < journal->saved_segments; k++) {
        ok =
            hs_spill_buffer_read(journal->scratch, header.next_address, segment, journal->capacity);
        memcpy(&header, segment, sizeof header);
        ok = ok && deliver_segment(journal, segment, header.used, receiver, context);
    }
    hs_buffer_release(segment);
    return ok && deliver_segment(journal, journal->buffer, journal->used, receiver, context);
}

void hs_journal_free(hs_journal *journal)
{
    hs_buffer_release(journal->buffer);
}
