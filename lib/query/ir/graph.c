/* Makes nodes, simplifying as it goes, and walks over them. */
#include "query/ir/graph.h"

#include "query/ir/range.h"
#include "query/parse/limits.h"

enum { STORED_LOAD_COST = 4, LOOK_UP_COST = 4, COSTLY_ROW_COST = 10, MAX_COST = 1 << 20 };

const uint64_t hs_unknown_data[1];

int32_t hs_graph_fail(hs_graph *graph)
{
    if (graph->failure.status == HS_OK)
        graph->failure = *hs_last_error();
    return 0;
}

bool hs_graph_check(const hs_graph *graph)
{
    if (graph->failure.status != HS_OK)
        *hs_last_error() = graph->failure;
    return graph->failure.status == HS_OK;
}

static int32_t fail_at_limit(hs_graph *graph, int limit, const char *of_what)
{
    hs_mistake("the statements are too complex: they pass the limit of %d %s", limit, of_what);
    return hs_graph_fail(graph);
}

bool hs_graph_step(hs_graph *graph)
{
    if (++graph->steps == HS_MAX_STEPS)
        fail_at_limit(graph, HS_MAX_STEPS, "steps of compiling");
    return graph->failure.status == HS_OK;
}

int32_t hs_add_resource(hs_graph *graph, const void *item)
{
    if (graph->resources.count == HS_MAX_RESOURCES)
        return fail_at_limit(graph, HS_MAX_RESOURCES, "different parts of arrays");
    if (!item || !HS_APPEND(graph->arena, &graph->resources, (hs_resource){.item = item}))
        return hs_graph_fail(graph);
    return graph->resources.count - 1;
}

static hs_range range_of(const hs_graph *graph, int32_t node)
{
    if (node == HS_NONE)
        return (hs_range){0, 0};
    return (hs_range){hs_node_at(graph, node)->low, hs_node_at(graph, node)->high};
}

static bool is_known(const hs_graph *graph, int32_t node)
{
    return hs_is_constant(graph, node) && !(hs_node_at(graph, node)->flags & HS_HAS_UNKNOWN);
}

static hs_range describe_leaf(const hs_access *access, hs_node *node)
{
    const hs_array *array = access->array;
    node->flags = HS_HAS_ARRAY;
    node->cost = array && array->storage ? STORED_LOAD_COST : 1;
    if (!array) {
        for (int axis = 0; axis < HS_MAX_AXES; axis++)
            node->varies |= (hs_axis_set)(access->step[axis] != 0) << axis;
        return (hs_range){0, HS_MAX_ELEMENTS};
    }
    for (int axis = 0; axis < array->shape.axes; axis++)
        if (access->scan_axis[axis] != HS_NONE)
            node->varies |= 1U << access->scan_axis[axis];
    node->largest = hs_product(array->shape.extent, array->shape.axes);
    const hs_packing *packing = &array->packing;
    if (packing->has_min || packing->has_max || array->marks_out_of_range)
        node->flags |= HS_HAS_VALID_RANGE;
    if ((array->type == HS_I64 || array->type == HS_U64) &&
        (packing->masked || packing->has_scale || packing->has_offset))
        node->flags |= HS_HAS_WIDE_PACKING;
    return hs_range_of_type(array->type);
}

static void inherit(const hs_graph *graph, hs_node *node)
{
    const int32_t *operands = node->instruction.operands;
    for (int k = 0; k < 3 && operands[k] != HS_NONE; k++) {
        const hs_node *operand = hs_node_at(graph, operands[k]);
        node->varies |= operand->varies;
        node->flags |= operand->flags;
        node->largest = hs_max(node->largest, operand->largest);
        node->cost = (int32_t)hs_min(node->cost + operand->cost, MAX_COST);
    }
    for (int k = 0; k < 3 && operands[k] != HS_NONE; k++) {
        const hs_node *operand = hs_node_at(graph, operands[k]);
        if (operand->varies != node->varies && operand->cost > 0)
            node->flags |= HS_HAS_UNEVEN;
    }
}

