/* Composes the attribute cell_methods (CF section 7.3). */
#include "query/lower/export/cell_methods.h"

#include "query/bind/terms/auxiliaries.h"
#include "query/ir/sinks.h"

typedef struct {
    const char *statistic, *word;
    bool keeps_standard_name;
} method;

/* CF's appendix E has no word for the other statistics. */
static const method methods[] = {{"sum", "sum", true},
                                 {"mean", "mean", true},
                                 {"min", "minimum", true},
                                 {"max", "maximum", true},
                                 {"median", "median", true},
                                 {"var", "variance", false},
                                 {"std", "standard_deviation", false}};

static const method *method_of(const hs_statement *statement)
{
    for (int k = 0; statement->statistic && k < HS_COUNT_OF(methods); k++)
        if (strcmp(statement->statistic->name, methods[k].statistic) == 0)
            return &methods[k];
    return NULL;
}

static bool is_word(const char *name)
{
    return name && !strpbrk(name, " \t\r\n:()");
}

/* A reduced dimension is not in the output, and CF then asks for its standard name. Returns NULL if
 * the axis has no name that the attribute's syntax allows. */
static const char *name_of(const hs_axis *axis)
{
    const hs_array *coordinate = axis->coordinate.array;
    if (coordinate && is_word(coordinate->cf.quantity.standard_name))
        return coordinate->cf.quantity.standard_name;
    return is_word(axis->name) ? axis->name : NULL;
}

/* Appends "lat: lon: mean" to what the values had. Half of the story would mislead, so the text is
 * NULL if a reduced axis has no name. */
static bool append_method(const hs_reduction *reduction, const char *word, const char **text)
{
    hs_arena *arena = &reduction->job->arena;
    const char *earlier = reduction->value->quantity.cell_methods;
    const char *axes = "";
    *text = NULL;
    for (int k = 0; k < reduction->frame.axes; k++) {
        const char *name = name_of(&reduction->frame.axis[k]);
        if (hs_has_axis(reduction->sink->reducer.kept_axes, k))
            continue;
        if (!name)
            return true;
        if (!(axes = hs_arena_format(arena, "%s%s: ", axes, name)))
            return false;
    }
    if (*axes)
        *text = hs_arena_format(arena, "%s%s%s%s", earlier ? earlier : "", earlier ? " " : "", axes,
                                word);
    return *text || !*axes;
}

bool hs_describe_reduction(hs_reduction *reduction)
{
    hs_quantity *quantity = &reduction->like.quantity;
    const method *known = method_of(reduction->statement);
    quantity->cell_methods = NULL;
    if (known && !known->keeps_standard_name)
        quantity->standard_name = quantity->positive = NULL;
    return (!known || append_method(reduction, known->word, &quantity->cell_methods)) &&
           hs_keep_auxiliaries(reduction->job, reduction->frame, reduction->sink->reducer.kept_axes,
                               &reduction->result_frame);
}
