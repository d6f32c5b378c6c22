/* Syntax to terms: finds what each name means, and walks the rest. */
#include "query/bind/bind.h"

#include <strings.h>

#include "base/spelling.h"
#include "base/text.h"
#include "query/bind/align/broadcast.h"
#include "query/bind/axes/bare.h"
#include "query/bind/axes/ranges.h"
#include "query/bind/axes/stacks.h"
#include "query/bind/functions.h"
#include "query/bind/index.h"
#include "query/bind/lists.h"
#include "query/bind/lookups/lookup.h"
#include "query/bind/names.h"
#include "query/bind/operators.h"
#include "query/bind/parts.h"
#include "query/bind/sets.h"
#include "query/bind/subscripts.h"
#include "query/bind/terms/arrays.h"
#include "query/bind/terms/basic.h"
#include "query/bind/terms/literals.h"
#include "query/bind/time/written_dates.h"
#include "query/bind/values.h"
#include "query/ir/graph.h"
#include "query/ir/memo.h"
#include "query/ir/warnings.h"
#include "query/parse/lex.h"
#include "query/parse/source.h"

static const struct {
    const char *name;
    double value;
} constants[] = {{"pi", M_PI}, {"nan", NAN}, {"inf", INFINITY}};

static bool bind_constant(hs_job *job, const hs_syntax *syntax, hs_term *term)
{
    const hs_reference *reference = &syntax->name->reference;
    if (!syntax->name->bare || reference->member_count || reference->attribute)
        return false;
    for (int k = 0; k < HS_COUNT_OF(constants); k++) {
        if (strcasecmp(reference->path, constants[k].name) == 0) {
            *term = hs_literal_term(job, (hs_number){.real = constants[k].value}, syntax->span);
            return true;
        }
    }
    bool truth = strcasecmp(reference->path, "true") == 0;
    int32_t node = hs_constant(&job->graph, HS_BOOL, (hs_scalar){.BOOL = truth});
    *term = hs_term_of(job, node, (hs_frame){0}, syntax->span);
    term->weak = true;
    return truth || strcasecmp(reference->path, "false") == 0;
}

static bool bind_dataset(hs_job *job, const hs_syntax *syntax, hs_term *term)
{
    const hs_array *array = NULL;
    if (!hs_find_array(job, &syntax->name->reference, &array))
        return hs_refuse_failed_name(job, syntax);
    if (array && syntax->name->reference.stacked)
        return hs_stack_term(job, array, syntax->span, term);
    if (array)
        return hs_array_term(job, array, syntax->span, term);
    if (hs_names_part(job, syntax))
        return hs_bind_part(job, syntax, term);
    return bind_constant(job, syntax, term) || hs_refuse_unknown_name(job, syntax);
}

static bool check_no_dataset(hs_job *job, hs_statement_state *state, const hs_syntax *syntax)
{
    const char *name = state->statement->name;
    const hs_array *array = NULL;
    if (state->checked || state->statement->unwritten ||
        !job->names.find(job->names.context, &(hs_reference){.path = name}, &array))
        array = NULL;
    if (array && !array->is_named_column)
        return hs_mistake_at(
            syntax->span,
            "%s is both a result and a dataset: rename the result, or write \"%s\" for the dataset",
            name, name);
    state->checked = true;
    return !array ||
           hs_warn_at(job, syntax->span,
                      "%s means the result here; write \"%s\" for the column of that name", name,
                      name);
}

static bool bind_column(hs_job *job, const hs_statement_state *state, const hs_syntax *syntax,
                        hs_term *term)
{
    const hs_reference *reference = &syntax->name->reference;
    const char *wanted = reference->member_count ? reference->members[0] : "";
    hs_entry *entry = hs_memo_entry(
        job, (hs_memo_key){HS_MEMO_COLUMN, .words = {state - job->states}, .text = wanted});
    if (!entry)
        return false;
    if (entry->value && reference->member_count == 1 && !reference->attribute) {
        *term = *(const hs_term *)entry->value;
        return true;
    }
    const char *path = state->exports.items[0]->result.path;
    size_t prefix = strlen(reference->path) + 1;
    hs_nearest nearest = {.wanted = wanted};
    for (int32_t k = 0; k < state->exports.count; k++)
        hs_nearest_offer(&nearest, state->exports.items[k]->result.path + prefix);
    return hs_mistake_at(syntax->span, "%s is a selection: name one of its columns, such as %s.%s",
                         reference->path, reference->path,
                         nearest.best ? nearest.best : path + prefix);
}

static bool bind_name(hs_job *job, const hs_syntax *syntax, hs_term *term)
{
    const hs_name *name = syntax->name;
    if (name->definition == HS_NONE)
        return bind_dataset(job, syntax, term);
    hs_statement_state *state = &job->states[name->definition];
    if (!check_no_dataset(job, state, syntax))
        return false;
    if (state->statement->kind == HS_STATEMENT_SELECT)
        return bind_column(job, state, syntax, term);
    if (name->reference.member_count || name->reference.attribute)
        return hs_mistake_at(syntax->span, "%s is no dataset, so it has no members or attributes",
                             state->statement->name);
    *term = state->term;
    /* A part of a let keeps the numbers that index() has in the whole. */
    return !job->indexing || !term->frame.axes || hs_resolve_indices(job, term);
}

