/* Reads the limits on memory and cores from cgroups, Slurm's variables and the kernel. */
#include "comm/limits.h"

#include <limits.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/system.h"

/* Reads number `index` from the first line of a file. "max", -1 and a missing file all mean that
 * there is no limit, and give INFINITY. */
static double read_limit(const char *folder, const char *name, int index)
{
    char text[PATH_MAX + 32];
    (void)snprintf(text, sizeof text, "%s/%s", folder, name);
    FILE *file = fopen(text, "re");
    if (!file)
        return INFINITY;
    char *next = fgets(text, sizeof text, file);
    (void)fclose(file);
    double limit = 0;
    for (int k = 0; next && k <= index; k++)
        limit = (double)strtoll(next, &next, 10);
    return limit > 0 ? limit : INFINITY;
}

/* Lowers the quota to the limits in one cgroup's folder. A folder holds the files of only one
 * version and controller. Missing CPU files give inf / inf, which is NaN, and fmin ignores that. */
static void apply_cgroup(hs_quota *quota, const char *folder)
{
    static const char *const memory[] = {"memory.max", "memory.high", "memory.limit_in_bytes"};
    for (int k = 0; k < HS_COUNT_OF(memory); k++)
        quota->bytes = fmin(quota->bytes, read_limit(folder, memory[k], 0));
    double v1 =
        read_limit(folder, "cpu.cfs_quota_us", 0) / read_limit(folder, "cpu.cfs_period_us", 0);
    double v2 = read_limit(folder, "cpu.max", 0) / read_limit(folder, "cpu.max", 1);
    quota->cores = fmin(quota->cores, fmin(v1, v2));
}

/* Applies a cgroup and each of its ancestors. Missing folders do not stop the walk, since a
 * container may see its own cgroup mounted at the top and not under its path. */
static void apply_with_ancestors(hs_quota *quota, const char *root, const char *mount, char *path)
{
    for (char *end = path + strlen(path); end; end = strrchr(path, '/')) {
        *end = '\0';
        char folder[PATH_MAX];
        (void)snprintf(folder, sizeof folder, "%s/sys/fs/cgroup/%s%s", root, mount, path);
        apply_cgroup(quota, folder);
    }
}

/* Applies one line of /proc/self/cgroup, which has the form "ID:CONTROLLER,...:PATH". Version 2
 * lists no controllers. */
static void apply_membership(hs_quota *quota, const char *root, char *line)
{
    (void)strsep(&line, ":");
    char *controllers = strsep(&line, ":");
    char *path = strsep(&line, "\n");
    while (path && controllers) {
        const char *name = strsep(&controllers, ",");
        if (!*name || strcmp(name, "memory") == 0 || strcmp(name, "cpu") == 0)
            apply_with_ancestors(quota, root, name, path);
    }
}

hs_quota hs_cgroup_quota(const char *root)
{
    hs_quota quota = {INFINITY, INFINITY};
    char line[PATH_MAX];
    (void)snprintf(line, sizeof line, "%s/proc/self/cgroup", root);
    FILE *file = fopen(line, "re");
    if (!file)
        return quota;
    while (fgets(line, sizeof line, file))
        apply_membership(&quota, root, line);
    (void)fclose(file);
    return quota;
}

/* Reads a limit from one of Slurm's variables, in which 0 means no limit. */
static double slurm_limit(const char *variable)
{
    int64_t limit = hs_environment_number(variable, 0);
    return limit > 0 ? (double)limit : INFINITY;
}

static double process_limit(int resource)
{
    struct rlimit limit;
    bool limited = getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
    return limited ? (double)limit.rlim_cur : INFINITY;
}

int64_t hs_memory_allowed(int node_ranks)
{
    double per_cpu = slurm_limit("SLURM_MEM_PER_CPU") * (double)HS_MIB;
    double node = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    node = fmin(node, hs_cgroup_quota("").bytes);
    node = fmin(node, slurm_limit("SLURM_MEM_PER_NODE") * (double)HS_MIB);
    node = fmin(node, slurm_limit("SLURM_CPUS_ON_NODE") * per_cpu);

    double rank = node / node_ranks;
    rank = fmin(rank, slurm_limit("SLURM_CPUS_PER_TASK") * per_cpu);
    return (int64_t)fmin(rank, fmin(process_limit(RLIMIT_AS), process_limit(RLIMIT_DATA)));
}

int hs_cores_allowed(double share, int node_ranks)
{
    /* The quota is rounded up, since it takes two threads to use 1.5 cores. */
    double cores = fmin(share, ceil(hs_cgroup_quota("").cores / node_ranks));
    cores = fmin(cores, slurm_limit("SLURM_CPUS_PER_TASK"));
    return (int)fmax(1, cores + 1e-6); /* three thirds may add up to just under one */
}

hs_rank_info hs_rank_info_alone(void)
{
    cpu_set_t mask[HS_MAX_CPUS / CPU_SETSIZE] = {0};
    (void)sched_getaffinity(0, sizeof mask, mask);
    int cores = hs_cores_allowed(CPU_COUNT_S(sizeof mask, mask), 1);
    return (hs_rank_info){.ranks = 1, .node_ranks = 1, .gpu_ranks = 1, .cores = cores};
}