static hs_range describe_row(const hs_graph *graph, hs_node *node)
{
    const hs_op_info *row = &hs_op_table[node->instruction.op];
    int32_t a = node->instruction.operands[0];
    int32_t b = node->instruction.operands[1];
    node->cost = row->costly ? COSTLY_ROW_COST : 1;
    if (hs_same_operation(node->instruction.op, HS_OP_TO_F64_I64) ||
        hs_same_operation(node->instruction.op, HS_OP_TO_F32_I64))
        node->may_be_nan = hs_node_at(graph, a)->may_be_nan;
    /* Adding a finite constant or multiplying by a normal one, as unpacking does, makes no NaN. */
    bool adds = hs_same_operation(node->instruction.op, HS_OP_ADD_F64);
    if ((adds || hs_same_operation(node->instruction.op, HS_OP_MULTIPLY_F64)) &&
        is_known(graph, b)) {
        double constant = hs_constant_number(graph, b).real;
        if (adds ? isfinite(constant) : isnormal(constant))
            node->may_be_nan = hs_node_at(graph, a)->may_be_nan;
    }
    if (hs_is_float(row->in) || hs_is_float(row->out) ||
        (row->in == HS_BOOL && row->out == HS_BOOL))
        return hs_range_of_type(row->out);
    return hs_range_of_operation(node->instruction.op, range_of(graph, a), range_of(graph, b));
}

static hs_range describe_choice(const hs_graph *graph, hs_node *node)
{
    const hs_node *a = hs_node_at(graph, node->instruction.operands[1]);
    const hs_node *b = hs_node_at(graph, node->instruction.operands[2]);
    node->cost = 1;
    node->may_be_nan = a->may_be_nan || b->may_be_nan;
    return (hs_range){a->low < b->low ? a->low : b->low, a->high > b->high ? a->high : b->high};
}

static hs_node describe(const hs_graph *graph, hs_instruction instruction)
{
    hs_node node = {.instruction = instruction, .may_be_nan = hs_is_float(instruction.type)};
    hs_range range = hs_range_of_type(instruction.type);
    if (instruction.op == HS_OP_CONSTANT && instruction.entry != HS_NONE) {
        node.flags = HS_HAS_UNKNOWN;
    } else if (instruction.op == HS_OP_CONSTANT) {
        hs_number number = hs_number_of(instruction.type, instruction.constant);
        range = number.is_integer ? (hs_range){number.integer, number.integer} : range;
        node.may_be_nan = isnan(number.real);
    } else if (instruction.op == HS_OP_LOAD || instruction.op == HS_OP_POSITION) {
        range = describe_leaf(graph->resources.items[instruction.entry].item, &node);
    } else if (instruction.op > HS_OPCODE_COUNT) {
        node.flags = HS_HAS_PLACEHOLDER;
        range = (hs_range){0, HS_MAX_ELEMENTS};
    } else if (instruction.op == HS_OP_WHERE) {
        range = describe_choice(graph, &node);
    } else if (hs_op_table[instruction.op].operation) {
        range = describe_row(graph, &node);
    } else {
        node.cost = LOOK_UP_COST;
        node.flags = graph->resources.items[instruction.entry].per_pass ? HS_HAS_PER_PASS : 0;
    }
    range = hs_range_fits(range, instruction.type) ? range : hs_range_of_type(instruction.type);
    node.low = range.low;
    node.high = range.high;
    inherit(graph, &node);
    return node;
}

static hs_scalar integer_scalar(hs_type type, hs_wide value)
{
    hs_scalar scalar = {0};
    if (type == HS_BOOL)
        scalar.BOOL = value != 0;
    else if (type == HS_I32)
        scalar.I32 = (int32_t)value;
    else
        scalar.U64 = (uint64_t)value;
    return scalar;
}

static hs_instruction instruction_of(hs_opcode op, hs_type type, int32_t a, int32_t b, int32_t c)
{
    return (hs_instruction){.op = op, .type = type, .operands = {a, b, c}, .entry = HS_NONE};
}

int32_t hs_unknown_constant(hs_graph *graph, hs_type type)
{
    hs_instruction instruction = instruction_of(HS_OP_CONSTANT, type, HS_NONE, HS_NONE, HS_NONE);
    instruction.entry = 0;
    return hs_make_node(graph, instruction);
}

