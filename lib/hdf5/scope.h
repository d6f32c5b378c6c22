/* Shares HDF5 between our threads, and with a host application whose error handler must survive.
 * HDF5 is seldom built to be thread-safe, so all calls into it are made within a scope. */
#ifndef HS_HDF5_SCOPE_H
#define HS_HDF5_SCOPE_H

#include <hdf5.h>
#include <stdbool.h>

typedef struct {
    H5E_auto2_t print; /* the error handler that was installed before, and its argument */
    void *context;
    bool is_outermost;
} hs_hdf5_scope;

/* Takes the HDF5 lock and stops HDF5 from printing errors, until the result is passed to
 * hs_hdf5_close_scope. Scopes may nest. */
hs_hdf5_scope hs_hdf5_open_scope(void);
void hs_hdf5_close_scope(hs_hdf5_scope scope);

/* Keeps HDF5 from cleaning up as the process exits. After it has met a damaged file it cannot, and
 * prints "infinite loop closing library". Call this before any use of HDF5, and only in a process
 * where nobody else relies on HDF5 to close files at exit. */
void hs_hdf5_skip_exit_handler(void);

#endif
