/* The state of a catalogue, which only the files in this folder see. */
#ifndef HS_INPUT_CATALOG_STATE_H
#define HS_INPUT_CATALOG_STATE_H

#include "input/catalog/join.h"
#include "input/model/paths.h"
#include "input/read/options.h"

/* Files that are joined with each other: the job's inputs, or the files of one read(). */
typedef struct {
    const char *given; /* the name or pattern in read(); NULL for the inputs */
    hs_texts files;
    hs_texts patterns;           /* the absolute paths, with wildcards, that statements ask for */
    hs_map by_pattern;           /* the index of each in `patterns` */
    hs_file_metadata **metadata; /* the metadata of each file */
} hs_file_set;

typedef struct hs_catalog {
    const hs_input_options *options;
    hs_arena arena;
    const char *group; /* --group, as an absolute pattern */
    hs_file_set inputs;
    HS_LIST(hs_file_set *) sets; /* all sets, with the inputs first */
    hs_map by_file;              /* the sets of read(), by their `given` name */
    hs_map attributes;           /* the names of the attributes to read; all others are skipped */
    hs_map results;              /* the names of the results that statements use */
    bool has_stacks;    /* some statement has stack(), which compares joined coordinates too */
    hs_texts all_files; /* see hs_catalog_files */

    hs_sources sources;
    hs_joiner joiner;
    hs_map found; /* the arrays that references have resolved to */
    HS_LIST(const hs_array *)
    all_columns; /* the columns of `select *`, once has_all_columns is set */
    bool has_all_columns;
} hs_catalog;

#endif