static int32_t simplify_logic(const hs_graph *graph, hs_instruction instruction)
{
    int32_t a = instruction.operands[0];
    int32_t b = instruction.operands[1];
    if (instruction.op == HS_OP_NOT_BOOL)
        return hs_node_at(graph, a)->instruction.op == instruction.op
                   ? hs_node_at(graph, a)->instruction.operands[0]
                   : HS_NONE;
    bool absorbing = instruction.op == HS_OP_OR_BOOL;
    if (is_known(graph, a))
        return hs_node_at(graph, a)->low == absorbing ? a : b;
    if (is_known(graph, b))
        return hs_node_at(graph, b)->low == absorbing ? b : a;
    return a == b ? a : HS_NONE;
}

/* Returns a simpler node with the same value, or HS_NONE. */
static int32_t simplify(hs_graph *graph, hs_instruction instruction)
{
    int32_t a = instruction.operands[0];
    int32_t b = instruction.operands[1] == HS_NONE ? a : instruction.operands[1];
    if (instruction.op == HS_OP_WHERE && is_known(graph, a))
        return instruction.operands[hs_node_at(graph, a)->low ? 1 : 2];
    if (instruction.op == HS_OP_WHERE && hs_is_constant(graph, a) && hs_is_constant(graph, b) &&
        hs_is_constant(graph, instruction.operands[2]))
        return hs_unknown_constant(graph, instruction.type);
    if (a == HS_NONE || !hs_op_table[instruction.op].operation)
        return HS_NONE;
    if (is_known(graph, a) && is_known(graph, b))
        return hs_constant(graph, instruction.type,
                           hs_evaluate_scalar(instruction.op,
                                              hs_node_at(graph, a)->instruction.constant,
                                              hs_node_at(graph, b)->instruction.constant));
    if (hs_is_constant(graph, a) && hs_is_constant(graph, b))
        return hs_unknown_constant(graph, instruction.type);
    if (instruction.op == HS_OP_AND_BOOL || instruction.op == HS_OP_OR_BOOL ||
        instruction.op == HS_OP_NOT_BOOL)
        return simplify_logic(graph, instruction);
    if (hs_same_operation(instruction.op, HS_OP_ISNAN_F64) && !hs_node_at(graph, a)->may_be_nan)
        return hs_constant(graph, HS_BOOL, (hs_scalar){0});
    return HS_NONE;
}

int32_t hs_make_node(hs_graph *graph, hs_instruction instruction)
{
    if (!hs_graph_step(graph))
        return 0;
    int32_t simpler = simplify(graph, instruction);
    if (simpler != HS_NONE)
        return simpler;
    hs_entry *entry =
        hs_map_enter(graph->arena, &graph->known_nodes, &instruction, sizeof instruction);
    if (!entry)
        return hs_graph_fail(graph);
    if (entry->number != HS_NONE)
        return entry->number;
    hs_node node = describe(graph, instruction);
    /* index() keeps its node even so, since it gives an expression its statement's shape. */
    if (node.low == node.high && instruction.op != HS_OP_CONSTANT &&
        !(node.flags & HS_HAS_PLACEHOLDER))
        return entry->number =
                   hs_constant(graph, instruction.type, integer_scalar(instruction.type, node.low));
    if (graph->node_count == HS_MAX_NODES)
        return fail_at_limit(graph, HS_MAX_NODES, "operations");
    if (graph->node_count % HS_PAGE_NODES == 0) {
        hs_node *page = HS_NEW(graph->arena, hs_node, HS_PAGE_NODES);
        if (!page || !HS_APPEND(graph->arena, &graph->pages, page))
            return hs_graph_fail(graph);
    }
    *(hs_node *)hs_node_at(graph, graph->node_count) = node;
    return entry->number = graph->node_count++;
}

bool hs_graph_start(hs_graph *graph, hs_arena *arena)
{
    graph->arena = arena;
    hs_integer(graph, 0);
    return hs_graph_check(graph);
}

