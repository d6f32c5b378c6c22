/* Parses expressions by recursive descent, with Python's operators and precedence, except that ^ is
 * a power. parse_level handles each level of binary operators in the table below. */
#include "query/parse/parse_expression.h"

#include "base/text.h"
#include "query/parse/hints.h"
#include "query/parse/lex.h"
#include "query/parse/limits.h"
#include "query/parse/number.h"
#include "query/parse/parts.h"
#include "query/parse/source.h"
#include "query/parse/vocabulary.h"

/* The levels of precedence, from the loosest binding to the tightest. 0 is for a token that is no
 * binary operator. */
enum { OR = 1, AND, NOT, COMPARISON, BAR, AMPERSAND, SHIFT, SUM, PRODUCT, UNARY };

static const int precedence[HS_TOKEN_KINDS] = {
    [HS_TOKEN_OR] = OR,
    [HS_TOKEN_AND] = AND,
    [HS_TOKEN_EQUAL] = COMPARISON,
    [HS_TOKEN_NOT_EQUAL] = COMPARISON,
    [HS_TOKEN_LESS] = COMPARISON,
    [HS_TOKEN_LESS_EQUAL] = COMPARISON,
    [HS_TOKEN_GREATER] = COMPARISON,
    [HS_TOKEN_GREATER_EQUAL] = COMPARISON,
    [HS_TOKEN_IN] = COMPARISON,
    [HS_TOKEN_NOT_IN] = COMPARISON,
    [HS_TOKEN_BAR] = BAR,
    [HS_TOKEN_AMPERSAND] = AMPERSAND,
    [HS_TOKEN_SHIFT_LEFT] = SHIFT,
    [HS_TOKEN_SHIFT_RIGHT] = SHIFT,
    [HS_TOKEN_PLUS] = SUM,
    [HS_TOKEN_MINUS] = SUM,
    [HS_TOKEN_STAR] = PRODUCT,
    [HS_TOKEN_SLASH] = PRODUCT,
    [HS_TOKEN_FLOOR_SLASH] = PRODUCT,
    [HS_TOKEN_PERCENT] = PRODUCT,
};

#define PATH_HINT "a path goes in double quotes, as in \"/group/name\""

/* Like hs_mistake_at, for functions that return a pointer. */
#define fail_at(span, ...) (hs_mistake_at(span, __VA_ARGS__), NULL)

static hs_syntax *parse_level(hs_parser *parser, int level);

static hs_syntax *new_node(hs_parser *parser, hs_syntax_kind kind, hs_span span)
{
    hs_syntax *syntax = HS_NEW(parser->arena, hs_syntax, 1);
    if (syntax)
        *syntax = (hs_syntax){.kind = kind, .span = span};
    return syntax;
}

/* Appends `part` to the children of `whole`, whose last child is *last. Returns false if either is
 * NULL after an error, so that callers can pass a parser's result unchecked. */
static bool append(hs_syntax *whole, hs_syntax **last, hs_syntax *part)
{
    if (!whole || !part)
        return false;
    *(*last ? &(*last)->next : &whole->first) = part;
    *last = part;
    whole->count++;
    whole->span.end = part->span.end;
    return true;
}

static bool expect_closer(hs_parser *parser, hs_syntax *syntax, hs_token_kind kind,
                          const char *wanted)
{
    if (!hs_accept(parser, kind))
        return hs_unexpected(parser, wanted);
    syntax->span.end = parser->previous.end;
    return true;
}

/* Limits the depth of the tree, so that neither the parser nor a later stage overflows the
 * stack. */
static bool enter_nesting(hs_parser *parser)
{
    return ++parser->depth <= HS_MAX_NESTING ||
           hs_mistake_at(parser->ahead[0].span, "expressions may nest only %d deep; use let",
                         HS_MAX_NESTING);
}

static hs_syntax *parse_nested(hs_parser *parser, int level)
{
    hs_syntax *syntax = enter_nesting(parser) ? parse_level(parser, level) : NULL;
    parser->depth--;
    return syntax;
}

