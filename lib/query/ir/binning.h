/* How a statistic or histogram groups its elements into cells.
 *
 * Each item of `by` or `histogram` is planned as a binning: a rule that takes keys to the cells of
 * one axis. The statement keeps its binnings, so that lookup() can send other keys to the same
 * cells. lower/bins/forms.h lists the ways to write one. */
#ifndef HS_QUERY_IR_BINNING_H
#define HS_QUERY_IR_BINNING_H

#include "common/scan.h"
#include "query/ir/outcome.h"
#include "query/ir/term.h"

struct hs_job;
struct hs_syntax;

/* The most keys that one binning takes. */
enum { HS_MAX_KEYS = 8 };

/* Some consecutive cells of a binning, which one pass computes; see lower/bins/batches.h. */
typedef struct {
    int64_t count; /* at least 1 */
    bool is_last;
    int32_t code; /* an I32 node that counts from the batch's first cell */
    /* The elements that belong to the batch are those that meet `where`, which may be HS_NONE, in a
     * slice of one axis of the statement's frame, or in all of it if `axis` is HS_NONE. Every
     * element belongs to exactly one batch, even if its key is missing. */
    int32_t where;
    int axis;
    int64_t start, extent;
    void *keys[HS_MAX_KEYS]; /* the cells' keys, if the binning has `distinct_keys` */
} hs_batch;

typedef struct hs_binning {
    /* The statement's own keys, broadcast to its frame, with their placeholders resolved. */
    const hs_term *keys;
    int key_count;
    const struct hs_syntax *first_key; /* as it is written; the others follow by `next` */

    /* Returns an I32 node with the bin code (common/bins.h) of `key_count` keys, which need not be
     * the statement's own. A mistake fails the graph. */
    int32_t (*code)(struct hs_job *job, const struct hs_binning *binning, const hs_term *keys);
    /* If this is not NULL, it describes the batch of up to `most` cells from cell `first`. It is
     * called for each batch in turn, once the one before is done, and may wait for a pass. */
    hs_outcome (*next_batch)(struct hs_job *job, const struct hs_binning *binning, int64_t first,
                             int64_t most, hs_batch *batch);
    void *rule; /* what these two need to know */
    /* The cells are too many to know at once, so only batches can give them. The axis then has the
     * extent of the first few, and `code` tells only whether the keys are missing. */
    bool is_incomplete;

    /* The axis that it gives the result. The extent is the number of cells. It may be 0, or
     * HS_UNKNOWN in a dry run. */
    hs_axis axis;
    /* The axis of the statement's frame whose place it takes, as periods take that of the time. If
     * this is HS_NONE, it follows the kept axes. */
    int replaces;
    int result_axis;  /* where that puts it in the result */
    int reducer_axis; /* its place among the reducer's bin axes, where periods come last */
    bool logarithmic;

    /* What is written beside the result, each as the term of a held array: the edges, or a column
     * for each key. Either may be NULL. */
    const hs_term *edges, *distinct_keys;
} hs_binning;

typedef struct {
    hs_frame frame; /* of the elements that the statement reduces */
    /* For each axis of that frame, its place in the result, or HS_NONE if it is reduced. */
    int8_t result_axis[HS_MAX_AXES];
    int count;
    int cell_axes; /* the kept axes and the binnings; the result may have another after them */
    const hs_term *squared_weights; /* of a weighted histogram that is used, once it is done */
    hs_binning binnings[];          /* `count` of them, in the order in which they are written */
} hs_grouping;

/* Returns the number of bins that a reducer keeps for the binning, which is at least 1. */
static inline int32_t hs_bin_count(const hs_binning *binning)
{
    return (int32_t)hs_max(binning->axis.extent, 1);
}

#endif
