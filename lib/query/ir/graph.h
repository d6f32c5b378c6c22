/* The expression graph: a DAG of typed operations, shared by all statements of a job.
 *
 * Nodes are hash-consed, so equal subexpressions are one node, and constants are folded as nodes
 * are made. A node is known by its number, and its operands come before it. Axes are counted
 * from the end here, so that NumPy's broadcasting changes no node.
 *
 * Errors are sticky, so callers need not check each step: after a failure every function returns
 * node 0, and hs_graph_check reports the cause. */
#ifndef HS_QUERY_IR_GRAPH_H
#define HS_QUERY_IR_GRAPH_H

#include "base/map.h"
#include "data/task.h"
#include "query/parse/number.h"

/* Placeholders for index(), file(), piece() and segment(), which bind/index.c replaces before a
 * backend sees them. The constant of an INDEX is its axis, or HS_FLAT for the flat index. If it has
 * an `entry`, that resource is the name of its axis. */
#define HS_OP_INDEX ((hs_opcode)(HS_OPCODE_COUNT + 1))
#define HS_OP_FILE ((hs_opcode)(HS_OPCODE_COUNT + 2))
#define HS_OP_PIECE ((hs_opcode)(HS_OPCODE_COUNT + 3))
/* Its constant is the address of an hs_segments. As an I32 it is the row, and as a BOOL it says
 * whether there is one. */
#define HS_OP_SEGMENT ((hs_opcode)(HS_OPCODE_COUNT + 4))
enum { HS_FLAT = INT32_MAX };

/* Flags that say what a node, or any node under it, contains. */
enum {
    HS_HAS_ARRAY = 1,        /* a LOAD or POSITION */
    HS_HAS_PLACEHOLDER = 2,  /* an INDEX, or another placeholder */
    HS_HAS_VALID_RANGE = 4,  /* a LOAD of an array with one */
    HS_HAS_WIDE_PACKING = 8, /* a LOAD of 64-bit integers that are read as float64 */
    HS_HAS_UNEVEN = 16,      /* an operation with an operand that varies along fewer axes */
    HS_HAS_PER_PASS = 32,    /* a GATHER from a per-pass table */
    HS_HAS_UNKNOWN = 64      /* a CONSTANT that a dry run cannot know */
};

typedef struct {
    hs_wide low, high;          /* bounds of an integer or a BOOL */
    hs_instruction instruction; /* `entry` is a resource */
    int64_t largest;            /* the elements of the largest array under it */
    hs_axis_set varies;
    int32_t cost; /* roughly, in additions; it saturates */
    int32_t walk, mark;
    uint8_t flags;
    bool may_be_nan;
} hs_node;

/* What an instruction refers to: an hs_access, hs_bins or hs_table. `number` is its index in the
 * scan that was emitted during the walk `walk`. */
typedef struct {
    const void *item;
    int32_t walk, number;
    bool per_pass; /* a table that holds for one pass only */
} hs_resource;

enum { HS_PAGE_NODES = 32 };

/* All zeros but `arena` is an empty one. */
typedef struct {
    hs_arena *arena;
    HS_LIST(hs_node *) pages; /* of HS_PAGE_NODES each, so that no node ever moves */
    int32_t node_count;
    HS_LIST(hs_resource) resources;
    hs_map known_nodes, known_accesses;
    HS_LIST(int32_t) stack;
    int32_t walk;
    int64_t steps;
    int16_t rows[HS_OPCODE_COUNT][HS_BYTES + 1]; /* of an operation for a type, once looked up */
    hs_error failure;
} hs_graph;

/* Makes node 0, which is the integer zero. */
bool hs_graph_start(hs_graph *graph, hs_arena *arena);
/* Returns false if the graph has failed, and then puts the cause in the error record. */
bool hs_graph_check(const hs_graph *graph);
/* Keeps the latest error as the graph's failure, and gives node 0. */
int32_t hs_graph_fail(hs_graph *graph);
/* Counts one step against the limit of work. */
bool hs_graph_step(hs_graph *graph);