hs_syntax *hs_parse_expression(hs_parser *parser)
{
    return parse_nested(parser, OR);
}

/* Parses comma-separated items, and the closing bracket, as further children of `whole`. */
static hs_syntax *parse_items(hs_parser *parser, hs_syntax *whole, hs_token_kind closer,
                              hs_syntax *(*parse_item)(hs_parser *))
{
    if (!whole)
        return NULL;
    hs_syntax *last = whole->first;
    do {
        if (parser->ahead[0].kind != closer && !append(whole, &last, parse_item(parser)))
            return NULL;
    } while (hs_accept(parser, HS_TOKEN_COMMA));
    const char *wanted = closer == HS_TOKEN_CLOSE ? "a comma or )" : "a comma or ]";
    return expect_closer(parser, whole, closer, wanted) ? whole : NULL;
}

static hs_syntax *new_name_node(hs_parser *parser, hs_span span, hs_name name)
{
    hs_syntax *syntax = new_node(parser, HS_SYNTAX_NAME, span);
    if (!syntax || !(syntax->name = hs_arena_copy(parser->arena, &name, sizeof name)))
        return NULL;
    return HS_APPEND(parser->arena, &parser->script->names, syntax->name) ? syntax : NULL;
}

static hs_syntax *parse_name(hs_parser *parser)
{
    hs_token token = hs_next_token(parser);
    const char *path = hs_token_text(&token, parser->arena);
    if (!path)
        return NULL;
    if (!*path)
        return fail_at(token.span, "this name is empty");
    hs_name name = {.reference.path = path, .bare = token.kind == HS_TOKEN_NAME};
    name.definition = name.bare ? hs_script_find(parser->script, path) : HS_NONE;
    if (name.definition != HS_NONE) {
        const hs_statement *earlier = parser->script->statements.items[name.definition];
        if (earlier->kind == HS_STATEMENT_LET && earlier->value->kind == HS_SYNTAX_NAME)
            name = *earlier->value->name;
        name.label = path;
    }
    return new_name_node(parser, token.span, name);
}

/* read(), raw() and stack() give names rather than calls, because a member or an attribute may
 * follow them. */
static hs_syntax *parse_read(hs_parser *parser, hs_span start)
{
    const char *texts[2];
    for (int k = 0; k < 2; k++) {
        hs_token token = hs_next_token(parser);
        if (token.kind == HS_TOKEN_ERROR)
            return fail_at(token.span, "%s", token.problem);
        if (token.kind != HS_TOKEN_STRING || token.span.end - token.span.start == 2 ||
            !hs_accept(parser, k ? HS_TOKEN_CLOSE : HS_TOKEN_COMMA))
            return fail_at(token.span, "write read(\"FILE\", \"PATH\")");
        if (!(texts[k] = hs_token_text(&token, parser->arena)))
            return NULL;
    }
    hs_name name = {.reference = {.file = texts[0], .path = texts[1]}, .definition = HS_NONE};
    return new_name_node(parser, hs_span_between(start, parser->previous), name);
}

static hs_syntax *parse_raw(hs_parser *parser, hs_span start)
{
    hs_syntax *syntax = hs_parse_expression(parser);
    if (!syntax)
        return NULL;
    const hs_syntax *array = syntax;
    while (array->kind == HS_SYNTAX_INDEXED)
        array = array->first;
    if (array->kind != HS_SYNTAX_NAME || array->name->definition != HS_NONE)
        return fail_at(syntax->span, "raw() takes a dataset or a part of one");
    array->name->reference.raw = true;
    syntax->span.start = start.start;
    return expect_closer(parser, syntax, HS_TOKEN_CLOSE, ")") ? syntax : NULL;
}

