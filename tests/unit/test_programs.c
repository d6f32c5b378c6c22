/* The programs of simple statements, on which the backends' fastest paths depend, and how sinks
 * are put into scans and passes. */
#include "check.h"
#include "query/ir/sinks.h"
#include "query/ir/submit.h"
#include "sample_names.h"

static hs_script *script;
static hs_job *job;

static hs_pass *next_pass(void)
{
    hs_pass *pass = NULL;
    CHECK(hs_job_next_pass(job, &pass) && pass && hs_job_accept(job, pass));
    return pass;
}

static hs_pass *first_pass(const char *text)
{
    hs_job_destroy(job);
    hs_script_destroy(script);
    hs_job_options options = {
        .dry_run = true, .spill = HS_SPILL_NEVER, .memory = HS_GIB, .state_bytes = 64 * HS_KIB};
    CHECK((script = hs_script_create()) && hs_script_add(script, text, strlen(text), NULL));
    CHECK((job = hs_job_create(script, &sample_names, &options)));
    return next_pass();
}

/* The opcodes end with HS_OPCODE_COUNT. */
static const hs_task *compiles_to(const char *text, const hs_opcode *ops)
{
    const hs_pass *pass = first_pass(text);
    CHECK(pass->last && pass->task_count == 1);
    const hs_scan *scan = &pass->tasks->scan;
    int32_t k = 0;
    for (; ops[k] != HS_OPCODE_COUNT; k++)
        CHECK(k < scan->instruction_count && scan->instructions[k].op == ops[k]);
    CHECK(k == scan->instruction_count);
    return pass->tasks;
}

#define COMPILES_TO(text, ...) compiles_to(text, (const hs_opcode[]){__VA_ARGS__, HS_OPCODE_COUNT})

static bool is_one_word(const hs_task *task, hs_fold_kind kind, int32_t present)
{
    const hs_reducer *reducer = task->scan.reducers;
    return task->scan.reducer_count == 1 && reducer->words == 1 && reducer->folds[0].kind == kind &&
           reducer->present == present && task->reduced->as_is;
}

static void test_simple_statements(void)
{
    CHECK(is_one_word(COMPILES_TO("s = sum(pos) over 0", HS_OP_LOAD), HS_FOLD_SUM_FLOAT, 0));
    CHECK(is_one_word(COMPILES_TO("h = histogram x bins 9 from 0 to k", HS_OP_LOAD, HS_OP_BIN),
                      HS_FOLD_COUNT, HS_NONE));
    CHECK(is_one_word(COMPILES_TO("h = histogram n from 0 to 9", HS_OP_LOAD, HS_OP_BIN),
                      HS_FOLD_COUNT, HS_NONE));
    const hs_task *task = COMPILES_TO("m = mean(n)", HS_OP_LOAD);
    CHECK(task->scan.reducers->fold_count == 1 && task->scan.reducers->folds[0].bound == 65535);

    task = COMPILES_TO("s = select n, pos where n < 1 + 1", HS_OP_LOAD, HS_OP_CONSTANT,
                       HS_OP_LESS_I32);
    CHECK(task->scan.selector_count == 1 && task->scan.selectors->output_count == 4);
    CHECK(task->scan.selectors->outputs[0].value == HS_NONE && task->scan.column_count == 4);
    COMPILES_TO("s = max(n % 8)", HS_OP_LOAD, HS_OP_CONSTANT, HS_OP_AND_I32);
    COMPILES_TO("s = max(n * n)", HS_OP_LOAD, HS_OP_TO_I64_I32, HS_OP_MULTIPLY_I64);
    COMPILES_TO("s = max(x^2 * (2 * pi))", HS_OP_LOAD, HS_OP_MULTIPLY_F32, HS_OP_CONSTANT,
                HS_OP_MULTIPLY_F32);
}

static void test_shared_reducers(void)
{
    const hs_task *task =
        first_pass("a = sum(x); b = mean(x); c = var(x); d = std(x); e = max(x)")->tasks;
    CHECK(task->scan.reducer_count == 1 && task->scan.reducers->fold_count == 4);
    CHECK(task->reduced->further_finishers == 4 && task->reduced->column_count == 5);
    task = first_pass("a = min(x) by n from 0 to 9; b = max(x) by n from 0 to 9; c = max(x);"
                      "d = max(x) where n > 0; e = min(x) where n > 0")
               ->tasks;
    CHECK(task->scan.reducer_count == 3);
}

static void test_scans_and_passes(void)
{
    CHECK(first_pass("a = sum(x); b = sum(y); c = sum(n)")->task_count == 3);
    CHECK(first_pass("a = sum(x); b = sum(y); c = max(y + x)")->task_count == 1);
    CHECK(first_pass("a = sum(pos[:, 0]); b = select id, pos where ok")->task_count == 1);

    const hs_pass *pass = first_pass("a = sum(t) over 1; b = sum(t) over 2; c = max(t) over 1");
    CHECK(pass->task_count == 3 && !strcmp(pass->tasks[0].label, "time"));
    CHECK(pass->tasks[1].reduced->streamed && !strcmp(pass->tasks[2].label, "b"));

    /* The mask and the months are found in small passes, for which `top` waits. */
    pass = first_pass("m = mean(t) by month(time) where mask % 3 == 0; top = max(t)");
    for (; !pass->last; pass = next_pass())
        for (int32_t k = 0; k < pass->task_count; k++)
            for (int32_t column = 0; column < pass->tasks[k].scan.column_count; column++)
                CHECK(pass->tasks[k].scan.columns[column].type != HS_I16);
    CHECK(pass->task_count == 1 && !strcmp(pass->tasks->label, "top, m"));
    for (int32_t k = 0; k < pass->tasks->scan.instruction_count; k++)
        CHECK(pass->tasks->scan.instructions[k].op != HS_OP_MODULO_I64 &&
              pass->tasks->scan.instructions[k].op != HS_OP_BIN);
}

/* Whether a new statistic could have so many folds of this kind, with each word as a column. */
static bool accepts_folds(int count, hs_fold_kind kind)
{
    first_pass("s = sum(x)");
    hs_sink *sink = hs_reducer_sink(job, &(hs_shape){1, {10}}, HS_NONE);
    CHECK(sink);
    for (int k = 0; k < count; k++)
        hs_add_plain_fold(sink, kind, HS_NONE);
    CHECK(sink->reducer.fold_count <= HS_MAX_FOLDS);
    hs_output_raw_words(sink);
    return hs_submit(job, sink);
}

static void test_too_many_folds(void)
{
    CHECK(accepts_folds(HS_MAX_FOLDS, HS_FOLD_COUNT));
    CHECK(!accepts_folds(HS_MAX_FOLDS + 1, HS_FOLD_COUNT));
    CHECK(strstr(hs_last_error()->message, "accumulators"));
    CHECK(!accepts_folds(HS_MAX_FOLDS, HS_FOLD_SUM_PAIR)); /* two words each */
}

int main(int argc, char **argv)
{
    check_arguments(argc, argv, "");
    test_simple_statements();
    test_shared_reducers();
    test_scans_and_passes();
    test_too_many_folds();
    hs_job_destroy(job);
    hs_script_destroy(script);
    return 0;
}
