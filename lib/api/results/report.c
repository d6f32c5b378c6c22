/* h5sift_get_report, which gathers every rank's timings and counts on rank 0. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "api/state/call.h"

const char *h5sift_stage_name(h5sift_stage stage)
{
    static const char *const names[H5SIFT_STAGE_COUNT] = {
        [H5SIFT_STAGE_PLAN] = "plan",       [H5SIFT_STAGE_DEVICE_START] = "device_start",
        [H5SIFT_STAGE_READ] = "read",       [H5SIFT_STAGE_DECODE] = "decode",
        [H5SIFT_STAGE_COMPUTE] = "compute", [H5SIFT_STAGE_STORE] = "store",
        [H5SIFT_STAGE_WAIT] = "wait",       [H5SIFT_STAGE_MERGE] = "merge",
        [H5SIFT_STAGE_WRITE] = "write",
    };
    return (unsigned)stage < H5SIFT_STAGE_COUNT ? names[stage] : "";
}

/* The peak resident memory. getrusage would not do, since its figure starts at the parent
 * process's. */
static int64_t peak_memory(void)
{
    static const char key[] = "VmHWM:";
    FILE *status = fopen("/proc/self/status", "re");
    if (!status)
        return 0;
    int64_t kib = 0;
    for (char line[256]; kib == 0 && fgets(line, sizeof line, status);) {
        if (strncmp(line, key, strlen(key)) == 0)
            kib = strtoll(line + strlen(key), NULL, 10);
    }
    (void)fclose(status);
    return kib * HS_KIB;
}

static h5sift_rank_report own_report(const h5sift_query *query)
{
    const hs_rank *rank = &query->rank;
    h5sift_rank_report report = rank->report;
    hs_device_info cpu = {0};
    (void)hs_cpu_backend()->use_device(0, &cpu);
    (void)gethostname(report.host, sizeof report.host - 1);
    memcpy(report.cpu, cpu.name, sizeof report.cpu - 1);
    report.threads = rank->threads;
    report.spilled_bytes =
        hs_spill_pool_spilled_bytes(rank->spill_pool) + hs_spilled_bytes(query->outcome.spilled);
    report.memory_budget = query->prepared.budget;
    report.peak_memory = peak_memory();
    const hs_compile_log *log = &rank->gpu.log;
    report.compiled_kernels = log->compiled;
    report.compile_seconds = log->seconds;
    if (log->interpreted || log->stood_in)
        (void)snprintf(report.interpreter_reason, sizeof report.interpreter_reason, "%s",
                       log->interpreted ? log->reason : "its kernels were still being compiled");
    return report;
}

/* The stage in which the ranks spent most time. Waiting is left out, since it only shows that
 * another rank was slow. */
static h5sift_stage limiting_stage(const h5sift_rank_report *ranks, int count)
{
    h5sift_stage limiting = H5SIFT_STAGE_PLAN;
    double most = 0;
    for (int stage = 0; stage < H5SIFT_STAGE_COUNT; stage++) {
        double seconds = 0;
        for (int k = 0; k < count && stage != H5SIFT_STAGE_WAIT; k++)
            seconds += ranks[k].stage_seconds[stage];
        limiting = seconds > most ? (h5sift_stage)stage : limiting;
        most = fmax(most, seconds);
    }
    return limiting;
}

static bool gather_report(h5sift_query *query, const h5sift_report **wanted)
{
    hs_comm *comm = query->rank.comm;
    int count = hs_comm_info(comm)->rank == 0 ? hs_comm_info(comm)->ranks : 0;
    hs_arena *arena = &query->report_arena;
    hs_arena_free(arena);
    h5sift_report *report = HS_NEW(arena, h5sift_report, 1);
    h5sift_rank_report *ranks = HS_NEW(arena, h5sift_rank_report, count);
    const h5sift_rank_report **pointers = HS_NEW(arena, const h5sift_rank_report *, count);
    bool ok = report && ranks && pointers &&
              (wanted || hs_mistake("the place for the report is NULL")) &&
              (query->outcome.complete || hs_mistake("there is no report: run the query first"));
    if (!hs_comm_agree(comm, ok) || !ok)
        return false;
    h5sift_rank_report own = own_report(query);
    hs_comm_gather(comm, &own, sizeof own, ranks);
    for (int k = 0; k < count; k++)
        pointers[k] = &ranks[k];
    *report = (h5sift_report){count, pointers, limiting_stage(ranks, count)};
    *wanted = report;
    return true;
}

h5sift_status h5sift_get_report(h5sift_query *query, const h5sift_report **report)
{
    return hs_begin_collective(query, __func__, 0)
               ? hs_end_call(query, gather_report(query, report))
               : H5SIFT_MISTAKE;
}
