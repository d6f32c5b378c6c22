/* Warns of literals that do not mean what they seem to. */
#include "query/bind/terms/literals.h"

#include <ctype.h>

#include "data/time_units.h"
#include "query/ir/graph.h"
#include "query/ir/warnings.h"
#include "query/parse/source.h"

int32_t hs_narrow_literal(hs_job *job, const hs_term *literal)
{
    hs_graph *graph = &job->graph;
    int32_t narrow = hs_convert(graph, literal->node, HS_F32);
    if (!hs_is_constant(graph, literal->node)) /* A bound number is known only to a run. */
        return narrow;
    double before = hs_constant_number(graph, literal->node).real;
    double after = hs_constant_number(graph, narrow).real;
    bool overflows = isinf(after) && isfinite(before);
    if (!overflows && (after != 0 || before == 0))
        return narrow;
    hs_short_text text = hs_excerpt(literal->span);
    return hs_warn_at(job, literal->span,
                      "%s meets float32 values, and %s in float32; put float64() around either",
                      text.text, overflows ? "overflows to infinity" : "vanishes to 0")
               ? narrow
               : hs_graph_fail(graph);
}

/* Takes a separator and a number from 1 to `most`, of one or two digits. */
static bool take_field(const char **text, char separator, int most)
{
    if (**text != separator)
        return false;
    int value = 0;
    ++*text;
    for (int digits = 0; digits < 2 && isdigit((uint8_t) * *text); digits++)
        value = 10 * value + *(*text)++ - '0';
    return value >= 1 && value <= most;
}

/* Whether a number starts a date such as 2050-10-15 or 2050/10/15. Spaces show arithmetic. */
static bool starts_date(hs_span number, hs_span *date)
{
    const char *start = number.source->text + number.start;
    if (strspn(start, "0123456789") != 4)
        return false;
    const char *end = start + 4;
    char separator = *end == '/' ? '/' : '-';
    if (!take_field(&end, separator, 12) || !take_field(&end, separator, 31) ||
        isalnum((uint8_t)*end) || *end == '.')
        return false;
    *date = (hs_span){number.source, number.start, number.start + (int32_t)(end - start)};
    return true;
}

/* Outside NetCDF a time seldom has units, and only its name tells. */
static bool is_time(const hs_syntax *name, const hs_term *term)
{
    hs_short_text text = hs_excerpt(name->span);
    return hs_units_are_time(term->units) || strcasestr(text.text, "time") ||
           strcasestr(text.text, "date");
}

/* A date may reach a time through a list, a function, the range of bins or a `let`. So it is enough
 * that one statement has both, itself or in the expressions that it names. */
bool hs_check_dates(hs_job *job, const hs_syntax *syntax, const hs_term *term)
{
    hs_statement_state *state = job->current;
    hs_span date = {0};
    if (syntax->kind == HS_SYNTAX_NAME) {
        int32_t definition = syntax->name->definition;
        const hs_statement_state *named = definition == HS_NONE ? NULL : &job->states[definition];
        if (named && (named->statement->kind == HS_STATEMENT_LET ||
                      named->statement->kind == HS_STATEMENT_EXPRESSION)) {
            state->has_time |= named->has_time;
            date = named->date;
        }
        state->has_time |= is_time(syntax, term);
    } else if (syntax->kind != HS_SYNTAX_NUMBER || !starts_date(syntax->span, &date)) {
        return true;
    }
    state->date = date.source ? date : state->date;
    if (!state->date.source || !state->has_time)
        return true;
    date = state->date;
    state->date = (hs_span){0};
    hs_short_text text = hs_excerpt(date);
    return hs_warn_at(job, date,
                      "%s is a %s, not a date; write it with date(), as in date(2050, 10, 15)",
                      text.text, strchr(text.text, '/') ? "division" : "subtraction");
}