int32_t hs_constant(hs_graph *graph, hs_type type, hs_scalar value)
{
    hs_instruction instruction = instruction_of(HS_OP_CONSTANT, type, HS_NONE, HS_NONE, HS_NONE);
    memcpy(&instruction.constant, &value, (size_t)hs_type_size(type));
    return hs_make_node(graph, instruction);
}

int32_t hs_real(hs_graph *graph, double value)
{
    return hs_constant(graph, HS_F64, (hs_scalar){.F64 = value});
}

int32_t hs_integer(hs_graph *graph, hs_wide value)
{
    if (value < INT64_MIN || value > UINT64_MAX)
        return hs_real(graph, (double)value);
    return hs_constant(graph, value > INT64_MAX ? HS_U64 : HS_I64, integer_scalar(HS_I64, value));
}

hs_number hs_constant_number(const hs_graph *graph, int32_t node)
{
    hs_number number =
        hs_number_of(hs_type_of(graph, node), hs_node_at(graph, node)->instruction.constant);
    number.unknown = !is_known(graph, node);
    return number;
}

/* Folds a leaf that has one value in every run into a constant. Returns HS_NONE for any other. */
static int32_t fold_leaf(hs_graph *graph, const hs_access *access)
{
    const hs_array *array = access->array;
    hs_node node = {0};
    describe_leaf(access, &node);
    if (!array)
        return node.varies ? HS_NONE : hs_integer(graph, access->start[0]);
    if (node.varies || !array->constant || array->type == HS_BYTES || node.flags != HS_HAS_ARRAY)
        return HS_NONE;
    if (array->data == hs_unknown_data)
        return hs_unknown_constant(graph, hs_loaded_type(array->type));
    const char *element = array->data;
    for (int axis = 0; axis < array->shape.axes; axis++)
        element += access->start[axis] * array->strides[axis];
    return hs_constant(graph, hs_loaded_type(array->type), hs_load_scalar(array->type, element));
}

int32_t hs_leaf(hs_graph *graph, const hs_access *access)
{
    int32_t folded = hs_graph_step(graph) ? fold_leaf(graph, access) : 0;
    if (folded != HS_NONE)
        return folded;
    hs_entry *entry = hs_map_enter(graph->arena, &graph->known_accesses, access, sizeof *access);
    if (!entry)
        return hs_graph_fail(graph);
    if (entry->number == HS_NONE)
        entry->number = hs_add_resource(graph, entry->key);
    const hs_array *array = access->array;
    hs_instruction instruction =
        instruction_of(array ? HS_OP_LOAD : HS_OP_POSITION,
                       array ? hs_loaded_type(array->type) : HS_I64, HS_NONE, HS_NONE, HS_NONE);
    instruction.entry = entry->number;
    return hs_make_node(graph, instruction);
}

/* Returns the opcode of the same operation for operands of a type, or HS_NONE. */
static int row_for(hs_graph *graph, hs_opcode op, hs_type type)
{
    int16_t *row = &graph->rows[op][type];
    for (int other = 0; *row == 0 && other < HS_OPCODE_COUNT; other++)
        if (hs_op_table[other].in == type && hs_same_operation(op, (hs_opcode)other))
            *row = (int16_t)other;
    if (*row == 0)
        *row = HS_NONE;
    return *row;
}

static int32_t make_row(hs_graph *graph, hs_opcode op, hs_type type, int32_t a, int32_t b)
{
    int row = row_for(graph, op, type);
    if (row == HS_NONE) {
        hs_mistake("these values cannot take part in %s", hs_op_table[op].operation);
        return hs_graph_fail(graph);
    }
    return hs_make_node(graph, instruction_of((hs_opcode)row, hs_op_table[row].out, a, b, HS_NONE));
}