/* The pointer stays usable when nodes are added. */
static inline const hs_node *hs_node_at(const hs_graph *graph, int32_t node)
{
    return &graph->pages.items[(uint32_t)node / HS_PAGE_NODES][(uint32_t)node % HS_PAGE_NODES];
}

static inline hs_type hs_type_of(const hs_graph *graph, int32_t node)
{
    return hs_node_at(graph, node)->instruction.type;
}

static inline bool hs_is_constant(const hs_graph *graph, int32_t node)
{
    return hs_node_at(graph, node)->instruction.op == HS_OP_CONSTANT;
}

/* Registers a resource and returns its number. The item must outlive the graph. */
int32_t hs_add_resource(hs_graph *graph, const void *item);
static inline const hs_access *hs_access_of(const hs_graph *graph, int32_t leaf)
{
    return graph->resources.items[hs_node_at(graph, leaf)->instruction.entry].item;
}

/* This address stands for the data of every array that a dry run has not computed. */
extern const uint64_t hs_unknown_data[1];

/* Returns the node for an instruction: an existing one, a simpler one with the same value, or a
 * new one. */
int32_t hs_make_node(hs_graph *graph, hs_instruction instruction);
/* Returns the LOAD or POSITION for an access, or a constant if its one value is known. */
int32_t hs_leaf(hs_graph *graph, const hs_access *access);
int32_t hs_constant(hs_graph *graph, hs_type type, hs_scalar value);
int32_t hs_real(hs_graph *graph, double value);
/* Returns a constant of type I64; or U64 if it is too large for that, or else F64. */
int32_t hs_integer(hs_graph *graph, hs_wide value);
/* Returns a constant whose value a dry run cannot know. */
int32_t hs_unknown_constant(hs_graph *graph, hs_type type);
/* Returns the value of a CONSTANT. */
hs_number hs_constant_number(const hs_graph *graph, int32_t node);

/* Converts a node to any computed type but BOOL. Integers wrap. */
int32_t hs_convert(hs_graph *graph, int32_t node, hs_type type);
/* Applies an operation, given by its opcode for any one type. The operands are promoted as in
 * NumPy, but to I32 where their ranges allow, and integers are compared exactly. `b` is HS_NONE
 * for a unary operation. */
int32_t hs_apply(hs_graph *graph, hs_opcode op, int32_t a, int32_t b);
/* Returns `condition ? a : b`, with the two promoted to one type. */
int32_t hs_where(hs_graph *graph, int32_t condition, int32_t a, int32_t b);
/* Returns a BIN, MEMBER, GATHER or SEARCH node, which looks `a` up in a resource. */
int32_t hs_look_up(hs_graph *graph, hs_opcode op, int32_t resource, int32_t a);
/* Does the same for a GATHER from a table whose elements are not I64. */
int32_t hs_look_up_as(hs_graph *graph, hs_opcode op, hs_type type, int32_t resource, int32_t a);
int32_t hs_not(hs_graph *graph, int32_t condition);
/* Returns the conjunction of two conditions. HS_NONE stands for true, in the result too. */
int32_t hs_and(hs_graph *graph, int32_t a, int32_t b);

/* A walk is a post-order traversal without recursion. It visits each node under a root once, and
 * gives it an integer mark, such as the node that replaces it. */
enum { HS_DESCEND = INT32_MIN };
typedef struct {
    void *context;
    /* Returns a node's mark, or HS_DESCEND to visit its operands and then call `leave`. It may
     * add nodes, but must not start another walk. */
    int32_t (*enter)(void *context, int32_t node);
    /* Returns a node's mark, given its instruction with the operands replaced by their marks. If
     * this is NULL, hs_make_node is used, which rewrites the expression. */
    int32_t (*leave)(void *context, int32_t node, hs_instruction marked);
} hs_visitor;

/* Starts a walk, forgetting all marks. Calls of hs_walk after it share their marks. */
void hs_start_walk(hs_graph *graph);
/* Visits the nodes under `root`, and returns its mark. HS_NONE has the mark HS_NONE. */
int32_t hs_walk(hs_graph *graph, const hs_visitor *visitor, int32_t root);

#endif
