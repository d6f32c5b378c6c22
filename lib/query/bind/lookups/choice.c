/* Builds a chain of where(), with one link for each combination of bins. */
#include "query/bind/lookups/choice.h"

#include "query/bind/terms/frame.h"
#include "query/bind/terms/remap.h"
#include "query/ir/graph.h"
#include "query/ir/memo.h"

enum { MOST_BINS = 64 };

/* Returns the number of combinations, or 0 if that is unknown or too large. */
static int64_t count_bins(hs_index_arrays indices, hs_frame frame)
{
    int64_t bins = 1;
    for (int k = 0; k < indices.count; k++) {
        bins *= hs_has_axis(indices.trusted, k) ? frame.axis[k].extent > 0 : frame.axis[k].extent;
        if (bins < 1 || bins > MOST_BINS)
            return 0;
    }
    return bins;
}

bool hs_needs_choice(hs_job *job, hs_index_arrays indices, const hs_term *result)
{
    const hs_instruction *load = &hs_node_at(&job->graph, result->node)->instruction;
    if (load->op != HS_OP_LOAD || !hs_access_of(&job->graph, result->node)->array->storage ||
        !hs_is_float(load->type) || result->frame.axes != indices.count ||
        count_bins(indices, result->frame) == 0)
        return false;
    hs_shape shape = hs_frame_shape(result->frame);
    double bytes = (double)hs_product(shape.extent, shape.axes) * hs_type_size(load->type);
    const hs_array *array = hs_access_of(&job->graph, result->node)->array;
    hs_entry *entry = hs_memo_entry(job, (hs_memo_key){HS_MEMO_CHOICE, .words = {(intptr_t)array}});
    if (entry && entry->number == HS_NONE)
        entry->number = job->options.spill == HS_SPILL_ALWAYS || !hs_can_reserve_memory(job, bytes);
    return entry && entry->number;
}

void hs_choose_by_bins(hs_job *job, hs_index_arrays indices, hs_span span, hs_term *result)
{
    hs_graph *graph = &job->graph;
    int32_t chosen = hs_convert(graph, hs_real(graph, NAN), hs_type_of(graph, result->node));
    for (int64_t bin = 0; bin < count_bins(indices, result->frame); bin++) {
        hs_mapping mapping = hs_identity_mapping();
        int32_t matches = HS_NONE;
        int64_t rest = bin;
        for (int from_end = 0; from_end < indices.count; from_end++) {
            int k = indices.count - 1 - from_end;
            int32_t index = indices.terms[k].node;
            hs_axis_set varies = hs_node_at(graph, index)->varies;
            if (hs_has_axis(indices.trusted, k)) {
                mapping.to[from_end] = (int8_t)(varies ? __builtin_ctz(varies) : HS_NONE);
                continue;
            }
            mapping.to[from_end] = HS_NONE;
            mapping.start[from_end] = rest % result->frame.axis[k].extent;
            rest /= result->frame.axis[k].extent;
            matches = hs_and(graph, matches,
                             hs_apply(graph, HS_OP_EQUAL_I64, index,
                                      hs_integer(graph, mapping.start[from_end])));
        }
        int32_t map = hs_remap_node(graph, &mapping, result->node);
        chosen = matches == HS_NONE ? map : hs_where(graph, matches, map, chosen);
    }
    result->node = chosen;
    result->stored = HS_NONE;
    result->frame = indices.terms->frame;
    result->span = span;
}