int32_t hs_convert(hs_graph *graph, int32_t node, hs_type type)
{
    static const hs_opcode conversions[] = {
        [HS_I32] = HS_OP_TO_I32_I64, [HS_I64] = HS_OP_TO_I64_I32, [HS_U64] = HS_OP_TO_U64_I32,
        [HS_F32] = HS_OP_TO_F32_I32, [HS_F64] = HS_OP_TO_F64_I32,
    };
    if (node == HS_NONE || hs_type_of(graph, node) == type)
        return node;
    hs_instruction instruction = hs_node_at(graph, node)->instruction;
    if (instruction.op == HS_OP_TO_I64_I32 || instruction.op == HS_OP_TO_F64_F32)
        return hs_convert(graph, instruction.operands[0], type);
    if (row_for(graph, conversions[type], instruction.type) == HS_NONE) {
        hs_type between = instruction.type == HS_BOOL  ? HS_I32
                          : instruction.type == HS_F32 ? HS_F64
                                                       : HS_I64;
        if (instruction.type != HS_BYTES)
            node = make_row(graph, conversions[between], instruction.type, node, HS_NONE);
        if (type == HS_I32 && instruction.type == HS_F32)
            node = hs_convert(graph, node, HS_I64);
    }
    return make_row(graph, conversions[type], hs_type_of(graph, node), node, HS_NONE);
}

/* Says whether a node can become an I32 without a conversion in the scan. */
static bool is_narrow(const hs_graph *graph, int32_t node)
{
    const hs_instruction *instruction = &hs_node_at(graph, node)->instruction;
    return instruction->type == HS_BOOL || instruction->type == HS_I32 ||
           instruction->op == HS_OP_TO_I64_I32 ||
           (instruction->op == HS_OP_CONSTANT && hs_range_fits(range_of(graph, node), HS_I32));
}

static hs_type common_type(const hs_graph *graph, int32_t a, int32_t b)
{
    hs_type first = hs_type_of(graph, a);
    hs_type second = hs_type_of(graph, b);
    if (first == second && (first == HS_BOOL || first == HS_F32))
        return first;
    if (hs_is_float(first) || hs_is_float(second))
        return HS_F64;
    if (first == HS_U64 || second == HS_U64)
        return HS_U64;
    return is_narrow(graph, a) && is_narrow(graph, b) ? HS_I32 : HS_I64;
}

static hs_type working_type(hs_graph *graph, hs_opcode op, int32_t a, int32_t b)
{
    hs_type type = common_type(graph, a, b == HS_NONE ? a : b);
    if (type == HS_BOOL && row_for(graph, op, type) == HS_NONE)
        type = HS_I32;
    if (type == HS_I32 &&
        (row_for(graph, op, type) == HS_NONE ||
         !hs_range_fits(hs_range_of_operation(op, range_of(graph, a), range_of(graph, b)), type)))
        type = HS_I64;
    return row_for(graph, op, type) == HS_NONE ? HS_F64 : type;
}

/* Returns the integer that divides all integers as a real threshold does, such as 2 for `2.5 < x`.
 * Whole and fractional thresholds then give the same program. Any other node is returned as it is.
 */
static int32_t whole_threshold(hs_graph *graph, int32_t node, int32_t other, bool rounds_up)
{
    if (hs_type_of(graph, node) != HS_F64 || !is_known(graph, node) ||
        hs_is_float(hs_type_of(graph, other)))
        return node;
    double threshold = hs_constant_number(graph, node).real;
    if (!(fabs(threshold) < 0x1p52))
        return node;
    return hs_integer(graph, (int64_t)(rounds_up ? ceil(threshold) : floor(threshold)));
}

int32_t hs_apply(hs_graph *graph, hs_opcode op, int32_t a, int32_t b)
{
    bool is_strict = hs_same_operation(op, HS_OP_LESS_I64);
    if (is_strict || hs_same_operation(op, HS_OP_LESS_EQUAL_I64)) {
        a = whole_threshold(graph, a, b, !is_strict);
        b = whole_threshold(graph, b, a, is_strict);
    }
    hs_type type = working_type(graph, op, a, b);
    int32_t result =
        make_row(graph, op, type, hs_convert(graph, a, type), hs_convert(graph, b, type));
    if (type != HS_U64 || hs_type_of(graph, result) != HS_BOOL)
        return result;
    /* A negative integer compares with any uint64 as -1 does with 0. */
    int32_t zero = hs_integer(graph, 0);
    int32_t minus_one = hs_integer(graph, -1);
    bool first = range_of(graph, a).low < 0;
    if (!first && range_of(graph, b).low >= 0)
        return result;
    int32_t negative = hs_apply(graph, HS_OP_LESS_I64, first ? a : b, zero);
    int32_t verdict = hs_apply(graph, op, first ? minus_one : zero, first ? zero : minus_one);
    return hs_where(graph, negative, verdict, result);
}