static hs_outcome bind_operand(hs_job *job, const hs_syntax *syntax, hs_term *term);

static hs_outcome bind_call(hs_job *job, const hs_syntax *call, hs_term *term)
{
    const hs_function *function = hs_function_of(call);
    if (function->binds_arguments)
        return function->bind(job, call, term);
    hs_term arguments[HS_MAX_ARGUMENTS];
    int count = 0;
    for (const hs_syntax *part = call->first; part; part = part->next)
        HS_RETURN_UNLESS_DONE(bind_operand(job, part, &arguments[count++]));
    if (!hs_settle_dates(job, arguments, count) || !hs_broadcast(job, arguments, count))
        return hs_failed();
    HS_RETURN_UNLESS_DONE(function->bind(job, call, arguments));
    *term = arguments[0];
    return hs_done();
}

static bool is_lookup(const hs_syntax *syntax)
{
    return syntax->kind == HS_SYNTAX_CALL && hs_function_of(syntax)->bind == hs_bind_lookup;
}

/* Binds a lookup() that follows `left` and an operator. */
static hs_outcome bind_lookup_after(hs_job *job, const hs_term *left, const hs_syntax *call,
                                    hs_term *term)
{
    if (!hs_graph_step(&job->graph))
        return hs_failed();
    HS_RETURN_UNLESS_DONE(hs_bind_lookup_beside(job, left->frame, call, term));
    term->span = call->span;
    return hs_done();
}

static hs_outcome bind_chain(hs_job *job, const hs_syntax *chain, hs_term *term)
{
    hs_term pair[2];
    hs_outcome outcome = bind_operand(job, chain->first, &pair[0]);
    if (hs_has_failed(outcome))
        return outcome;
    for (const hs_syntax *part = chain->first->next; part; part = part->next) {
        hs_outcome right = hs_is_done(outcome) && is_lookup(part)
                               ? bind_lookup_after(job, &pair[0], part, &pair[1])
                               : bind_operand(job, part, &pair[1]);
        if (!hs_merge_outcome(&outcome, right))
            return hs_failed();
        if (hs_is_done(outcome) && !(hs_settle_dates(job, pair, 2) &&
                                     hs_bind_binary(job, part->joiner, &pair[0], &pair[1])))
            return hs_failed();
    }
    if (hs_is_done(outcome))
        *term = pair[0];
    return outcome;
}

static hs_outcome compare(hs_job *job, hs_token_kind joiner, hs_term *left, const hs_term *right)
{
    if (joiner != HS_TOKEN_IN && joiner != HS_TOKEN_NOT_IN)
        return hs_done_if(hs_bind_binary(job, joiner, left, right));
    HS_RETURN_UNLESS_DONE(hs_bind_membership(job, left, right));
    return hs_done_if(joiner == HS_TOKEN_IN || hs_bind_unary(job, HS_TOKEN_NOT, left));
}

static hs_outcome bind_comparison(hs_job *job, const hs_syntax *chain, hs_term *term)
{
    HS_RETURN_UNLESS_DONE(hs_bind_beside(job, NULL, chain->first, term));
    hs_term left = *term;
    for (const hs_syntax *part = chain->first->next; part; part = part->next) {
        hs_term right;
        HS_RETURN_UNLESS_DONE(is_lookup(part) ? bind_lookup_after(job, &left, part, &right)
                                              : hs_bind_beside(job, &left, part, &right));
        hs_term settled = right;
        if (!hs_settle_date(job, &right, &left) || !hs_settle_date(job, &left, &settled))
            return hs_failed();
        HS_RETURN_UNLESS_DONE(compare(job, part->joiner, &left, &settled));
        if (part == chain->first->next)
            *term = left;
        else if (!hs_bind_binary(job, HS_TOKEN_AND, term, &left))
            return hs_failed();
        left = right;
    }
    return hs_done();
}

/* Returns whether an expression calls lookup(), or names a let that is such a call. */
static bool has_lookup(const hs_job *job, const hs_syntax *syntax)
{
    if (syntax->kind == HS_SYNTAX_NAME && syntax->name->definition != HS_NONE) {
        const hs_syntax *value = job->states[syntax->name->definition].statement->value;
        return value && is_lookup(value);
    }
    bool found = is_lookup(syntax);
    bool has_operands = syntax->kind == HS_SYNTAX_CALL || syntax->kind == HS_SYNTAX_UNARY ||
                        syntax->kind == HS_SYNTAX_CHAIN || syntax->kind == HS_SYNTAX_COMPARISON;
    for (const hs_syntax *part = has_operands ? syntax->first : NULL; part && !found;
         part = part->next)
        found = has_lookup(job, part);
    return found;
}

