/* Refuses to pair a row of one input file with a row of another, or likewise the rows of two groups
 * that a wildcard matches. */
#include "query/bind/align/files.h"

#include "query/bind/align/labels.h"

/* Returns the first input in which both have rows that start at different places, or HS_NONE. */
static int32_t shifted_input(const hs_array *a, const hs_array *b)
{
    for (int32_t i = 0, k = 0; i < a->piece_count && k < b->piece_count;) {
        bool first_is_empty = a->piece_starts[i] == a->piece_starts[i + 1];
        if (first_is_empty || b->piece_starts[k] == b->piece_starts[k + 1]) {
            i += first_is_empty;
            k += !first_is_empty;
            continue;
        }
        int32_t file = (int32_t)hs_min(a->piece_files[i], b->piece_files[k]);
        if (a->piece_files[i] == b->piece_files[k] && a->piece_starts[i] != b->piece_starts[k])
            return file;
        while (i < a->piece_count && a->piece_files[i] == file)
            i++;
        while (k < b->piece_count && b->piece_files[k] == file)
            k++;
    }
    return HS_NONE;
}

static bool have_same_pieces(const hs_array *a, const hs_array *b)
{
    size_t count = (size_t)a->piece_count;
    return a->piece_count == b->piece_count &&
           memcmp(a->piece_files, b->piece_files, count * sizeof *a->piece_files) == 0 &&
           memcmp(a->piece_starts, b->piece_starts, (count + 1) * sizeof *a->piece_starts) == 0;
}

/* The piece that holds an element of an axis. *run is the number of elements, from this one on,
 * that lie in the same piece. */
static int32_t piece_at(hs_axis_slice origin, int64_t element, int64_t *run)
{
    const int64_t *starts = origin.array->piece_starts;
    int64_t row = origin.start + element * origin.step;
    int32_t piece = 0;
    for (int32_t end = origin.array->piece_count; end - piece > 1;) {
        int32_t middle = piece + (end - piece) / 2;
        if (starts[middle] <= row)
            piece = middle;
        else
            end = middle;
    }
    *run = origin.step > 0 ? hs_ceil_div(starts[piece + 1] - row, origin.step)
                           : hs_ceil_div(row - starts[piece] + 1, -origin.step);
    return piece;
}

static int32_t input_at(hs_axis_slice origin, int64_t element, int64_t *run)
{
    return origin.array->piece_files[piece_at(origin, element, run)];
}

static bool lies_in_one_input(hs_axis_slice origin, int64_t extent)
{
    int64_t run = 0;
    return input_at(origin, 0, &run) == input_at(origin, extent - 1, &run);
}

static bool check_rows(hs_axis_slice a, hs_axis_slice b, int64_t extent, hs_span span)
{
    /* Slices that each pick out one file are a deliberate comparison of the two files. */
    if (!hs_sliced_alike(a, b) && lies_in_one_input(a, extent) && lies_in_one_input(b, extent))
        return true;
    for (int64_t element = 0; element < extent;) {
        int64_t first_run = 0;
        int64_t second_run = 0;
        int32_t first = input_at(a, element, &first_run);
        int32_t second = input_at(b, element, &second_run);
        if (first != second) {
            hs_fail("the lengths of %s and %s differ file by file, so a row of %s from input %d "
                    "would meet a row of %s from input %d: give only the files in which they agree",
                    a.array->name, b.array->name, a.array->name, first, b.array->name, second);
            hs_point_at(span);
            return false;
        }
        element += hs_min(first_run, second_run);
    }
    return true;
}

/* Arrays that some inputs lack may lie in separate files, one variable in each. So only the files
 * that have both can show that they are out of step. */
static bool check_shared_inputs(hs_axis_slice a, hs_axis_slice b, hs_span span)
{
    int32_t file = hs_sliced_alike(a, b) ? shifted_input(a.array, b.array) : HS_NONE;
    if (file == HS_NONE)
        return true;
    hs_fail("%s and %s are absent from different files, so their rows from input %d would not "
            "meet: give only the files that have both",
            a.array->name, b.array->name, file);
    hs_point_at(span);
    return false;
}

/* Whether some input has both arrays in one group. If not, as when each has a group of its own, the
 * wildcard only stands for names that the user has not spelt out. */
static bool share_a_group(const hs_array *a, const hs_array *b)
{
    int32_t start = 0; /* of b's pieces in the current input */
    for (int32_t i = 0; i < a->piece_count; i++) {
        while (start < b->piece_count && b->piece_files[start] < a->piece_files[i])
            start++;
        for (int32_t k = start; k < b->piece_count && b->piece_files[k] == a->piece_files[i]; k++)
            if (strcmp(a->piece_groups[i], b->piece_groups[k]) == 0)
                return true;
    }
    return false;
}

/* Arrays with other patterns may be cut into pieces in other ways, and slices that differ are
 * shifted on purpose. */
static bool check_groups(hs_axis_slice a, hs_axis_slice b, int64_t extent, hs_span span)
{
    if (!a.array->group_pattern || !b.array->group_pattern || !hs_sliced_alike(a, b) ||
        strcmp(a.array->group_pattern, b.array->group_pattern) != 0)
        return true;
    for (int64_t element = 0; element < extent;) {
        int64_t first_run = 0;
        int64_t second_run = 0;
        int32_t first = piece_at(a, element, &first_run);
        int32_t second = piece_at(b, element, &second_run);
        const char *group = a.array->piece_groups[first];
        const char *other = b.array->piece_groups[second];
        int32_t input = a.array->piece_files[first];
        if (input == b.array->piece_files[second] && strcmp(group, other) != 0) {
            if (!share_a_group(a.array, b.array))
                return true;
            hs_fail("the lengths of %s and %s differ group by group, so in input %d a row of %s "
                    "from %s would meet a row of %s from %s: match only the groups in which they "
                    "agree",
                    a.array->name, b.array->name, input, a.array->name, group, b.array->name,
                    other);
            hs_point_at(span);
            return false;
        }
        element += hs_min(first_run, second_run);
    }
    return true;
}

bool hs_check_files(const hs_axis *a, const hs_axis *b, hs_span span)
{
    const hs_array *first = a->joined.array;
    const hs_array *second = b->joined.array;
    if (!first || !second || first == second)
        return true;
    bool files_agree = have_same_pieces(first, second) ||
                       (first->lacks_inputs || second->lacks_inputs
                            ? check_shared_inputs(a->joined, b->joined, span)
                            : check_rows(a->joined, b->joined, a->extent, span));
    return files_agree && check_groups(a->joined, b->joined, a->extent, span);
}