static hs_syntax *parse_stack(hs_parser *parser, hs_span start)
{
    hs_syntax *syntax = hs_parse_expression(parser);
    if (!syntax)
        return NULL;
    if (syntax->kind != HS_SYNTAX_NAME || syntax->name->definition != HS_NONE ||
        syntax->name->reference.stacked)
        return fail_at(syntax->span, "stack() takes a dataset or an attribute; index and compute "
                                     "outside it, as in 2 * stack(x)[:, 0]");
    syntax->name->reference.stacked = true;
    syntax->span.start = start.start;
    return expect_closer(parser, syntax, HS_TOKEN_CLOSE, ")") ? syntax : NULL;
}

static hs_syntax *parse_call(hs_parser *parser)
{
    hs_token token = hs_next_token(parser);
    hs_next_token(parser);
    if (hs_token_is(&token, "read"))
        return parse_read(parser, token.span);
    if (hs_token_is(&token, "raw"))
        return parse_raw(parser, token.span);
    if (hs_token_is(&token, "stack"))
        return parse_stack(parser, token.span);
    const hs_vocabulary *vocabulary = parser->script->vocabulary;
    const hs_function_signature *function = hs_function_named(vocabulary, &token);
    if (!function) {
        const char *word = hs_token_text(&token, parser->arena);
        if (word)
            hs_refuse_function(vocabulary, &token, word);
        return NULL;
    }
    hs_syntax *call = new_node(parser, HS_SYNTAX_CALL, token.span);
    if (!parse_items(parser, call, HS_TOKEN_CLOSE, hs_parse_expression))
        return NULL;
    call->function = function;
    if (call->count < function->min_arguments && function->min_arguments < function->max_arguments)
        return fail_at(call->span, "%s() takes at least %d argument%s, not %d", function->name,
                       function->min_arguments, function->min_arguments == 1 ? "" : "s",
                       call->count);
    if (call->count < function->min_arguments || call->count > function->max_arguments)
        return fail_at(call->span, "%s() takes %s%d argument%s, not %d", function->name,
                       function->min_arguments < function->max_arguments ? "at most " : "",
                       function->max_arguments, function->max_arguments == 1 ? "" : "s",
                       call->count);
    return call;
}

static hs_syntax *parse_number(hs_parser *parser)
{
    hs_token token = hs_next_token(parser);
    const char *text = token.span.source->text;
    /* A number such as 0100 between slashes is part of a path whose quotes were forgotten. */
    if (token.span.start > 0 && text[token.span.start - 1] == '/' && text[token.span.end] == '/' &&
        text[token.span.start] == '0' && text[token.span.start + 1] != '.')
        return fail_at(token.span, PATH_HINT);
    hs_number *number = HS_NEW(parser->arena, hs_number, 1);
    hs_syntax *syntax = number ? new_node(parser, HS_SYNTAX_NUMBER, token.span) : NULL;
    if (!syntax || !hs_token_number(&token, number))
        return NULL;
    syntax->number = number;
    return syntax;
}

static hs_syntax *parse_parenthesised(hs_parser *parser)
{
    hs_span start = hs_next_token(parser).span;
    hs_syntax *syntax = hs_parse_expression(parser);
    if (!syntax)
        return NULL;
    if (parser->ahead[0].kind == HS_TOKEN_COMMA)
        return fail_at(parser->ahead[0].span,
                       "a list goes in square brackets, as in [1, 5], and clauses go without "
                       "parentheses, as in histogram x bins 20");
    syntax->parenthesised = true;
    syntax->span.start = start.start;
    return expect_closer(parser, syntax, HS_TOKEN_CLOSE, ")") ? syntax : NULL;
}

static bool at_not(const hs_parser *parser)
{
    return parser->ahead[0].kind == HS_TOKEN_NOT || hs_token_is(&parser->ahead[0], "not");
}

