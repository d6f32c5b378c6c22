/* Reads an attribute's target, name and value, and refuses the names that the output needs. */
#include "query/parse/assignments.h"

#include "query/parse/limits.h"
#include "query/parse/number.h"

enum { MOST_ASSIGNMENTS = 256 }; /* for one result */

/* HDF5's dimension scales and h5sift itself write these. So does netCDF with every name that starts
 * with an underscore. */
static const char *const reserved[] = {"CLASS",          "NAME",      "DIMENSION_LIST",
                                       "REFERENCE_LIST", "statement", "DIMENSION_LABELS",
                                       "missing",        "underflow", "overflow"};

static bool check_name(const char *name, hs_span span)
{
    bool is_reserved = name[0] == '_' || strncmp(name, "h5sift_", strlen("h5sift_")) == 0;
    for (int k = 0; k < HS_COUNT_OF(reserved); k++)
        is_reserved |= strcmp(name, reserved[k]) == 0;
    if (is_reserved)
        return hs_mistake_at(span, "the attribute %s is reserved for the output's format", name);
    bool is_valid = name[0] && strlen(name) <= HS_MAX_NAME_BYTES;
    for (const char *at = name; *at; at++)
        is_valid &= (uint8_t)*at >= ' ' && *at != '/';
    return is_valid ||
           hs_mistake_at(span, "an attribute's name has 1 to %d printable bytes and no slash",
                         HS_MAX_NAME_BYTES);
}

static bool parse_number(hs_parser *parser, hs_attribute *attribute)
{
    bool negative = hs_accept(parser, HS_TOKEN_MINUS);
    if (!negative)
        hs_accept(parser, HS_TOKEN_PLUS);
    hs_token token = parser->ahead[0];
    hs_number number = {0};
    if (hs_accept_keyword(parser, "nan") || hs_accept_keyword(parser, "inf"))
        number.real = hs_token_is(&token, "nan") ? NAN : INFINITY;
    else if (!hs_accept(parser, HS_TOKEN_NUMBER))
        return hs_unexpected(parser, "a text in quotes or a number, as in m@units = \"K\"");
    else if (!hs_token_number(&token, &number))
        return false;
    hs_wide integer = negative ? -number.integer : number.integer;
    hs_scalar value = {.F64 = negative ? -number.real : number.real};
    attribute->type = HS_F64;
    if (number.is_integer && integer >= INT64_MIN && integer <= UINT64_MAX) {
        value.U64 = (uint64_t)integer;
        attribute->type = integer > INT64_MAX ? HS_U64 : HS_I64;
    }
    attribute->count = 1;
    return (attribute->values = hs_arena_copy(parser->arena, &value, sizeof value)) != NULL;
}

static bool parse_value(hs_parser *parser, hs_attribute *attribute)
{
    hs_token token = parser->ahead[0];
    if (hs_accept(parser, HS_TOKEN_STRING)) {
        const char *text = hs_token_text(&token, parser->arena);
        *attribute =
            (hs_attribute){attribute->name, HS_BYTES, text ? (int64_t)strlen(text) : 0, text};
        return text != NULL;
    }
    if (strcmp(attribute->name, "units") == 0 || strcmp(attribute->name, "calendar") == 0)
        return hs_unexpected(parser, "a text in quotes, as in m@units = \"1\"");
    return parse_number(parser, attribute);
}

/* Parses NAME or NAME.COLUMN. Returns the number of the statement, or HS_NONE on failure. */
static int32_t parse_target(hs_parser *parser, hs_assignment *assignment)
{
    hs_token token = hs_next_token(parser);
    const char *name = hs_token_text(&token, parser->arena);
    if (!name)
        return HS_NONE;
    if (hs_accept(parser, HS_TOKEN_DOT)) {
        hs_token column = hs_next_token(parser);
        if (!(assignment->column = hs_token_text(&column, parser->arena)))
            return HS_NONE;
    }
    assignment->span = hs_span_between(token.span, parser->previous);
    int32_t number = hs_script_find(parser->script, name);
    const hs_statement *target =
        number == HS_NONE ? NULL : parser->script->statements.items[number];
    if (!target)
        hs_mistake_at(token.span, "no earlier result is named %s, and inputs are never changed",
                      name);
    else if (target->unwritten)
        hs_mistake_at(token.span, "%s is not written, so it has no attributes: leave out its `let`",
                      name);
    else if (assignment->column && target->kind != HS_STATEMENT_SELECT)
        hs_mistake_at(assignment->span, "%s is no selection, so it has no columns", name);
    else if (target->assignments.count == MOST_ASSIGNMENTS)
        hs_mistake_at(token.span, "a result may be given only %d attributes", MOST_ASSIGNMENTS);
    else
        return number;
    return HS_NONE;
}

bool hs_parse_assignment(hs_parser *parser)
{
    hs_script *script = parser->script;
    hs_assignment assignment = {0};
    hs_attribute *attribute = &assignment.attribute;
    int32_t target = parse_target(parser, &assignment);
    if (target == HS_NONE || !hs_accept(parser, HS_TOKEN_AT))
        return false;
    hs_token name = hs_next_token(parser);
    hs_next_token(parser);
    if (!(attribute->name = hs_token_text(&name, parser->arena)) ||
        !check_name(attribute->name, name.span) || !parse_value(parser, attribute))
        return false;
    if (!hs_at_end_of_statement(parser))
        return hs_unexpected(parser,
                             "the next statement, since an attribute is one text or number");
    if (!HS_APPEND(parser->arena, &script->assigned, target))
        return false;
    bool added =
        HS_APPEND(parser->arena, &script->statements.items[target]->assignments, assignment);
    script->assigned.count -= !added;
    return added;
}
