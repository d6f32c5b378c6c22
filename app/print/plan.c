/* Prints the plan of a job: its reads, its results and its resources. */
#include "print/plan.h"

#include "print/table.h"
#include "support/numbers.h"

static void print_reads(const h5sift_plan *plan)
{
    enum { LONGEST_LIST = 40 };
    table cells = table_create(6);
    table_heading(&cells, ALIGN_RIGHT, "pass");
    table_heading(&cells, ALIGN_LEFT, "dataset");
    table_heading(&cells, ALIGN_RIGHT, "size");
    table_heading(&cells, ALIGN_RIGHT, "stored");
    table_heading(&cells, ALIGN_LEFT, "read path");
    table_heading(&cells, ALIGN_LEFT, "for");
    double bytes = 0;
    double stored_bytes = 0;
    double decoded_bytes = 0;
    bool is_upper_bound = false;
    for (int k = 0; k < plan->read_count; k++) {
        const h5sift_planned_read *read = plan->reads[k];
        table_add(&cells, format_count(read->pass).text);
        table_add(&cells, read->dataset);
        table_add(&cells, format_bytes((double)read->bytes).text);
        table_add(&cells, format_bytes((double)read->stored_bytes).text);
        table_add(&cells, read->path);
        table_add(&cells, one_line(read->results, LONGEST_LIST).text);
        bytes += (double)read->bytes;
        stored_bytes += (double)read->stored_bytes;
        decoded_bytes += (double)read->decoded_bytes;
        is_upper_bound |= read->is_upper_bound && read->decoded_bytes > 0;
    }
    put_line(stdout, STYLE_HEADING, "Reads %s (%s stored) from %s in %s", format_bytes(bytes).text,
             format_bytes(stored_bytes).text, format_plural(plan->files, "file", "files").text,
             format_plural(plan->passes, "pass", "passes").text);
    if (plan->read_count > 0)
        table_print(&cells);
    if (decoded_bytes > 0)
        put_line(stdout, STYLE_PLAIN, "  decodes %s %s", is_upper_bound ? "at most" : "about",
                 format_bytes(decoded_bytes).text);
    table_free(&cells);
}

/* The size of a result. The number of rows of a selection is unknown before the run, so its columns
 * give the size of one row. */
static short_text size_of(const h5sift_result *result)
{
    double bytes = result->element_size;
    int unknown = 0;
    for (int axis = 0; axis < result->axes; axis++) {
        unknown += result->shape[axis] < 0;
        bytes *= result->shape[axis] < 0 ? 1 : (double)result->shape[axis];
    }
    if (unknown > 0 && result->role != H5SIFT_COLUMN)
        return format_short("?");
    return format_short("%s%s", format_bytes(bytes).text, unknown ? " a row" : "");
}

static void print_shapes(const h5sift_query *query)
{
    table cells = table_create(5);
    table_heading(&cells, ALIGN_LEFT, "result");
    table_heading(&cells, ALIGN_LEFT, "shape");
    table_heading(&cells, ALIGN_LEFT, "type");
    table_heading(&cells, ALIGN_RIGHT, "size");
    table_heading(&cells, ALIGN_LEFT, "units");
    for (int k = 0; k < h5sift_result_count(query); k++) {
        const h5sift_result *result = h5sift_result_at(query, k);
        table_add(&cells, result->path);
        table_add(&cells, format_shape(result->axes, result->shape, result->dimensions).text);
        table_add(&cells, type_name(result->type));
        table_add(&cells, size_of(result).text);
        table_add(&cells, result->units ? result->units : "");
    }
    table_print(&cells);
    table_free(&cells);
}

void print_plan(const session_state *state, const h5sift_plan *plan)
{
    const char *output = state->opts.settings[SETTING_OUTPUT];
    print_reads(plan);
    putchar('\n');
    put_line(stdout, STYLE_HEADING, "%s%s", output ? "Writes " : "Prints", output ? output : "");
    print_shapes(state->query);
    putchar('\n');
    put_line(stdout, STYLE_HEADING, "Runs on %s of %s",
             format_plural(plan->ranks, "rank", "ranks").text,
             format_plural(plan->threads, "thread", "threads").text);
    put_line(stdout, STYLE_PLAIN, "  device: %s", plan->device);
    put_line(stdout, STYLE_PLAIN, "  memory: %s a rank to work in, of a budget of %s",
             format_bytes((double)plan->working_memory).text,
             format_bytes((double)plan->memory_budget).text);
}
