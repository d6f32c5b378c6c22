/* Rank 0's view of results, which may be spread over the ranks and be larger than memory. Values
 * come a block at a time; after a failure or a signal they are all zero. */
#ifndef APP_VALUES_H
#define APP_VALUES_H

#include "h5sift.h"
#include "text.h"

/* The other ranks answer rank 0's requests until it dismisses them. */
void values_serve(h5sift_query *query);
void values_dismiss(void);

typedef struct {
    h5sift_query *query;
    const h5sift_result *result;
    int64_t count;
    int64_t first, held; /* the elements in `block` */
    char *block;
} values;

/* `result` may be NULL, and then there are none. */
values values_open(h5sift_query *query, const h5sift_result *result);
void values_close(values *from);

/* By flat position. An empty cell is NaN. */
double value_at(values *from, int64_t position);
/* Floats have at most `digits` digits, as in format_real. */
phrase value_text(values *from, int64_t position, int digits);

/* One axis of a result, and what its cells stand for. */
typedef struct {
    int64_t length;
    phrase title;       /* with its units */
    values edges;       /* of a bin axis */
    values coordinates; /* of a kept axis that has them */
    bool is_binned;
    bool is_logarithmic;
    bool by_integer; /* a bin for each integer */
    int digits;      /* that tell its edges apart */
} result_axis;

result_axis axis_open(h5sift_query *query, const h5sift_result *result, int axis);
void axis_close(result_axis *axis);
/* The bin, coordinate or index of the cells from `first` to before `end`. */
phrase axis_label(result_axis *axis, int64_t first, int64_t end);

/* "NAME (UNITS)" */
phrase with_units(const char *name, const char *units);
/* Whether a statement made it, other than a selection; and not as an aside, like edges. */
bool is_main_array(const h5sift_result *result);

#endif
