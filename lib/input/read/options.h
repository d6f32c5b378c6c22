/* The settings of a job that concern its inputs. The catalogue receives them, and shares them with
 * the readers. */
#ifndef HS_INPUT_READ_OPTIONS_H
#define HS_INPUT_READ_OPTIONS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const char *const *inputs; /* names, patterns and @lists, as the user gave them; may be none */
    int32_t input_count;
    const char *group; /* the group that relative paths start from, or NULL */
    bool skip_absent;  /* leave out the files that lack a dataset, instead of failing */
    int64_t
        chunk_bytes; /* a larger filtered chunk is decoded to disk instead of memory; 0: no limit */
    const char *scratch; /* the folder for that, or NULL for the working folder */
    bool map;            /* allow hs_map_slab to mmap files, which installs a SIGBUS handler */
    bool through_hdf5;   /* read everything with H5Dread, to check the direct path against */
    const atomic_bool *cancelled; /* checked before a file's metadata is read; may be NULL */
} hs_input_options;

#endif