static hs_syntax *parse_atom(hs_parser *parser)
{
    const hs_token *next = &parser->ahead[0];
    if (++parser->operands > HS_MAX_OPERANDS)
        return fail_at(next->span, "the statements pass the limit of %d names and numbers",
                       HS_MAX_OPERANDS);
    if (at_not(parser))
        return fail_at(next->span, "a negation needs parentheses here, as in a == (not b)");
    if (next->kind == HS_TOKEN_NAME && parser->ahead[1].kind == HS_TOKEN_OPEN)
        return parse_call(parser);
    if ((next->kind == HS_TOKEN_NAME && !hs_at_statement(parser)) || next->kind == HS_TOKEN_STRING)
        return parse_name(parser);
    if (next->kind == HS_TOKEN_NUMBER)
        return parse_number(parser);
    if (next->kind == HS_TOKEN_OPEN)
        return parse_parenthesised(parser);
    if (next->kind == HS_TOKEN_OPEN_BRACKET) {
        hs_syntax *list = new_node(parser, HS_SYNTAX_LIST, hs_next_token(parser).span);
        return parse_items(parser, list, HS_TOKEN_CLOSE_BRACKET, hs_parse_expression);
    }
    if (next->kind == HS_TOKEN_SLASH)
        return fail_at(next->span, PATH_HINT);
    if (next->kind == HS_TOKEN_NAME && parser->ahead[1].kind == HS_TOKEN_ASSIGN)
        return fail_at(
            parser->ahead[1].span,
            "write == to compare; if %s starts a statement, the one before is unfinished",
            hs_excerpt(next->span).text);
    hs_report_unexpected(parser, "a value");
    return NULL;
}

/* Parses an index or one part of a slice, which may be left out. */
static hs_syntax *parse_bound(hs_parser *parser)
{
    hs_token next = parser->ahead[0];
    bool left_out = next.kind == HS_TOKEN_COLON || next.kind == HS_TOKEN_COMMA ||
                    next.kind == HS_TOKEN_CLOSE_BRACKET;
    if (left_out || hs_accept_keyword(parser, "None") || hs_accept_keyword(parser, "newaxis"))
        return new_node(parser, HS_SYNTAX_ABSENT, next.span);
    return hs_parse_expression(parser);
}

/* Parses what follows the axis in `lat from A to B` or `lat near A`. */
static hs_syntax *parse_range(hs_parser *parser, hs_syntax *axis, bool is_near)
{
    hs_syntax *range = new_node(parser, HS_SYNTAX_RANGE, axis->span);
    hs_syntax *last = NULL;
    if (!append(range, &last, axis) || !append(range, &last, hs_parse_expression(parser)))
        return NULL;
    if (is_near)
        return range;
    if (!hs_accept_keyword(parser, "to")) {
        hs_report_unexpected(parser, "`to`, as in lat from 30 to 60");
        return NULL;
    }
    return append(range, &last, hs_parse_expression(parser)) ? range : NULL;
}

static hs_syntax *parse_subscript(hs_parser *parser)
{
    if (hs_accept(parser, HS_TOKEN_ELLIPSIS))
        return new_node(parser, HS_SYNTAX_ELLIPSIS, parser->previous);
    if (parser->ahead[0].kind == HS_TOKEN_COMMA)
        return fail_at(parser->ahead[0].span, "expected an index, or : for a whole axis");
    hs_syntax *start = parse_bound(parser);
    if (start && hs_accept_keyword(parser, "from"))
        return parse_range(parser, start, false);
    if (start && hs_accept_keyword(parser, "near"))
        return parse_range(parser, start, true);
    if (!start || parser->ahead[0].kind != HS_TOKEN_COLON)
        return start;
    hs_syntax *slice = new_node(parser, HS_SYNTAX_SLICE, start->span);
    hs_syntax *last = NULL;
    bool ok = append(slice, &last, start);
    while (ok && slice->count < 3)
        ok = append(slice, &last,
                    hs_accept(parser, HS_TOKEN_COLON)
                        ? parse_bound(parser)
                        : new_node(parser, HS_SYNTAX_ABSENT, parser->previous));
    return ok ? slice : NULL;
}

