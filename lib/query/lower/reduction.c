/* Skips missing elements, and hands a finished reduction to later statements. */
#include "query/lower/reduction.h"

#include "query/bind/terms/arrays.h"
#include "query/bind/terms/frame.h"
#include "query/ir/sinks.h"
#include "query/lower/bins/arrange.h"
#include "query/lower/spill.h"

int32_t hs_presence(hs_graph *graph, const hs_reducer *reducer)
{
    if (reducer->present == HS_NONE || hs_type_of(graph, reducer->present) == HS_BOOL)
        return reducer->present;
    return hs_not(graph, hs_apply(graph, HS_OP_ISNAN_F64, reducer->present, HS_NONE));
}

/* Adds a requirement for being present. The node is a condition, or a float that must not be NaN.
 */
static void add_presence(hs_graph *graph, hs_reducer *reducer, int32_t node)
{
    if (reducer->present == HS_NONE)
        reducer->present = hs_type_of(graph, node) == HS_BOOL ? hs_and(graph, node, HS_NONE) : node;
    if (reducer->present == node || reducer->present == HS_NONE)
        return;
    int32_t before = hs_presence(graph, reducer);
    reducer->present = hs_and(graph, before, hs_presence(graph, &(hs_reducer){.present = node}));
}

int32_t hs_skip_missing(hs_reduction *reduction, const hs_term *term)
{
    hs_graph *graph = &reduction->job->graph;
    hs_reducer *reducer = &reduction->sink->reducer;
    int32_t node = term->node;
    if (term->valid != HS_NONE)
        add_presence(graph, reducer, term->valid);
    /* For where(masked, NaN, x), skip the masked elements and fold x itself, which saves making
     * the NaN. */
    const hs_instruction *instruction = &hs_node_at(graph, node)->instruction;
    if (instruction->op == HS_OP_WHERE && hs_is_constant(graph, instruction->operands[1]) &&
        isnan(hs_constant_number(graph, instruction->operands[1]).real)) {
        node = instruction->operands[2];
        add_presence(graph, reducer, hs_not(graph, instruction->operands[0]));
    }
    if (hs_node_at(graph, node)->may_be_nan)
        add_presence(graph, reducer, node);
    return node;
}

void hs_add_tallies(hs_tallies *sum, const hs_tallies *part)
{
    sum->missing += part->missing;
    for (int k = 0; k < HS_MAX_BIN_AXES; k++) {
        sum->underflow[k] += part->underflow[k];
        sum->overflow[k] += part->overflow[k];
    }
}

/* Gives the empty cells of an integer extreme a value that no other cell holds. */
static bool choose_fill(hs_reduction *reduction)
{
    hs_export *export = reduction->export;
    uint64_t *values = hs_column_of(reduction->job, reduction->sink, 0);
    const uint8_t *occupied = values ? hs_column_of(reduction->job, reduction->sink, 1) : NULL;
    export->fill.U64 = reduction->finisher->fill;
    /* The GPU keeps a result only if the first choice will do. */
    if (occupied && reduction->sink->result->on_device)
        return export->has_fill = reduction->sink->result->has_empty_cells;
    export->has_fill = occupied ? memchr(occupied, 0, (size_t)reduction->cells) != NULL
                                : reduction->sink->request.streamed;
    if (!occupied || !export->has_fill)
        return export->has_fill;
    for (int64_t cell = 0; cell < reduction->cells; cell++) {
        if (occupied[cell] && values[cell] == export->fill.U64) {
            export->fill.U64 = export->fill.U64 * UINT64_C(6364136223846793005) + 1;
            cell = -1;
        }
    }
    for (int64_t cell = 0; cell < reduction->cells; cell++)
        values[cell] = occupied[cell] ? values[cell] : export->fill.U64;
    return true;
}

/* Returns the condition that a result of argmin or argmax is no position, or node 0 if every cell
 * is known to have one. */
static int32_t find_no_position(hs_reduction *reduction, const hs_array *array, int32_t node)
{
    hs_graph *graph = &reduction->job->graph;
    const int64_t *positions = array->data == hs_unknown_data ? NULL : array->data;
    bool may_lack = array->storage != NULL;
    for (int64_t cell = 0; positions && !may_lack && cell < reduction->cells; cell++)
        may_lack = positions[cell] < 0;
    return may_lack ? hs_apply(graph, HS_OP_LESS_I64, node, hs_integer(graph, 0)) : 0;
}

