/* Finds how much memory and how many cores the system and the batch scheduler allow a rank. No
 * function here communicates. */
#ifndef HS_COMM_LIMITS_H
#define HS_COMM_LIMITS_H

#include <stdint.h>

#include "comm/rank_info.h"

/* The CPUs that an affinity mask has room for. */
enum { HS_MAX_CPUS = 4096 };

/* Returns the bytes that this rank may use: the least of physical memory and of what its cgroups,
 * Slurm and `ulimit` allow. Limits on the whole node are divided equally among its `node_ranks`
 * ranks. */
int64_t hs_memory_allowed(int node_ranks);

/* Returns how many cores this rank may keep busy, which is at least 1. `share` is its share of the
 * cores in its affinity mask; cgroups and Slurm may lower that. */
int hs_cores_allowed(double share, int node_ranks);
/* Describes a process that runs alone, and so has all the cores in its affinity mask. */
hs_rank_info hs_rank_info_alone(void);

/* The tightest limits of this process's cgroups and their ancestors; INFINITY if there is none. */
typedef struct {
    double bytes, cores;
} hs_quota;

/* Reads the limits of cgroups of version 1 or 2. `root` is put before the paths /proc and /sys, and
 * is "" except in tests. */
hs_quota hs_cgroup_quota(const char *root);

#endif
