/* Finds out from the environment whether mpirun, srun or another launcher started this process, and
 * with how many tasks. This is known before MPI_Init, so a single process need not start MPI. */
#ifndef APP_SUPPORT_LAUNCH_H
#define APP_SUPPORT_LAUNCH_H

#include <stdbool.h>

typedef enum { LAUNCHER_NONE, LAUNCHER_MPIRUN, LAUNCHER_SRUN, LAUNCHER_OTHER } launcher;
typedef enum { MPI_KIND_OPEN_4, MPI_KIND_OPEN_5, MPI_KIND_OTHER, MPI_KIND_NONE } mpi_kind;

typedef struct {
    launcher by;
    bool use_mpi;   /* false for a single process, since MPI can take seconds to start */
    int task;       /* this process's number, from 0 */
    int tasks;      /* in the job; 0 if the launcher does not say */
    int node_tasks; /* on this node; 0 if the launcher does not say */
} launch_info;

/* Reads the environment. H5SIFT_MPI=on or off overrides the choice of `use_mpi`. */
launch_info launch_detect(void);

/* A lower bound on the number of tasks, which is exact if the launcher gives their count. */
int launch_min_tasks(const launch_info *launched);
/* Whether all tasks are known to run on one node. */
bool launch_is_on_one_node(const launch_info *launched);

/* Returns false if MPI_Init is sure to abort or to make each task a job of its own, as happens to
 * Open MPI under an srun that offers no process management interface (PMI) which it can use. */
bool launch_can_connect(const launch_info *launched, mpi_kind kind);
/* Records the failure that MPI cannot connect the tasks. All tasks call this, and one prints it. */
void launch_fail_unconnected(const launch_info *launched, mpi_kind kind);

/* Warns if mpirun has bound this rank so tightly that most of the node is idle. */
void launch_warn_of_binding(const launch_info *launched);

#endif
