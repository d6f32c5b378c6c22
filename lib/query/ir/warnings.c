/* Collects a job's warnings. */
#include "query/ir/warnings.h"

#include <stdarg.h>
#include <stdio.h>
#include <strings.h>

#include "query/parse/syntax.h"

/* A generated job may make one slip in thousands of statements. So many lines would hide the rest
 * of the output, and would not fit the attribute that holds them. */
enum { MOST_WARNINGS = 20, WARNING_BYTES = 2048 };

static bool add_warning(hs_job *job, char *text)
{
    if (!text)
        return false;
    /* A name from a file may hold a line break, and a warning must stay on one line. */
    for (char *at = text; *at; at++)
        if ((uint8_t)*at < ' ')
            *at = ' ';
    for (int32_t k = 0; k < job->warnings.count; k++)
        if (strcmp(job->warnings.items[k], text) == 0)
            return true;
    if (job->warnings.count > MOST_WARNINGS)
        return true;
    bool is_one_too_many = job->warnings.count == MOST_WARNINGS;
    return HS_APPEND(&job->arena, &job->warnings,
                     is_one_too_many ? "there are more warnings, which are not shown" : text);
}

bool hs_warn_at(hs_job *job, hs_span span, const char *format, ...)
{
    if (job->warnings.count > MOST_WARNINGS)
        return true;
    char text[WARNING_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return add_warning(job, hs_arena_format(&job->arena, "%s%s", hs_place_of(span).text, text));
}

bool hs_warn(hs_job *job, const char *format, ...)
{
    char text[WARNING_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return add_warning(job, hs_arena_format(&job->arena, "%s", text));
}

bool hs_warn_of_scratch(hs_job *job, const hs_storage_layout *layout)
{
    return hs_warn(job,
                   "the chunks of %s are decoded many times over, since the scratch folder has no "
                   "room for a copy (%.0f MiB decoded): choose another with --scratch, or raise "
                   "--memory",
                   layout->name, ceil(layout->decoded_bytes / HS_MIB));
}

static bool note_warning(hs_job *job, hs_statement_state *state, const char *warning)
{
    for (int32_t k = 0; k < state->input_warnings.count; k++)
        if (strcmp(state->input_warnings.items[k], warning) == 0)
            return true;
    return HS_APPEND(&job->arena, &state->input_warnings, warning);
}

bool hs_note_input_warning(hs_job *job, const char *warning)
{
    if (!warning)
        return true;
    return job->current ? note_warning(job, job->current, warning) : hs_warn(job, "%s", warning);
}

/* Says whether an item of BINS is file() or piece(), or has one of them among its keys. */
static bool keeps_files_apart(const hs_job *job, const hs_syntax *key)
{
    if (key->kind == HS_SYNTAX_NAME && key->name->definition != HS_NONE) {
        const hs_statement *let = job->states[key->name->definition].statement;
        key = let->kind == HS_STATEMENT_LET ? let->value : key;
    }
    const char *function = key->kind == HS_SYNTAX_CALL ? key->function->name : "";
    for (const hs_syntax *part = key->first; part && strcmp(function, "unique") == 0;
         part = part->next)
        if (keeps_files_apart(job, part))
            return true;
    return strcmp(function, "file") == 0 || strcmp(function, "piece") == 0;
}

bool hs_warn_of_inputs(hs_job *job, hs_statement_state *state)
{
    const hs_statement *statement = state->statement;
    for (int32_t k = 0; k < statement->dependencies.count; k++) {
        const hs_statement_state *used = &job->states[statement->dependencies.items[k].statement];
        for (int32_t w = 0;
             used->statement->kind == HS_STATEMENT_LET && w < used->input_warnings.count; w++)
            if (!note_warning(job, state, used->input_warnings.items[w]))
                return false;
    }
    bool silent = statement->kind == HS_STATEMENT_LET;
    for (int32_t k = 0; k < statement->bins.count; k++)
        silent |= keeps_files_apart(job, statement->bins.items[k].value);
    for (int32_t k = 0; !silent && k < state->input_warnings.count; k++)
        if (!hs_warn(job, "%s", state->input_warnings.items[k]))
            return false;
    return true;
}

/* The clause that NumPy's habit of `word=value` would have meant; or NULL. */
static const char *clause_meant_by(const char *word)
{
    static const char *const clauses[][2] = {
        {"bins", "bins"},   {"logbins", "logbins"}, {"edges", "edges"},    {"from", "from"},
        {"to", "to"},       {"weight", "weight"},   {"weights", "weight"}, {"by", "by"},
        {"where", "where"}, {"over", "over"},       {"axis", "over"},      {"dim", "over"}};
    for (int k = 0; k < HS_COUNT_OF(clauses); k++)
        if (strcasecmp(word, clauses[k][0]) == 0)
            return clauses[k][1];
    return NULL;
}

/* `h = histogram x weight=w` is two statements, and h is not weighted. */
bool hs_warn_of_lost_clauses(hs_job *job)
{
    const char *owner = NULL; /* the name of the statement before, if it takes clauses */
    for (int32_t k = 0; k < job->statement_count; k++) {
        const hs_statement *statement = job->states[k].statement;
        bool is_expression = statement->kind == HS_STATEMENT_EXPRESSION;
        const char *clause = is_expression ? clause_meant_by(statement->name) : NULL;
        if (!clause)
            owner = is_expression || statement->kind == HS_STATEMENT_LET ? NULL : statement->name;
        else if (owner && !hs_warn_at(job, statement->span,
                                      "`%s` is a result of its own, and does not affect %s; "
                                      "a clause is `%s ...`, without =",
                                      hs_excerpt(statement->span).text, owner, clause))
            return false;
    }
    return true;
}
