/* A journal collects a rank's pieces of an array that grows over many runs. It holds one buffer of
 * a fixed size, and all earlier pieces lie in a scratch file, so neither its memory nor the time
 * for another piece grows with their number. */
#ifndef HS_OUTPUT_JOURNAL_H
#define HS_OUTPUT_JOURNAL_H

#include "data/result.h"
#include "output/spill_pool.h"
#include "output/store_types.h"

/* To make one, zero it and set the first two members. */
struct hs_journal {
    hs_spill_buffer *scratch; /* which many journals may share */
    int64_t capacity;         /* of its buffer, in bytes; at least 256 */
    /* The bytes of the array that are complete. Pieces past them are not delivered, so a step that
     * failed halfway leaves no trace. */
    int64_t complete_bytes;

    char *buffer;
    int64_t used, last_piece;
    int64_t saved_segments, first_address, next_address;
};

/* Adds bytes that belong at `offset` of the array. Offsets must rise from call to call. */
bool hs_journal_add(hs_journal *journal, int64_t offset, const void *data, int64_t bytes);
/* Passes the pieces to the receiver in order. They may end within an element. */
bool hs_journal_deliver(const hs_journal *journal, hs_receiver receiver, void *context);
void hs_journal_free(hs_journal *journal);

#endif
