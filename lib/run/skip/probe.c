/* Probing must cost little where it saves nothing. A granule is therefore tested in growing steps,
 * and only until it is known to need everything. After a long series of such granules, the next few
 * are taken untested: a fixed share of the series, which bounds what is read in vain. */
#include "run/skip/probe.h"

#include <stdlib.h>

#include "plan/box.h"
#include "run/skip/evaluator.h"

enum {
    FIRST_STEP = 256,
    GROWTH = 4,
    MOST_UNTESTED = 256,
    /* The granules in a series that earn an untested one. A probe that reads for itself tests
     * less, since the scan reads those columns again. */
    PATIENCE = 16,
    READING_PATIENCE = 2
};

struct hs_probe {
    const hs_late_reads *late;
    hs_reader *reader; /* NULL if the worker reads for it. */
    hs_arena arena;
    hs_evaluator evaluator;
    int64_t series, untested;
};

static hs_input_buffer *make_inputs(hs_probe *probe, const int64_t *extent)
{
    const hs_fetches *fetches = &probe->late->fetches;
    hs_input_buffer *inputs = HS_NEW(&probe->arena, hs_input_buffer, fetches->list.count);
    for (int32_t f = 0; inputs && f < fetches->list.count; f++) {
        const hs_fetch *fetch = inputs[f].fetch = &fetches->list.items[f];
        inputs[f].slab.axes = HS_NONE;
        if (fetch->layout && probe->late->tested[f] &&
            !(inputs[f].records = HS_NEW(&probe->arena, char, hs_fetch_bytes(fetch, extent))))
            return NULL;
    }
    return inputs;
}

hs_probe *hs_probe_open(const hs_late_reads *late, hs_input_buffer *inputs, hs_reader *reader,
                        const int64_t *extent)
{
    hs_probe *probe = hs_allocate(1, sizeof *probe);
    if (!probe)
        return NULL;
    probe->late = late;
    probe->reader = inputs ? NULL : reader;
    probe->evaluator = (hs_evaluator){.task = &late->conditions.task,
                                      .fetches = &late->fetches,
                                      .inputs = inputs ? inputs : make_inputs(probe, extent)};
    if (probe->evaluator.inputs && hs_evaluator_open(&probe->evaluator, &probe->arena))
        return probe;
    hs_probe_close(probe);
    return NULL;
}

void hs_probe_close(hs_probe *probe)
{
    if (!probe)
        return;
    hs_evaluator_close(&probe->evaluator);
    hs_arena_free(&probe->arena);
    free(probe);
}

static bool read_tested(hs_probe *probe, const hs_box *box)
{
    for (int32_t f = 0; f < probe->late->fetches.list.count; f++) {
        hs_input_buffer *input = &probe->evaluator.inputs[f];
        if (input->records && hs_aim_input(input, box) &&
            !hs_read(probe->reader, input->fetch->storage, &input->slab, input->records))
            return false;
    }
    return true;
}

static bool test_granule(hs_probe *probe, const hs_box *granule, uint64_t *needs)
{
    const hs_late_reads *late = probe->late;
    hs_evaluator *evaluator = &probe->evaluator;
    hs_box box = *granule;
    for (int axis = 0; axis < box.axes; axis++)
        box.extent[axis] = hs_has_axis(late->axes, axis) ? box.extent[axis] : 1;
    if (probe->reader && !read_tested(probe, &box))
        return false;
    *needs = late->least;
    for (int64_t done = 0; done < hs_box_elements(&box) && *needs != late->most;) {
        hs_box step = hs_evaluator_step(evaluator, &box, done, FIRST_STEP + GROWTH * done);
        if (!hs_evaluator_run(evaluator, &step))
            return false;
        for (int32_t k = 0; k < evaluator->task->scan.selector_count; k++)
            *needs |= hs_cpu_backend()->kept_rows(evaluator->executor, k) ? late->needs[k] : 0;
        done += hs_box_elements(&step);
    }
    return true;
}

bool hs_probe_granule(hs_probe *probe, const hs_box *granule, uint64_t *needs)
{
    int64_t patience = probe->reader ? READING_PATIENCE : PATIENCE;
    if (probe->untested > 0) {
        probe->untested--;
        probe->series = hs_min(probe->series + 1, patience * MOST_UNTESTED);
        *needs = probe->late->most;
        return true;
    }
    if (!test_granule(probe, granule, needs))
        return false;
    bool all = *needs == probe->late->most;
    probe->series = all ? probe->series + 1 : probe->series / 4;
    probe->untested = all ? hs_min(probe->series / patience, MOST_UNTESTED) : 0;
    return true;
}

bool hs_probe_expects_all(const hs_probe *probe)
{
    return probe->series >= PATIENCE;
}
