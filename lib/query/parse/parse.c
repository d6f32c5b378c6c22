/* Parses statements and their clauses. docs/statements.md describes the language. */
#include "query/parse/parse.h"

#include "base/spelling.h"
#include "base/text.h"
#include "query/parse/assignments.h"
#include "query/parse/lex.h"
#include "query/parse/limits.h"
#include "query/parse/number.h"
#include "query/parse/parse_expression.h"
#include "query/parse/parser.h"
#include "query/parse/syntax.h"
#include "query/parse/vocabulary.h"

/* These are not reserved. The list serves only to suggest a correction for a misspelt word. */
static const char *const keywords[] = {"select", "histogram", "let",       "where", "over",
                                       "by",     "weight",    "bins",      "from",  "to",
                                       "edges",  "logbins",   "unordered", "as",    "and"};

static bool check_not_repeated(const hs_parser *parser, bool seen)
{
    return !seen || hs_mistake_at(parser->previous, "`%s` repeats what was given before",
                                  hs_excerpt(parser->previous).text);
}

/* Parses the expression of a clause into *operand. Fails if that is already set, which means that
 * the clause was given twice. */
static bool parse_operand(hs_parser *parser, const hs_syntax **operand)
{
    return check_not_repeated(parser, *operand != NULL) &&
           (*operand = hs_parse_expression(parser)) != NULL;
}

static bool parse_list(hs_parser *parser, bool (*parse_item)(hs_parser *))
{
    do {
        if (!parse_item(parser))
            return false;
    } while (hs_accept(parser, HS_TOKEN_COMMA));
    return true;
}

static bool parse_column(hs_parser *parser)
{
    hs_column_syntax column = {0};
    if (hs_accept(parser, HS_TOKEN_STAR)) {
        hs_syntax star = {.kind = HS_SYNTAX_EVERYTHING, .span = parser->previous};
        column.value = hs_arena_copy(parser->arena, &star, sizeof star);
    } else if ((column.value = hs_parse_expression(parser)) && hs_accept_keyword(parser, "as")) {
        const char *name = column.name = hs_parse_word(parser, "a name for the column");
        if (!name)
            return false;
        if (!*name || strchr(name, '/') || !strcmp(name, ".") || strlen(name) > HS_MAX_NAME_BYTES)
            return hs_mistake_at(parser->previous, "a column's name has 1 to %d bytes and no slash",
                                 HS_MAX_NAME_BYTES);
    }
    return column.value && HS_APPEND(parser->arena, &parser->statement->columns, column);
}

static bool parse_range(hs_parser *parser, hs_bins_syntax *bins)
{
    return parse_operand(parser, &bins->from) &&
           (hs_accept_keyword(parser, "to") || hs_unexpected(parser, "`to`, as in from 0 to 1")) &&
           parse_operand(parser, &bins->to);
}

/* Parses one axis of bins: an expression, followed by `bins`, `logbins`, `edges` and `from ... to`
 * in any order. */
static bool parse_bins(hs_parser *parser)
{
    hs_bins_syntax bins = {.value = hs_parse_expression(parser), .spacing = HS_SPACING_LINEAR};
    bool ok = bins.value != NULL;
    while (ok) {
        if (hs_accept_keyword(parser, "bins")) {
            ok = parse_operand(parser, &bins.count);
        } else if (hs_accept_keyword(parser, "logbins")) {
            bins.spacing = HS_SPACING_LOG;
            ok = parse_operand(parser, &bins.count);
        } else if (hs_accept_keyword(parser, "edges")) {
            bins.spacing = HS_SPACING_EXPLICIT;
            ok = parse_operand(parser, &bins.edges);
        } else if (hs_accept_keyword(parser, "from")) {
            ok = parse_range(parser, &bins);
        } else {
            break;
        }
    }
    if (!ok)
        return false;
    if (bins.edges && (bins.count || bins.from))
        return hs_mistake_at(bins.edges->span, "edges go without bins, logbins and from ... to");
    if (parser->statement->bins.count == HS_MAX_BIN_AXES)
        return hs_mistake_at(bins.value->span, "a statement may have only %d axes of bins",
                             HS_MAX_BIN_AXES);
    return HS_APPEND(parser->arena, &parser->statement->bins, bins);
}

