/* Parses any text, makes a dry run of it, and checks each scan against scan.h. */
#include "../unit/check.h"
#include "../unit/sample_names.h"
#include "fuzz.h"
#include "query/ir/range.h"

enum { MOST_PASSES = 100 };

static hs_type type_of(const hs_scan *scan, int32_t value)
{
    CHECK(value >= 0 && value < scan->instruction_count);
    return scan->instructions[value].type;
}

static void check_instruction(const hs_scan *scan, int32_t number)
{
    const hs_instruction *instruction = &scan->instructions[number];
    CHECK(instruction->op < HS_OPCODE_COUNT && instruction->type != HS_BYTES);
    const hs_op_info *row = &hs_op_table[instruction->op];
    for (int k = 0; k < 3 && instruction->operands[k] != HS_NONE; k++) {
        CHECK(instruction->operands[k] < number);
        hs_type type = type_of(scan, instruction->operands[k]);
        CHECK(!row->operation || (type == row->in && instruction->type == row->out));
        CHECK(instruction->op != HS_OP_WHERE || type == (k ? instruction->type : HS_BOOL));
        CHECK(instruction->op != HS_OP_GATHER || type == HS_I64);
        CHECK(instruction->op != HS_OP_SEARCH || type == HS_I64);
        CHECK(instruction->op != HS_OP_MEMBER || type == HS_I64 || type == HS_U64);
        CHECK(instruction->op != HS_OP_BIN ||
              hs_is_float(type) == (scan->bins[instruction->entry].spacing != HS_SPACING_INTEGER));
    }
    CHECK(instruction->op != HS_OP_LOAD ||
          instruction->type == hs_loaded_type(scan->columns[instruction->entry].type));
}

static void check_access(const hs_scan *scan, const hs_access *access)
{
    const hs_array *array = access->array;
    if (!array || array->constant || hs_product(scan->shape.extent, scan->shape.axes) == 0)
        return;
    for (int k = 0; k < array->shape.axes; k++) {
        int axis = access->scan_axis[k];
        CHECK(axis >= HS_NONE && axis < scan->shape.axes);
        /* Only along an axis of the scan may a column overhang its array. */
        CHECK(axis != HS_NONE ||
              (access->start[k] >= 0 && access->start[k] < array->shape.extent[k]));
    }
}

static void check_reducer(const hs_scan *scan, const hs_reducer *reducer)
{
    CHECK(reducer->where == HS_NONE || type_of(scan, reducer->where) == HS_BOOL);
    for (int k = 0; k < reducer->bin_axes; k++)
        CHECK(type_of(scan, reducer->bin_codes[k]) == HS_I32 && reducer->bin_counts[k] > 0);
    CHECK(reducer->fold_count > 0 && reducer->fold_count <= HS_MAX_FOLDS);
    for (int k = 0; k < reducer->fold_count; k++) {
        const hs_fold *fold = &reducer->folds[k];
        hs_type type = fold->kind == HS_FOLD_COUNT ? HS_I64 : type_of(scan, fold->value);
        if (fold->kind >= HS_FOLD_MAX)
            CHECK(type != HS_BOOL);
        else if (fold->kind >= HS_FOLD_SUM_PAIR)
            CHECK(type == HS_F64 && fold->limbs <= HS_MAX_LIMBS);
        else
            CHECK(hs_is_float(type) == (fold->kind == HS_FOLD_SUM_FLOAT));
    }
}

static void check_selector(const hs_scan *scan, const hs_selector *selector)
{
    CHECK(selector->where == HS_NONE || type_of(scan, selector->where) == HS_BOOL);
    for (int32_t k = 0; k < selector->output_count; k++) {
        const hs_output *output = &selector->outputs[k];
        if (output->value == HS_NONE)
            CHECK(output->size == scan->columns[output->column].size);
        else if (type_of(scan, output->value) == HS_I32)
            CHECK(output->size <= 4);
        else
            CHECK(output->size == hs_type_size(type_of(scan, output->value)));
    }
}

static void check_task(const hs_task *task)
{
    const hs_scan *scan = &task->scan;
    CHECK(scan->shape.axes > 0 && scan->reducer_count + scan->selector_count > 0);
    for (int32_t k = 0; k < scan->instruction_count; k++)
        check_instruction(scan, k);
    for (int32_t k = 0; k < scan->column_count; k++)
        check_access(scan, &task->accesses[k]);
    for (int32_t k = 0; k < scan->reducer_count; k++)
        check_reducer(scan, &scan->reducers[k]);
    for (int32_t k = 0; k < scan->selector_count; k++)
        check_selector(scan, &scan->selectors[k]);
}

static void dry_run_job(hs_job *job)
{
    hs_pass *pass = NULL;
    for (int passes = 0; passes < MOST_PASSES; passes++) {
        bool was_last = pass && pass->last;
        if (!hs_job_next_pass(job, &pass) || !pass)
            return;
        CHECK(!was_last && pass->task_count > 0);
        for (int32_t k = 0; k < pass->task_count; k++)
            check_task(&pass->tasks[k]);
        if (!hs_job_accept(job, pass))
            return;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    hs_script *script = hs_script_create();
    CHECK(script);
    if (hs_script_add(script, (const char *)data, size, "fuzzed")) {
        hs_job_options options = {.spill = HS_SPILL_NEVER, /* There is no host to spill to. */
                                  .exact = size % 2,
                                  .dry_run = true,
                                  .memory = HS_MIB,
                                  .state_bytes = HS_KIB};
        hs_job *job = hs_job_create(script, &sample_names, &options);
        CHECK(job && hs_script_mentions(script));
        dry_run_job(job);
        hs_job_destroy(job);
    }
    hs_script_destroy(script);
    return 0;
}