static bool arrange_columns(const hs_reduction *reduction)
{
    const hs_grouping *grouping = reduction->job->current->grouping;
    const hs_sink *sink = reduction->export->sink;
    const hs_result *result = &reduction->export->result;
    hs_shape shape = hs_frame_shape(reduction->result_frame);
    if (!sink)
        return hs_arrange_cells(grouping, &shape, (void *)result->data, result->size);
    if (sink->result && sink->result->on_device) /* The pipeline has arranged them there. */
        return true;
    for (int32_t k = 0; k < sink->request.column_count; k++)
        if (!hs_arrange_cells(grouping, &shape, hs_column_of(reduction->job, sink, k),
                              sink->request.sizes[k]))
            return false;
    return true;
}

void hs_export_from_store(const hs_reduction *reduction, hs_store *store)
{
    const hs_exports *exports = &reduction->job->current->exports;
    for (int32_t k = 0; k < exports->count; k++) {
        if (exports->items[k]->sink == reduction->sink) {
            exports->items[k]->sink = NULL;
            exports->items[k]->result.store = store;
        }
    }
}

/* Copies the cells of a transient reducer to a store, before the pipeline frees them. */
static bool store_cells(const hs_reduction *reduction)
{
    const hs_host *host = &reduction->job->options.host;
    const hs_sink_result *result = reduction->sink->result;
    if (reduction->job->options.dry_run)
        return true;
    hs_store *store = host->create_store(
        host->context, reduction->marks_occupied ? 1 : result->column_count, result->sizes);
    hs_export_from_store(reduction, store);
    return store && host->add_rows(host->context, store, result->columns,
                                   (hs_even_runs){.count = 1, .rows = result->rows});
}

static bool is_in_store(const hs_reduction *reduction)
{
    const hs_export *export = reduction->export;
    return reduction->stored || export->result.store ||
           (export->sink && (export->sink->request.streamed || export->sink->selects));
}

/* Returns the array of one column of the finished cells, held or spilled. */
static hs_array *column_array(const hs_reduction *reduction, hs_type type, int32_t column)
{
    hs_job *job = reduction->job;
    const hs_sink *sink = reduction->export->sink;
    const hs_result *result = &reduction->export->result;
    hs_frame frame = reduction->result_frame;
    if (is_in_store(reduction))
        return hs_spilled_array(job, type, hs_type_size(type), frame,
                                sink ? sink->result->store : result->store,
                                result->first_column + column);
    return hs_held_array(job, type, hs_type_size(type), frame,
                         sink ? hs_column_of(job, sink, column) : result->data);
}

/* Makes NAME_sumw2 available to later statements. */
static bool offer_squared_weights(const hs_reduction *reduction)
{
    hs_job *job = reduction->job;
    hs_term *squares = HS_NEW(&job->arena, hs_term, 1);
    job->current->grouping->squared_weights = squares;
    return squares && hs_held_term(job, column_array(reduction, HS_F64, 1), reduction->result_frame,
                                   &(hs_term){0}, squares);
}

/* A store has no column that says which cells are occupied, but its empty ones hold the fill. */
static int32_t find_occupied(const hs_reduction *reduction, int32_t node)
{
    hs_graph *graph = &reduction->job->graph;
    if (!is_in_store(reduction))
        return hs_load_whole(graph, column_array(reduction, HS_BOOL, 1), reduction->result_frame);
    return hs_apply(graph, HS_OP_NOT_EQUAL_I64, hs_convert(graph, node, HS_I64),
                    hs_integer(graph, reduction->export->fill.I64));
}

bool hs_offer_result(hs_reduction *reduction, bool has_gaps)
{
    hs_job *job = reduction->job;
    hs_term *term = &job->current->term;
    const hs_statement *statement = reduction->statement;
    hs_type type = reduction->export->result.type;
    if (!job->current->used)
        return true;
    /* The greatest of some uint16 is written as uint64, but computes as they do. */
    bool is_signed = type == HS_U64 && reduction->finisher->kind == HS_FINISH_INTEGER_EXTREME &&
                     reduction->finisher->key_type != HS_U64;
    const hs_array *array = column_array(reduction, is_signed ? HS_I64 : type, 0);
    if (!hs_held_term(job, array, reduction->result_frame, &reduction->like, term))
        return false;
    if (reduction->finisher->kind == HS_FINISH_POSITION)
        term->no_position = find_no_position(reduction, array, term->node);
    if (has_gaps)
        term->valid = find_occupied(reduction, term->node);
    return statement->kind != HS_STATEMENT_HISTOGRAM || !statement->weight ||
           offer_squared_weights(reduction);
}

bool hs_conclude_reduction(hs_reduction *reduction, int64_t invalid)
{
    hs_result *result = &reduction->export->result;
    result->missing = reduction->tallies.missing;
    result->invalid = invalid;
    if (!arrange_columns(reduction))
        return false;
    bool has_gaps = reduction->marks_occupied && choose_fill(reduction);
    return (!reduction->stored || store_cells(reduction)) && hs_offer_result(reduction, has_gaps);
}