int32_t hs_where(hs_graph *graph, int32_t condition, int32_t a, int32_t b)
{
    hs_type type = common_type(graph, a, b);
    if (type == HS_BOOL)
        return hs_apply(graph, HS_OP_OR_BOOL, hs_apply(graph, HS_OP_AND_BOOL, condition, a),
                        hs_apply(graph, HS_OP_AND_BOOL, hs_not(graph, condition), b));
    a = hs_convert(graph, a, type);
    b = hs_convert(graph, b, type);
    return hs_make_node(graph, instruction_of(HS_OP_WHERE, type, condition, a, b));
}

int32_t hs_look_up(hs_graph *graph, hs_opcode op, int32_t resource, int32_t a)
{
    hs_type type = op == HS_OP_GATHER ? HS_I64 : op == HS_OP_MEMBER ? HS_BOOL : HS_I32;
    return hs_look_up_as(graph, op, type, resource, a);
}

int32_t hs_look_up_as(hs_graph *graph, hs_opcode op, hs_type type, int32_t resource, int32_t a)
{
    hs_instruction instruction = instruction_of(op, type, a, HS_NONE, HS_NONE);
    instruction.entry = resource;
    return hs_make_node(graph, instruction);
}

int32_t hs_not(hs_graph *graph, int32_t condition)
{
    return hs_apply(graph, HS_OP_NOT_BOOL, condition, HS_NONE);
}

int32_t hs_and(hs_graph *graph, int32_t a, int32_t b)
{
    int32_t both = a == HS_NONE ? b : b == HS_NONE ? a : hs_apply(graph, HS_OP_AND_BOOL, a, b);
    return both != HS_NONE && hs_node_at(graph, both)->low == 1 ? HS_NONE : both;
}

void hs_start_walk(hs_graph *graph)
{
    graph->walk++;
}

static void set_mark(hs_graph *graph, int32_t node, int32_t mark)
{
    hs_node *marked = (hs_node *)hs_node_at(graph, node);
    marked->walk = graph->walk;
    marked->mark = mark;
}

/* Marks the node if all its operands have marks. Otherwise returns the first that has none. */
static int32_t try_to_leave(hs_graph *graph, const hs_visitor *visitor, int32_t node)
{
    hs_instruction marked = hs_node_at(graph, node)->instruction;
    for (int k = 0; k < 3 && marked.operands[k] != HS_NONE; k++) {
        const hs_node *operand = hs_node_at(graph, marked.operands[k]);
        if (operand->walk != graph->walk)
            return marked.operands[k];
        marked.operands[k] = operand->mark;
    }
    set_mark(graph, node,
             visitor->leave ? visitor->leave(visitor->context, node, marked)
                            : hs_make_node(graph, marked));
    graph->stack.count--;
    return HS_NONE;
}

int32_t hs_walk(hs_graph *graph, const hs_visitor *visitor, int32_t root)
{
    if (root == HS_NONE)
        return HS_NONE;
    graph->stack.count = 0;
    int32_t next = hs_node_at(graph, root)->walk == graph->walk ? HS_NONE : root;
    while (next != HS_NONE || graph->stack.count > 0) {
        if (next == HS_NONE) {
            next = try_to_leave(graph, visitor, graph->stack.items[graph->stack.count - 1]);
            continue;
        }
        if (!hs_graph_step(graph))
            return 0;
        int32_t mark = visitor->enter ? visitor->enter(visitor->context, next) : HS_DESCEND;
        if (mark != HS_DESCEND)
            set_mark(graph, next, mark);
        else if (!HS_APPEND(graph->arena, &graph->stack, next))
            return hs_graph_fail(graph);
        next = HS_NONE;
    }
    return hs_node_at(graph, root)->mark;
}