static bool parse_axis(hs_parser *parser)
{
    hs_axis_syntax axis = {.span = parser->ahead[0].span};
    bool negative = hs_accept(parser, HS_TOKEN_MINUS);
    hs_token token = parser->ahead[0];
    hs_number number = {0};
    if (hs_accept(parser, HS_TOKEN_NUMBER)) {
        if (!hs_token_number(&token, &number))
            return false;
        if (!number.is_integer || number.integer > HS_MAX_AXES)
            return hs_mistake_at(token.span, "no axis has this number; for a digit an axis, write "
                                             "`over mask 101`");
        axis.number = (int)(negative ? -number.integer : number.integer);
    } else if (negative) {
        return hs_unexpected(parser, "an axis number");
    } else if (!(axis.name = hs_parse_word(parser, "an axis number or a dimension's name"))) {
        return false;
    }
    axis.span.end = parser->previous.end;
    return HS_APPEND(parser->arena, &parser->statement->axes, axis);
}

static bool parse_axes(hs_parser *parser)
{
    hs_statement *statement = parser->statement;
    if (!check_not_repeated(parser, statement->axes.count || statement->mask.source))
        return false;
    if (parser->ahead[1].kind == HS_TOKEN_NUMBER && hs_accept_keyword(parser, "mask")) {
        hs_span mask = statement->mask = hs_next_token(parser).span;
        return (int32_t)strspn(mask.source->text + mask.start, "01") == mask.end - mask.start ||
               hs_mistake_at(mask, "a mask has a digit for each axis: 1 to reduce, 0 to keep");
    }
    bool tuple = hs_accept(parser, HS_TOKEN_OPEN);
    return parse_list(parser, parse_axis) &&
           (!tuple || hs_accept(parser, HS_TOKEN_CLOSE) || hs_unexpected(parser, "a comma or )"));
}

/* Fails unless the keyword just consumed `belongs` in this kind of statement. `where` names the
 * kinds that it does belong to. */
static bool check_clause_allowed(const hs_parser *parser, bool belongs, const char *where)
{
    return belongs || hs_mistake_at(parser->previous, "`%s` belongs to %s",
                                    hs_excerpt(parser->previous).text, where);
}

static bool parse_clauses(hs_parser *parser)
{
    hs_statement *statement = parser->statement;
    bool selects = statement->kind == HS_STATEMENT_SELECT;
    bool reduces = statement->statistic != NULL;
    bool weighs = reduces && statement->statistic->takes_weight;
    for (bool ok = true; ok;) {
        if (hs_accept_keyword(parser, "where"))
            ok = check_clause_allowed(
                     parser, selects || reduces,
                     "select, histogram and statistics; where(c, a, b) is a function") &&
                 parse_operand(parser, &statement->where);
        else if (hs_accept_keyword(parser, "over"))
            ok = check_clause_allowed(parser, reduces, "histogram and statistics") &&
                 parse_axes(parser);
        else if (hs_accept_keyword(parser, "weight"))
            ok = check_clause_allowed(
                     parser, weighs,
                     "histogram, sum, mean, var, std, cov, corr, slope, median and quantile") &&
                 parse_operand(parser, &statement->weight);
        else if (hs_accept_keyword(parser, "by"))
            ok = check_clause_allowed(parser, statement->kind == HS_STATEMENT_STATISTIC,
                                      "statistics; a histogram's axes go between commas") &&
                 check_not_repeated(parser, statement->bins.count) &&
                 parse_list(parser, parse_bins);
        else if (hs_accept_keyword(parser, "unordered"))
            ok = statement->unordered = check_clause_allowed(parser, selects, "select");
        else
            return true;
    }
    return false;
}