static hs_outcome bind_indexed(hs_job *job, const hs_syntax *syntax, hs_term *term)
{
    job->indexing++;
    hs_outcome outcome = hs_bind_any(job, syntax->first, term);
    job->indexing--;
    HS_RETURN_UNLESS_DONE(outcome);
    /* A lookup's keys, such as segment(), count in the whole, so each element keeps its cell. */
    if (term->frame.axes && hs_has_placeholders(job, term) && has_lookup(job, syntax->first) &&
        !hs_resolve_indices(job, term))
        return hs_failed();
    term->weak = term->exact = false;
    if (syntax->first->next->kind == HS_SYNTAX_RANGE)
        return hs_bind_ranges(job, syntax->first->next, term);
    return hs_bind_subscripts(job, syntax->first->next, syntax->span, term);
}

static hs_outcome bind_kind(hs_job *job, const hs_syntax *syntax, hs_term *term)
{
    switch (syntax->kind) {
    case HS_SYNTAX_NUMBER:
        *term = hs_literal_term(job, *syntax->number, syntax->span);
        return hs_done();
    case HS_SYNTAX_NAME:
        if (!bind_name(job, syntax, term))
            return hs_failed();
        term->span = syntax->span;
        return hs_done_if(!job->argument || job->indexing ||
                          hs_cut_bare_coordinate(job, *job->argument, term));
    case HS_SYNTAX_CALL:
        return bind_call(job, syntax, term);
    case HS_SYNTAX_LIST:
        return hs_bind_list(job, syntax, term);
    case HS_SYNTAX_UNARY:
        HS_RETURN_UNLESS_DONE(hs_bind(job, syntax->first, term));
        return hs_done_if(hs_bind_unary(job, syntax->prefix, term));
    case HS_SYNTAX_CHAIN:
        return bind_chain(job, syntax, term);
    case HS_SYNTAX_COMPARISON:
        return bind_comparison(job, syntax, term);
    case HS_SYNTAX_INDEXED:
        return bind_indexed(job, syntax, term);
    default:
        return hs_failed_at(syntax->span, "expected a value");
    }
}

static hs_outcome bind_unsettled(hs_job *job, const hs_syntax *syntax, hs_term *term)
{
    if (!hs_graph_step(&job->graph))
        return hs_failed();
    HS_RETURN_UNLESS_DONE(bind_kind(job, syntax, term));
    term->span = syntax->span;
    return hs_done_if(hs_check_dates(job, syntax, term));
}

/* Binds numbers, conditions or a date that has yet to meet its time. */
static hs_outcome bind_operand(hs_job *job, const hs_syntax *syntax, hs_term *term)
{
    HS_RETURN_UNLESS_DONE(bind_unsettled(job, syntax, term));
    if (term->written == HS_BYTES)
        return hs_failed_at(syntax->span, "%s holds text, which can only be selected as a column",
                            hs_excerpt(syntax->span).text);
    return hs_done();
}

hs_outcome hs_bind_any(hs_job *job, const hs_syntax *syntax, hs_term *term)
{
    HS_RETURN_UNLESS_DONE(bind_unsettled(job, syntax, term));
    const hs_statement *statement = job->current->statement;
    bool is_let = statement->kind == HS_STATEMENT_LET && syntax == statement->value;
    return hs_done_if(is_let || hs_settle_date(job, job->met_time, term));
}

hs_outcome hs_bind(hs_job *job, const hs_syntax *syntax, hs_term *term)
{
    HS_RETURN_UNLESS_DONE(bind_operand(job, syntax, term));
    return hs_done_if(hs_settle_date(job, job->met_time, term));
}

hs_outcome hs_bind_beside(hs_job *job, const hs_term *other, const hs_syntax *syntax, hs_term *term)
{
    const hs_term *outer = job->met_time;
    job->met_time = other;
    hs_outcome outcome = bind_operand(job, syntax, term);
    job->met_time = outer;
    return outcome;
}

const char *hs_natural_name(const hs_job *job, const hs_syntax *syntax)
{
    if (syntax->kind == HS_SYNTAX_CALL)
        return syntax->count == 0 ? syntax->function->name : NULL;
    if (syntax->kind != HS_SYNTAX_NAME)
        return NULL;
    const hs_name *name = syntax->name;
    if (name->label || name->reference.attribute)
        return name->label;
    const hs_array *array = NULL;
    bool found = job->names.find(job->names.context, &name->reference, &array) && array;
    return found ? array->name : name->reference.path;
}

hs_outcome hs_bind_scalar(hs_job *job, const hs_syntax *syntax, const char *role, hs_number *number)
{
    if (syntax->kind == HS_SYNTAX_NUMBER) {
        *number = *syntax->number;
        return hs_done();
    }
    hs_term term;
    HS_RETURN_UNLESS_DONE(hs_bind(job, syntax, &term));
    return hs_fetch_scalar(job, term, role, number);
}
