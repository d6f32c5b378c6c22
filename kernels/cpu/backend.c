/* Implements backend.h for the CPU, with the best instruction set that the processor has. Every
 * call is synchronous, so `wait` has nothing to do. */
#include <stdio.h>
#include <stdlib.h>

#include "cpu/accumulator.h"
#include "cpu/executor.h"
#include "cpu/moments.h"
#include "cpu/value_counter.h"

typedef struct {
    const char *option, *name; /* as H5SIFT_ISA and reports spell it */
    hs_loops loops;
} instruction_set;

#define INSTRUCTION_SET(isa, name)                                                     \
    {                                                                                  \
#isa, name,                                                                    \
        {                                                                              \
            &hs_operations_##isa, &hs_moves_##isa, &hs_bins_##isa, &hs_masks_##isa,    \
                &hs_folds_##isa, &hs_sums_##isa, &hs_moments_##isa, &hs_bundles_##isa, \
                &hs_extremes_##isa, &hs_order_##isa, &hs_finish_##isa                  \
        }                                                                              \
    }

/* In ascending order: each set requires all the features of those before it. */
static const instruction_set instruction_sets[] = {
    INSTRUCTION_SET(portable, "portable"),
#ifdef HS_X86_LOOPS
    INSTRUCTION_SET(avx2, "AVX2"),
    INSTRUCTION_SET(avx512, "AVX-512"),
#endif
};

static int count_supported(void)
{
#ifdef HS_X86_LOOPS
    __builtin_cpu_init();
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
        !__builtin_cpu_supports("bmi") || !__builtin_cpu_supports("bmi2") ||
        !__builtin_cpu_supports("popcnt"))
        return 1;
    if (!__builtin_cpu_supports("avx512f") || !__builtin_cpu_supports("avx512bw") ||
        !__builtin_cpu_supports("avx512dq") || !__builtin_cpu_supports("avx512vl"))
        return 2;
#endif
    return HS_COUNT_OF(instruction_sets);
}

/* The environment variable H5SIFT_ISA can select a lower set than the best, but never a higher
 * one. */
static const instruction_set *choose_instruction_set(void)
{
    const char *limit = getenv("H5SIFT_ISA");
    int supported = count_supported();
    for (int k = 0; limit && k < supported; k++)
        if (!strcmp(limit, instruction_sets[k].option))
            return &instruction_sets[k];
    return &instruction_sets[supported - 1];
}

static int count_devices(void)
{
    return 1;
}

static bool use_device(int device, hs_device_info *info)
{
    (void)device;
    if (info) {
        *info = (hs_device_info){.free_bytes = 0};
        (void)snprintf(info->name, sizeof info->name, "%s", choose_instruction_set()->name);
    }
    return true;
}

static hs_executor *open_executor(const hs_scan *scan, const hs_executor_options *options)
{
    (void)options;
    return hs_executor_open(scan, &choose_instruction_set()->loops);
}

/* Measures by opening an executor, which is cheap because its pages are never touched. A failure
 * is not reported here, since `open` will meet it too. */
static int64_t executor_bytes(const hs_scan *scan)
{
    enum { ARENA_SLACK = 64 * 1024, PROGRAM_BYTES = 4 * sizeof(hs_vector_step) + 48 };
    hs_executor *executor = open_executor(scan, NULL);
    int64_t bytes = executor ? executor->bytes + executor->bytes / 4 : 0;
    hs_executor_close(executor);
    return bytes + ARENA_SLACK + (int64_t)scan->instruction_count * PROGRAM_BYTES;
}

static bool begin(hs_executor *executor, int reducer, const hs_state *state)
{
    return hs_accumulator_begin(executor, &executor->accumulators[reducer], state);
}

static bool run(hs_executor *executor, const hs_tile *tile)
{
    hs_executor_run(executor, tile);
    return true;
}

static bool end(hs_executor *executor, int reducer)
{
    hs_flush_bundles(executor, &executor->accumulators[reducer]);
    hs_restore_layout(executor, &executor->accumulators[reducer]);
    hs_retarget_replicas(executor, &executor->accumulators[reducer], (hs_cell_range){0});
    hs_value_counter_flush(executor, reducer);
    return true;
}

static bool merge(hs_executor *executor, int reducer, const hs_state *into, const hs_state *from)
{
    hs_merge_states(executor, &executor->scan->reducers[reducer], into, from);
    return true;
}

static bool finish(hs_executor *executor, const hs_finisher *finisher, const hs_state *state,
                   void *const *columns, uint64_t *remarks)
{
    (void)executor;
    uint64_t greatest = choose_instruction_set()->loops.finish->finish(finisher, state, columns);
    *remarks = greatest > *remarks ? greatest : *remarks;
    return true;
}

static bool clear(hs_executor *executor, void *memory, int64_t bytes)
{
    (void)executor;
    if (bytes)
        memset(memory, 0, bytes);
    return true;
}

static bool copy(hs_executor *executor, void *to, const void *from, int64_t bytes)
{
    (void)executor;
    if (bytes)
        memcpy(to, from, bytes);
    return true;
}

static bool wait_for_executor(hs_executor *executor)
{
    (void)executor;
    return true;
}

static int64_t kept_rows(hs_executor *executor, int selector)
{
    return executor->kept[selector];
}

static void take_tallies(hs_executor *executor, int reducer, hs_tallies *sum)
{
    hs_tallies *tallies = &executor->accumulators[reducer].tallies;
    sum->missing += tallies->missing;
    for (int axis = 0; axis < HS_MAX_BIN_AXES; axis++) {
        sum->underflow[axis] += tallies->underflow[axis];
        sum->overflow[axis] += tallies->overflow[axis];
    }
    *tallies = (hs_tallies){0};
}

const hs_backend *hs_cpu_backend(void)
{
    static const hs_backend backend = {.count_devices = count_devices,
                                       .use_device = use_device,
                                       .allocate = hs_buffer_allocate,
                                       .release = hs_buffer_release,
                                       .executor_bytes = executor_bytes,
                                       .open = open_executor,
                                       .close = hs_executor_close,
                                       .begin = begin,
                                       .run = run,
                                       .end = end,
                                       .merge = merge,
                                       .clear = clear,
                                       .copy = copy,
                                       .wait = wait_for_executor,
                                       .kept_rows = kept_rows,
                                       .take_tallies = take_tallies,
                                       .finish = finish};
    return &backend;
}