static bool parse_statistic(hs_parser *parser)
{
    hs_statement *statement = parser->statement;
    hs_next_token(parser);
    hs_next_token(parser);
    if (!parse_operand(parser, &statement->value))
        return false;
    if (statement->statistic->takes_parameter) {
        if (!hs_accept(parser, HS_TOKEN_COMMA))
            return hs_unexpected(parser, "a comma and Q, as in quantile(x, 0.9)");
        if (!parse_operand(parser, &statement->parameter))
            return false;
    }
    if (statement->statistic->takes_pairs) {
        if (!hs_accept(parser, HS_TOKEN_COMMA))
            return hs_unexpected(parser, "a comma and a second value, as in slope(y, x)");
        if (!parse_operand(parser, &statement->paired))
            return false;
    }
    if (parser->ahead[0].kind == HS_TOKEN_COMMA)
        return hs_mistake_at(parser->ahead[0].span,
                             "too many arguments: axes follow `over`, as in sum(x) over 0, and "
                             "minimum(a, b) and maximum(a, b) take two values");
    return hs_accept(parser, HS_TOKEN_CLOSE) || hs_unexpected(parser, ")");
}

/* After `let NAME =`, the words `select` and `histogram` name datasets wherever that makes a whole
 * statement, as in `let b = select - 1`. This tries that reading, and consumes nothing. */
static bool is_whole_expression(const hs_parser *parser)
{
    hs_statement scratch = {0};
    hs_parser trial = *parser;
    trial.statement = &scratch;
    int32_t names = parser->script->names.count;
    bool whole = hs_parse_expression(&trial) && hs_at_end_of_statement(&trial);
    parser->script->names.count = names;
    return whole;
}

/* Parses what follows `NAME =`, up to the clauses. */
static bool parse_result(hs_parser *parser)
{
    hs_statement *statement = parser->statement;
    const hs_vocabulary *vocabulary = parser->script->vocabulary;
    const hs_statistic_signature *statistic = hs_statistic_named(vocabulary, &parser->ahead[0]);
    bool is_dataset =
        statement->unwritten &&
        (hs_token_is(&parser->ahead[0], "select") || hs_token_is(&parser->ahead[0], "histogram")) &&
        is_whole_expression(parser);
    if (!is_dataset && hs_accept_keyword(parser, "select")) {
        statement->kind = HS_STATEMENT_SELECT;
        return parse_list(parser, parse_column);
    }
    if (!is_dataset && hs_accept_keyword(parser, "histogram")) {
        statement->kind = HS_STATEMENT_HISTOGRAM;
        statement->statistic = vocabulary->histogram;
        return parse_list(parser, parse_bins);
    }
    if (statistic && parser->ahead[1].kind == HS_TOKEN_OPEN) {
        statement->kind = HS_STATEMENT_STATISTIC;
        statement->statistic = statistic;
        return parse_statistic(parser);
    }
    statement->kind = statement->unwritten ? HS_STATEMENT_LET : HS_STATEMENT_EXPRESSION;
    return parse_operand(parser, &statement->value);
}

/* Returns the keyword that a word is probably a misspelling of, or NULL. */
static const char *nearest_keyword(hs_span span)
{
    hs_short_text word = hs_excerpt(span);
    hs_nearest nearest = {.wanted = word.text};
    for (int k = 0; k < HS_COUNT_OF(keywords); k++)
        hs_nearest_offer(&nearest, keywords[k]);
    return nearest.distance > 0 && nearest.distance < span.end - span.start ? nearest.best : NULL;
}

/* Reports a token that neither continues the statement nor starts the next, with a guess at what
 * was meant. */
static bool fail_on_trailing_token(const hs_parser *parser)
{
    const hs_statement *statement = parser->statement;
    const hs_token *next = &parser->ahead[0];
    const hs_syntax *value = statement->statistic ? NULL : statement->value;
    hs_span word = next->span;
    const char *meant = next->kind == HS_TOKEN_NAME ? nearest_keyword(word) : NULL;
    if (!meant && value && value->kind == HS_SYNTAX_NAME)
        meant = nearest_keyword(word = value->span);
    if (meant)
        return hs_mistake_at(word, "unexpected `%s`; did you mean %s?", hs_excerpt(word).text,
                             meant);
    if (statement->kind == HS_STATEMENT_STATISTIC && next->kind >= HS_TOKEN_OR)
        return hs_mistake_at(next->span,
                             "a statistic is a whole statement: use %s in the next one, as in "
                             "twice = 2 * %s",
                             statement->name, statement->name);
    if (next->kind == HS_TOKEN_COLON)
        return hs_mistake_at(next->span, "unexpected colon: a range is written `from A to B`, and "
                                         "a name that holds a colon goes in double quotes");
    if (next->kind == HS_TOKEN_COMMA)
        return hs_mistake_at(next->span, "unexpected comma: conditions are joined by `and`, "
                                         "statements by `;`, and numbers have a decimal point");
    return hs_unexpected(parser, "an operator, a clause or the next NAME =");
}

