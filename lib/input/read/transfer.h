/* Strided copies of records, from memory or from a file.
 *
 * A caller fills in an hs_transfer, simplifies it, and then executes it with hs_transfer_copy or
 * hs_transfer_read. */
#ifndef HS_INPUT_READ_TRANSFER_H
#define HS_INPUT_READ_TRANSFER_H

#include "input/model/object.h"
#include "input/read/source.h"
#include "input/read/types.h"

/* Reading a gap of this size costs about as much as the system call that would skip it. */
#define HS_GAP_BYTES (4 * HS_KIB)

/* The memory that receives a slab. Strides are in bytes. */
typedef struct {
    char *data;
    int64_t strides[HS_MAX_AXES];
} hs_destination;

/* A copy of contiguous runs of `size` bytes, with count[axis] steps along each axis. `to` and
 * `from` are the strides in bytes, and are not negative. */
typedef struct {
    int axes;
    int64_t size;
    int64_t count[HS_MAX_AXES], to[HS_MAX_AXES], from[HS_MAX_AXES];
} hs_transfer;

/* Drops axes of length 1, merges neighbouring axes where the strides allow it, and makes the runs
 * as long as possible. A transfer that is left with no axes is one contiguous copy. */
void hs_transfer_simplify(hs_transfer *transfer);
/* Executes a transfer within memory. */
void hs_transfer_copy(const hs_transfer *transfer, char *to, const char *from);
/* Executes only `count` steps along one axis, with all of the axes inside it. */
void hs_transfer_copy_steps(const hs_transfer *transfer, int axis, int64_t count, char *to,
                            const char *from);

/* Sets the strides for a slab whose records are packed in C order. */
void hs_set_packed_strides(hs_destination *destination, const hs_slab *slab, int64_t record_size);
/* Returns the simplified transfer that copies a slab's packed records to `target`. */
hs_transfer hs_plan_scatter(const hs_slab *slab, int64_t record_size,
                            const hs_destination *destination);
/* Returns the simplified transfer that repeats one record throughout a slab. */
hs_transfer hs_plan_fill(const hs_slab *slab, int64_t record_size,
                         const hs_destination *destination);
/* Sets every record of a slab to the dataset's fill value. */
void hs_fill_slab(const hs_dataset *dataset, const hs_slab *slab,
                  const hs_destination *destination);

/* An open input or scratch file, with its name for error messages. */
typedef struct {
    int descriptor;
    const char *name;
} hs_descriptor;

/* Reads one range of a file, and adds it to the reader's totals. While the reader is prefetching,
 * it only advises the kernel of the range. */
bool hs_read_range(hs_reader *reader, hs_descriptor file, void *to, int64_t bytes, int64_t address);
/* Executes a simplified transfer from a file, starting at `address`. Short runs with small gaps
 * between them are read together and then picked apart, which MPI-IO calls data sieving. */
bool hs_transfer_read(hs_reader *reader, const hs_transfer *transfer, char *to, hs_descriptor file,
                      int64_t address);
/* Does the same, and on the way reverses the bytes of elements of the size `swap`, unless it is 0.
 */
bool hs_transfer_read_swapped(hs_reader *reader, const hs_transfer *transfer, char *to,
                              hs_descriptor file, int64_t address, int swap);

/* Executes a simplified transfer from the mapping of a held file. If the data lies `in_records`
 * among other variables, that skips the gaps, which sieving copies too. It also swaps bytes in the
 * same pass. Returns false, with no error, if the file is not mapped or cached, or if
 * hs_transfer_read_swapped is as fast. */
bool hs_gather_mapped(hs_reader *reader, const hs_file *file, const hs_transfer *transfer, char *to,
                      int64_t address, int swap, bool in_records);

/* Cuts a slab of several records in two along its outermost axis, so that each half is consecutive
 * in C order. It returns the first half, and leaves the second. */
hs_slab hs_take_first_half(hs_slab *slab);

#endif
