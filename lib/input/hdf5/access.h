/* Calling HDF5 on an input: taking its lock, opening the file, and explaining failures.
 *
 * Bracket every use of HDF5 with hs_hdf5_enter and hs_hdf5_leave. Unless its header says otherwise,
 * each function of this folder must be called between the two. None is collective. */
#ifndef HS_INPUT_HDF5_ACCESS_H
#define HS_INPUT_HDF5_ACCESS_H

#include "hdf5/scope.h"
#include "input/model/object.h"

/* Open and close a scope. Leaving the outermost also forgets which input a crash would be blamed
 * on. */
hs_hdf5_scope hs_hdf5_enter(void);
void hs_hdf5_leave(hs_hdf5_scope scope);

/* Returns the innermost message on HDF5's error stack. Call it straight after the call that failed,
 * since most HDF5 calls clear the stack. */
const char *hs_hdf5_cause(void);

/* Closes an identifier of any kind, and ignores an invalid one. */
void hs_hdf5_release(hid_t id);

/* Opens a file read-only. On failure it returns a negative id, and the error says what the file is
 * instead and what the user can do about it. */
hid_t hs_hdf5_open(const char *name);

#endif