static bool parse_defined_name(hs_parser *parser)
{
    hs_statement *statement = parser->statement;
    statement->unwritten = hs_accept_keyword(parser, "let");
    hs_token name = parser->ahead[0];
    if (name.kind != HS_TOKEN_NAME)
        return hs_unexpected(parser, "a statement, such as NAME = mean(x)");
    if (parser->ahead[1].kind == HS_TOKEN_ERROR)
        return hs_mistake_at(parser->ahead[1].span, "%s", parser->ahead[1].problem);
    if (parser->ahead[1].kind != HS_TOKEN_ASSIGN)
        return hs_mistake_at(name.span, "a statement starts with a name and =, as in %s",
                             statement->unwritten ? "let r = sqrt(x)"
                                                  : "m = mean(x) or s = select x");
    if (name.span.end - name.span.start > HS_MAX_NAME_BYTES)
        return hs_mistake_at(name.span, "a name may have only %d bytes", HS_MAX_NAME_BYTES);
    if (hs_token_is(&name, "not"))
        return hs_mistake_at(name.span, "`not` cannot be a name");
    statement->name_span = name.span;
    if (!(statement->name = hs_token_text(&name, parser->arena)))
        return false;
    if (hs_script_find(parser->script, statement->name) != HS_NONE)
        return hs_mistake_at(name.span, "%s is defined twice", statement->name);
    return hs_accept(parser, HS_TOKEN_NAME) && hs_accept(parser, HS_TOKEN_ASSIGN);
}

/* Appends a complete statement to the script, so that later ones can use its name. */
static bool define(hs_script *script, hs_statement *statement)
{
    hs_span span = statement->span;
    char *text = HS_NEW(&script->arena, char, span.end - span.start + 1);
    hs_entry *entry = hs_map_enter(&script->arena, &script->definitions, statement->name,
                                   strlen(statement->name));
    if (!text || !entry)
        return false;
    statement->text = memcpy(text, span.source->text + span.start, (size_t)(span.end - span.start));
    hs_statement *kept = hs_arena_copy(&script->arena, statement, sizeof *statement);
    if (!kept || !HS_APPEND(&script->arena, &script->statements, kept))
        return false;
    entry->number = script->statements.count - 1;
    return true;
}

static bool parse_statement(hs_parser *parser)
{
    if (hs_at_assignment(parser))
        return hs_parse_assignment(parser);
    hs_statement *statement = parser->statement;
    *statement = (hs_statement){.kind = HS_STATEMENT_LET, .span = parser->ahead[0].span};
    if (parser->script->statements.count == HS_MAX_STATEMENTS)
        return hs_mistake_at(statement->span, "a job may have only %d statements",
                             HS_MAX_STATEMENTS);
    if (!parse_defined_name(parser) || !parse_result(parser) || !parse_clauses(parser))
        return false;
    statement->span.end = parser->previous.end;
    if (!hs_at_end_of_statement(parser))
        return fail_on_trailing_token(parser);
    return define(parser->script, statement);
}

bool hs_parse(hs_script *script, const hs_source_text *source)
{
    hs_statement statement;
    hs_parser parser = {.script = script,
                        .arena = &script->arena,
                        .statement = &statement,
                        .operands = script->operands};
    for (int k = 0; k < HS_COUNT_OF(parser.ahead); k++)
        parser.ahead[k] = hs_lex(source, k ? parser.ahead[k - 1].span.end : 0);
    while (parser.ahead[0].kind != HS_TOKEN_END)
        if (!hs_accept(&parser, HS_TOKEN_SEMICOLON) && !parse_statement(&parser))
            return false;
    script->operands = parser.operands;
    return true;
}
