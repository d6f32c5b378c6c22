/* What every public call does on its way in and out. */
#ifndef HS_API_STATE_CALL_H
#define HS_API_STATE_CALL_H

#include "api/state/state.h"

/* Starts a call that may use threads, the GPU or other ranks. It fails if the query is NULL, or if
 * it was inherited through fork(), which leaves those behind; the query's message then says so. */
bool hs_begin_call(h5sift_query *query);
/* Returns the call's status. After a failure it copies the thread's error into the query. */
h5sift_status hs_end_call(h5sift_query *query, bool ok);
/* Does the same for a call that only changes the set-up, which is harmless after fork(). */
bool hs_is_usable(h5sift_query *query);
/* Does the same for a collective call, and checks that all ranks make it with the same arguments,
 * of which it takes a fingerprint. Collective. */
bool hs_begin_collective(h5sift_query *query, const char *call, uint64_t arguments);

/* Extends a hash by some bytes, or by a text that may be NULL. Ranks compare such hashes instead of
 * their whole set-up. */
uint64_t hs_fingerprint(uint64_t fingerprint, const void *data, size_t bytes);
uint64_t hs_fingerprint_text(uint64_t fingerprint, const char *text);
/* Collective. */
bool hs_same_on_all_ranks(hs_comm *comm, uint64_t fingerprint);

#endif
