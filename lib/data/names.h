/* The names in statements, and the interface through which the query compiler resolves them. */
#ifndef HS_DATA_NAMES_H
#define HS_DATA_NAMES_H

#include "data/array.h"

/* A reference to a dataset, a compound member or an attribute, as a statement writes it. */
typedef struct {
    const char *file; /* the file that read() names, or NULL for the inputs */
    const char *path; /* may be relative, and may hold wildcards */
    int member_count;
    const char *const *members;
    const char *attribute; /* or NULL */
    bool raw;              /* asks for the stored values, without unpacking or `_Unsigned` */
    bool stacked;          /* asks for the pieces along a new first axis, as stack() does */
} hs_reference;

/* Everything that a job's statements mention. It is collected before any file is opened, so that
 * each file need be opened only once. */
typedef struct {
    /* Only `file` and `path` are used. Some references may name nothing in the files. */
    const hs_reference *references;
    int32_t reference_count;
    const char *const *attributes;
    int32_t attribute_count;
    const char *const *results; /* those references that mean an earlier result */
    int32_t result_count;
    bool everything; /* some statement has `select *` */
    bool stacks;     /* some statement has stack() */
} hs_mentions;

/* The callbacks that resolve names, which keep the query compiler independent of the input. What
 * they return outlives the job, and the same name always gives the same object. */
typedef struct {
    void *context;
    /* Looks up a reference. If the path names nothing at all, it succeeds and sets *array to NULL.
     * Any other problem is a failure. */
    bool (*find)(void *context, const hs_reference *reference, const hs_array **array);
    /* Lists the datasets and compound members that `*` may stand for. */
    bool (*everything)(void *context, const hs_array *const **arrays, int32_t *count);
    /* Returns the existing name that is nearest to a misspelt reference, or NULL. */
    const char *(*nearest)(void *context, const hs_reference *reference);
} hs_names;

#endif
