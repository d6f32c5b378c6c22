/* Runs HDF5 on a file descriptor of ours, through a virtual file driver that never reports a failed
 * write to HDF5.
 *
 * HDF5 cannot close a file that it has failed to write, and then crashes or prints as the process
 * exits. The driver therefore records the failure in the session, where the caller checks it. The
 * driver also takes no file locks, which Lustre may lack. */
#ifndef HS_OUTPUT_DRIVER_H
#define HS_OUTPUT_DRIVER_H

#include <stdint.h>

#include "hdf5/scope.h"

typedef struct {
    int descriptor;
    const char *name; /* for messages */
    bool failed;      /* a write failed, and the thread's latest error says how */
    int64_t bytes;    /* the space that HDF5 has allocated, and so the file's final length */

    /* While hs_hdf5_reserve_chunk runs, the buffer that stands for the chunk's bytes, and then the
     * address at which HDF5 would have written them. */
    const void *placeholder;
    int64_t placeholder_address;

    /* Pass `access` to H5Fcreate or H5Fopen, which then use the descriptor whatever name they are
     * given. */
    hid_t driver, access;
    hs_hdf5_scope scope;
} hs_hdf5_session;

/* Opens a scope for calls to HDF5, and registers the driver. Call hs_hdf5_end
 * afterwards, even if this fails. */
bool hs_hdf5_begin(hs_hdf5_session *session, int descriptor, const char *name);
void hs_hdf5_end(hs_hdf5_session *session);

/* Gives a dataset a chunk of `bytes` bytes without writing them, and returns its address in the
 * file, or HS_NONE on failure. `placeholder` must have that many bytes, which are never touched.
 *
 * HDF5 1.10 can tell the address of an allocated chunk only by a search through all chunks. So this
 * asks it to write the chunk, and the driver notes the address instead. */
int64_t hs_hdf5_reserve_chunk(hs_hdf5_session *session, hid_t dataset, const hsize_t *origin,
                              const void *placeholder, int64_t bytes);

/* Closes an HDF5 identifier of any kind, and ignores an invalid one. It preserves HDF5's error
 * stack, which a plain close would clear. */
void hs_hdf5_close(hid_t id);

#endif
