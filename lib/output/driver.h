/* HDF5 on a descriptor of ours, through a file driver whose writes never seem to fail.
 *
 * HDF5 cannot close a file that it has failed to write, and then crashes or prints as the process
 * exits. So the driver keeps the failure for us. It also takes no locks, which Lustre may lack. */
#ifndef HS_OUTPUT_DRIVER_H
#define HS_OUTPUT_DRIVER_H

#include <hdf5.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int descriptor;
    const char *name; /* for messages */
    bool failed;      /* the thread's latest error says how */
    int64_t bytes;    /* that HDF5 has given out: the length that the file must have */

    hid_t driver, access; /* `access` is for H5Fcreate and H5Fopen, which take any name */
    H5E_auto2_t printer;
    void *printer_context;
} hs_hdf5_session;

/* Takes the HDF5 lock, and keeps HDF5 from printing. `end` must follow, even if this fails. */
bool hs_hdf5_begin(hs_hdf5_session *session, int descriptor, const char *name);
void hs_hdf5_end(hs_hdf5_session *session);

/* Closes an identifier of any kind, unless it is invalid. Keeps HDF5's record of an error. */
void hs_hdf5_close(hid_t id);

#endif