static hs_syntax *parse_subscripts(hs_parser *parser, hs_syntax *array)
{
    hs_syntax *indexed = new_node(parser, HS_SYNTAX_INDEXED, array->span);
    hs_syntax *last = NULL;
    if (!enter_nesting(parser) || !append(indexed, &last, array) ||
        !parse_items(parser, indexed, HS_TOKEN_CLOSE_BRACKET, parse_subscript))
        return NULL;
    for (const hs_syntax *part = array->next; part && part->next; part = part->next)
        if ((part->kind == HS_SYNTAX_RANGE) != (part->next->kind == HS_SYNTAX_RANGE))
            return fail_at(part->next->span, "positions and coordinates go in separate brackets, "
                                             "as in t[0][lat from 30 to 60]");
    return indexed->count > 1 ? indexed : fail_at(indexed->span, "expected an index within [ ]");
}

/* Parses `.member` or `@attribute`, and adds it to the name before it. */
static bool parse_member_or_attribute(hs_parser *parser, hs_syntax *syntax)
{
    hs_token mark = hs_next_token(parser);
    bool member = mark.kind == HS_TOKEN_DOT;
    bool is_method =
        member && parser->ahead[0].kind == HS_TOKEN_NAME && parser->ahead[1].kind == HS_TOKEN_OPEN;
    if (!is_method && (syntax->kind != HS_SYNTAX_NAME || syntax->name->reference.attribute))
        return hs_mistake_at(mark.span, "%s goes straight after a dataset's name, as in %s",
                             member ? "a member" : "an attribute",
                             member ? "table.energy[:10]" : "x@unitSI");
    hs_token token = parser->ahead[0];
    const char *word = hs_parse_word(parser, member ? "a member's name" : "an attribute's name");
    if (!word)
        return false;
    if (member && parser->ahead[0].kind == HS_TOKEN_OPEN) {
        hs_refuse_method(parser->script->vocabulary, &token, word);
        return false;
    }
    syntax->span.end = parser->previous.end;
    hs_reference *reference = &syntax->name->reference;
    syntax->name->label = member ? word : NULL;
    if (!member) {
        reference->attribute = word;
        return true;
    }
    if (reference->member_count == HS_MAX_AXES)
        return hs_mistake_at(mark.span, "members may nest only %d deep", HS_MAX_AXES);
    const char **members = HS_NEW(parser->arena, const char *, reference->member_count + 1);
    if (!members)
        return false;
    for (int k = 0; k < reference->member_count; k++)
        members[k] = reference->members[k];
    members[reference->member_count++] = word;
    reference->members = members;
    return true;
}

/* If the atom names an earlier statement, records that the current statement depends on it. */
static bool record_dependency(hs_parser *parser, const hs_syntax *atom)
{
    if (atom->kind != HS_SYNTAX_NAME)
        return true;
    int32_t owner = hs_parse_part_name(parser->script, atom->name).statement;
    if (atom->name->definition == HS_NONE)
        return owner == HS_NONE || HS_APPEND(parser->arena, &parser->statement->dependencies,
                                             (hs_dependency){owner, NULL});
    const hs_reference *reference = &atom->name->reference;
    const char *column = reference->member_count ? reference->members[0] : NULL;
    return HS_APPEND(parser->arena, &parser->statement->dependencies,
                     (hs_dependency){atom->name->definition, column});
}

static hs_syntax *parse_postfix(hs_parser *parser)
{
    int depth = parser->depth;
    hs_syntax *atom = parse_atom(parser);
    hs_syntax *syntax = atom;
    while (syntax) {
        if (hs_accept(parser, HS_TOKEN_OPEN_BRACKET))
            syntax = parse_subscripts(parser, syntax);
        else if (parser->ahead[0].kind == HS_TOKEN_DOT || parser->ahead[0].kind == HS_TOKEN_AT)
            syntax = parse_member_or_attribute(parser, syntax) ? syntax : NULL;
        else
            break;
    }
    parser->depth = depth;
    return syntax && record_dependency(parser, atom) ? syntax : NULL;
}

