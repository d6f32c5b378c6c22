/* The syntax tree: statements as they were written, before names are bound to datasets. The parser
 * builds it, and the later stages read it. All of it lives in the script's arena. */
#ifndef HS_QUERY_PARSE_SYNTAX_H
#define HS_QUERY_PARSE_SYNTAX_H

#include "base/map.h"
#include "common/scan.h"
#include "data/names.h"
#include "query/parse/lex.h"
#include "query/parse/number.h"
#include "query/parse/source.h"
#include "query/parse/vocabulary.h"

typedef enum {
    HS_SYNTAX_NUMBER,
    HS_SYNTAX_NAME,
    HS_SYNTAX_CALL,  /* its children are the arguments */
    HS_SYNTAX_LIST,  /* its children are the elements */
    HS_SYNTAX_UNARY, /* its child is the operand */
    /* operators of one precedence, kept flat so that a long sum is not deep */
    HS_SYNTAX_CHAIN,
    HS_SYNTAX_COMPARISON, /* a chain of comparisons, such as 0 < x <= 1 */
    HS_SYNTAX_INDEXED,    /* the array, then its subscripts */
    HS_SYNTAX_SLICE,      /* start, stop and step */
    HS_SYNTAX_RANGE,      /* an axis, and then `from` and `to`, or else the target of `near` */
    HS_SYNTAX_ABSENT,     /* None, or a part of a slice that is left out */
    HS_SYNTAX_ELLIPSIS,
    HS_SYNTAX_EVERYTHING /* the column `*` */
} hs_syntax_kind;

/* A name in an expression: a dataset, member, attribute, `let` or earlier result. A `let` that only
 * gives another name to one of these is replaced by it while parsing. */
typedef struct {
    hs_reference reference;
    bool bare;          /* it was written without quotes */
    int32_t definition; /* the statement that defines `reference.path`, or HS_NONE */
    const char *label;  /* the `let` or member that was written last, or NULL */
} hs_name;

/* A node of an expression. */
typedef struct hs_syntax {
    hs_syntax_kind kind;
    hs_token_kind prefix; /* the operator of a UNARY */
    /* the operator before this node, if its parent is a CHAIN or COMPARISON */
    hs_token_kind joiner;
    int32_t count; /* the number of children */
    bool parenthesised;
    hs_span span;
    struct hs_syntax *first, *next; /* its first child, and its next sibling */
    union {
        const hs_number *number;
        hs_name *name;
        const hs_function_signature *function;
    };
} hs_syntax;

typedef struct {
    const hs_syntax *value;
    const char *name; /* the name after `as`, or NULL */
} hs_column_syntax;

typedef struct {
    const hs_syntax *value;
    hs_spacing spacing;                         /* LINEAR unless `logbins` or `edges` is given */
    const hs_syntax *count, *from, *to, *edges; /* each may be NULL */
} hs_bins_syntax;

typedef struct {
    hs_span span;
    const char *name; /* a dimension's name, or NULL if the axis is given by `number` */
    int number;
} hs_axis_syntax;

typedef enum {
    HS_STATEMENT_LET, /* a `let` of an expression */
    HS_STATEMENT_EXPRESSION,
    HS_STATEMENT_SELECT,
    HS_STATEMENT_HISTOGRAM,
    HS_STATEMENT_STATISTIC
} hs_statement_kind;

typedef struct {
    int32_t statement;
    const char *column; /* the column of that statement's selection, or NULL */
} hs_dependency;

/* A statement `NAME@ATTRIBUTE = VALUE`, which is kept with the statement that defines NAME. */
typedef struct {
    const char *column; /* the one column of a selection that it names, or NULL */
    hs_attribute attribute;
    hs_span span; /* of NAME and the column */
} hs_assignment;

typedef struct {
    hs_statement_kind kind;
    bool unwritten; /* it starts with `let`, so later statements can use it but the output lacks it
                     */
    const char *name, *text;
    hs_span span, name_span;
    const hs_statistic_signature *statistic;
    const hs_syntax *value, *parameter, *weight, *where; /* each may be NULL */
    const hs_syntax *paired; /* the second argument of a statistic of pairs, or NULL */
    HS_LIST(hs_column_syntax) columns;
    HS_LIST(hs_bins_syntax) bins;
    HS_LIST(hs_axis_syntax) axes;
    hs_span mask; /* the digits of `over mask`; its source is NULL without that clause */
    bool unordered;
    HS_LIST(hs_dependency) dependencies;
    HS_LIST(hs_assignment) assignments;
} hs_statement;

typedef struct hs_script hs_script;
struct hs_script {
    const hs_vocabulary *vocabulary;
    hs_arena arena;
    HS_LIST(hs_statement *) statements; /* A statement stays where it is as the script grows. */
    hs_map definitions; /* from a name to the index of the statement that defines it */
    HS_LIST(const hs_name *) names;
    HS_LIST(int32_t) assigned; /* the target of each assignment in the latest text */
    int64_t text_bytes, operands;

    hs_map mentioned; /* the datasets and attributes listed below, so that each is listed once */
    HS_LIST(hs_reference) references;
    HS_LIST(const char *) attributes;
    HS_LIST(const char *) results;
    bool has_stacks;
    hs_mentions mentions;
};

/* The index of the statement that defines a name, or HS_NONE. */
int32_t hs_script_find(const hs_script *script, const char *name);

/* Returns the reference with its first `count` members joined to its path by `separator`, or NULL
 * on failure. With a slash, that is what the reference means if those dots follow groups. */
const hs_reference *hs_join_members(hs_arena *arena, const hs_reference *reference, int count,
                                    char separator);

/* Returns how many of the reference's first members could be names within groups. */
int hs_possible_links(const hs_reference *reference);

#endif
