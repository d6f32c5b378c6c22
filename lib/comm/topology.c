/* Compares the affinity masks and the visible GPUs of a node's ranks, and asks MPI about CUDA. */
#include "comm/topology.h"

#include <sched.h>
#include <stdlib.h>
#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

#include "base/memory.h"
#include "comm/gpus.h"
#include "comm/limits.h"

/* Returns this rank's share of the node's CPUs. A CPU that is in the affinity masks of n ranks
 * counts 1/n for each of them. */
static double share_of_cpus(MPI_Comm node)
{
    cpu_set_t mask[HS_MAX_CPUS / CPU_SETSIZE] = {0};
    (void)sched_getaffinity(0, sizeof mask, mask);
    int claims[HS_MAX_CPUS];
    for (int cpu = 0; cpu < HS_MAX_CPUS; cpu++)
        claims[cpu] = CPU_ISSET_S(cpu, sizeof mask, mask) != 0;
    MPI_Allreduce(MPI_IN_PLACE, claims, HS_MAX_CPUS, MPI_INT, MPI_SUM, node);
    double share = 0;
    for (int cpu = 0; cpu < HS_MAX_CPUS; cpu++)
        share += CPU_ISSET_S(cpu, sizeof mask, mask) ? 1.0 / claims[cpu] : 0;
    return share;
}

#if defined(OPEN_MPI) && OMPI_MAJOR_VERSION < 5 && defined(MPIX_CUDA_AWARE_SUPPORT)
/* MPIX_Query_cuda_support in Open MPI 4 only says how the library was built. A site may have
 * switched CUDA off at run time, which the control variable opal_cuda_support shows. */
static bool mpi_takes_device_memory(void)
{
    /* MPI_T_init_thread overwrites the whole process's thread level with the one it is given. */
    int level = 0;
    MPI_Query_thread(&level);
    if (!MPIX_Query_cuda_support() || MPI_T_init_thread(level, &level) != MPI_SUCCESS)
        return false;
    int variable = 0;
    int count = 0;
    int64_t enabled = 0;
    MPI_T_cvar_handle handle = MPI_T_CVAR_HANDLE_NULL;
    if (MPI_T_cvar_get_index("opal_cuda_support", &variable) == MPI_SUCCESS &&
        MPI_T_cvar_handle_alloc(variable, NULL, &handle, &count) == MPI_SUCCESS) {
        MPI_T_cvar_read(handle, &enabled);
        MPI_T_cvar_handle_free(&handle);
    }
    MPI_T_finalize();
    return enabled != 0;
}
#else
static bool mpi_takes_device_memory(void)
{
#if MPIX_CUDA_AWARE_SUPPORT || defined(MPIX_GPU_SUPPORT_CUDA)
    return MPIX_Query_cuda_support() == 1;
#else
    return false;
#endif
}
#endif

/* The ranks of a node compare the GPUs that they see, and all compute the same assignment. If one
 * of them cannot allocate the table, each takes the GPU with its own number on the node. */
static void choose_gpu(MPI_Comm node, hs_rank_info *info)
{
    hs_visible_gpus *all = hs_allocate(info->node_ranks, sizeof *all);
    int allocated = all != NULL;
    MPI_Allreduce(MPI_IN_PLACE, &allocated, 1, MPI_INT, MPI_MIN, node);
    info->gpu = info->node_rank;
    info->gpu_ranks = info->node_ranks;
    if (allocated && all) {
        hs_visible_gpus mine;
        hs_find_visible_gpus(getenv("CUDA_VISIBLE_DEVICES"), "/dev", &mine);
        MPI_Allgather(&mine, sizeof mine, MPI_BYTE, all, sizeof mine, MPI_BYTE, node);
        hs_assign_gpus(all, info->node_ranks);
        info->gpu = all[info->node_rank].chosen;
        info->gpu_ranks = hs_count_gpu_ranks(all, info->node_ranks, info->node_rank);
    }
    free(all);
}

hs_rank_info hs_find_rank_info(MPI_Comm ranks)
{
    hs_rank_info info = {0};
    MPI_Comm_rank(ranks, &info.rank);
    MPI_Comm_size(ranks, &info.ranks);

    MPI_Comm node = MPI_COMM_NULL;
    MPI_Comm_split_type(ranks, MPI_COMM_TYPE_SHARED, info.rank, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &info.node_rank);
    MPI_Comm_size(node, &info.node_ranks);
    info.node_leader = info.rank;
    MPI_Bcast(&info.node_leader, 1, MPI_INT, 0, node);
    info.cores = hs_cores_allowed(share_of_cpus(node), info.node_ranks);
    choose_gpu(node, &info);
    MPI_Comm_free(&node);

    int cuda_aware = mpi_takes_device_memory();
    MPI_Allreduce(MPI_IN_PLACE, &cuda_aware, 1, MPI_INT, MPI_MIN, ranks);
    info.cuda_aware = cuda_aware;
    return info;
}