static hs_syntax *parse_prefixed(hs_parser *parser, hs_token_kind prefix, int level)
{
    hs_syntax *unary = new_node(parser, HS_SYNTAX_UNARY, hs_next_token(parser).span);
    hs_syntax *last = NULL;
    if (!unary || !append(unary, &last, parse_nested(parser, level)))
        return NULL;
    unary->prefix = prefix;
    return unary;
}

static hs_syntax *parse_unary(hs_parser *parser)
{
    hs_token_kind next = parser->ahead[0].kind;
    if (next == HS_TOKEN_MINUS || next == HS_TOKEN_PLUS || next == HS_TOKEN_TILDE)
        return parse_prefixed(parser, next, UNARY);
    hs_syntax *base = parse_postfix(parser);
    if (!base || !hs_accept(parser, HS_TOKEN_POWER))
        return base;
    hs_syntax *power = new_node(parser, HS_SYNTAX_CHAIN, base->span);
    hs_syntax *last = NULL;
    if (!append(power, &last, base) || !append(power, &last, parse_nested(parser, UNARY)))
        return NULL;
    last->joiner = HS_TOKEN_POWER;
    return power;
}

/* The kind of the next token, with the words `and`, `or`, `in` and `not in` as operators. */
static hs_token_kind next_operator(const hs_parser *parser)
{
    const hs_token *next = &parser->ahead[0];
    if (next->kind != HS_TOKEN_NAME || parser->ahead[1].kind == HS_TOKEN_ASSIGN ||
        hs_at_assignment(parser))
        return next->kind;
    if (hs_token_is(next, "not") && hs_token_is(&parser->ahead[1], "in"))
        return HS_TOKEN_NOT_IN;
    if (hs_token_is(next, "in"))
        return HS_TOKEN_IN;
    if (hs_token_is(next, "and"))
        return HS_TOKEN_AND;
    return hs_token_is(next, "or") ? HS_TOKEN_OR : HS_TOKEN_NAME;
}

/* Refuses & and | beside a comparison without parentheses. With Python's precedence, a > 1 & b < 3
 * means a > (1 & b) < 3, which nobody intends. */
static bool check_comparison(const hs_syntax *comparison)
{
    for (const hs_syntax *part = comparison->first; part; part = part->next) {
        if (part->kind != HS_SYNTAX_CHAIN || part->parenthesised)
            continue;
        int level = precedence[part->first->next->joiner];
        if (level == BAR || level == AMPERSAND)
            return hs_mistake_at(part->span,
                                 "%s beside a comparison needs parentheses; to join conditions, "
                                 "write `%s`",
                                 level == BAR ? "|" : "&", level == BAR ? "or" : "and");
    }
    return true;
}

static hs_syntax *parse_level(hs_parser *parser, int level)
{
    if (level == UNARY)
        return parse_unary(parser);
    if (level == NOT && at_not(parser))
        return parse_prefixed(parser, HS_TOKEN_NOT, NOT);
    hs_syntax *first = parse_level(parser, level + 1);
    if (!first || precedence[next_operator(parser)] != level)
        return first;
    hs_syntax_kind kind = level == COMPARISON ? HS_SYNTAX_COMPARISON : HS_SYNTAX_CHAIN;
    hs_syntax *chain = new_node(parser, kind, first->span);
    hs_syntax *last = NULL;
    if (!append(chain, &last, first))
        return NULL;
    for (hs_token_kind joiner; precedence[joiner = next_operator(parser)] == level;) {
        hs_next_token(parser);
        if (joiner == HS_TOKEN_NOT_IN)
            hs_next_token(parser);
        if (!append(chain, &last, parse_level(parser, level + 1)))
            return NULL;
        last->joiner = joiner;
    }
    return level != COMPARISON || check_comparison(chain) ? chain : NULL;
}
