/* Divides the scans of a pass into groups that share decoded chunks, and plans each group. */
#ifndef HS_RUN_PASS_GROUPS_H
#define HS_RUN_PASS_GROUPS_H

#include "plan/decoding.h"
#include "run/state.h"

/* The scans that have the same lead, or one scan that reads nothing encoded. */
typedef struct {
    HS_LIST(hs_execution *) executions; /* in the order of the plan's leads */
    hs_decoding_plan plan;
    int64_t copy_bytes; /* the memory that staged copies may take */
    bool keeps_workers; /* all its scans' workers fit the budget at once */
} hs_scan_group;

typedef HS_LIST(hs_scan_group) hs_scan_groups;

/* Groups the scans, and tiles those again that read a staged copy. It sets the forecast of each
 * fetch, and each execution's `shared_bytes`. All ranks make the same plan. Not collective. */
bool hs_plan_groups(hs_arena *arena, hs_execution *const *executions, int32_t count,
                    hs_scan_groups *groups);

/* Whether a fetch reads chunks that must be decoded. */
bool hs_is_encoded(const hs_fetch *fetch);

#endif
