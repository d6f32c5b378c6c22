/* Recognises launchers, and the usual mistakes that are made with them. */
#include "support/launch.h"

#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support/failure.h"
#include "support/numbers.h"
#include "support/warnings.h"

/* The positive number in an environment variable, or 0. */
static int environment_number(const char *variable)
{
    const char *text = getenv(variable);
    long number = text ? strtol(text, NULL, 10) : 0;
    return number > 0 && number <= INT_MAX ? (int)number : 0;
}

static bool has_process_manager(void)
{
    return getenv("PMIX_RANK") || getenv("PMI_RANK") || getenv("PMI_PORT") || getenv("PMI_FD");
}

/* This task's number, from launchers other than Open MPI's and Slurm; -1 if none gives it. */
static int task_from_other_launchers(void)
{
    static const char *const variables[] = {
        "PMI_RANK", "PMI_ID", "PMIX_RANK", "MV2_COMM_WORLD_RANK", "PALS_RANKID", "ALPS_APP_PE"};
    for (size_t k = 0; k < sizeof variables / sizeof *variables; k++)
        if (getenv(variables[k]))
            return environment_number(variables[k]);
    return has_process_manager() ? 0 : -1;
}

/* An interactive shell ignores SIGTSTP for job control, and a shell that runs a script does not.
 * Returns true if the process's status cannot be read. */
static bool may_be_interactive_shell(pid_t process)
{
    static const char field[] = "\nSigIgn:";
    char text[8192];
    snprintf(text, sizeof text, "/proc/%d/status", process);
    int file = open(text, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return true;
    ssize_t length = read(file, text, sizeof text - 1);
    close(file);
    text[length > 0 ? length : 0] = 0;
    const char *ignored = strstr(text, field);
    return !ignored || (strtoull(ignored + strlen(field), NULL, 16) >> (SIGTSTP - 1) & 1);
}

/* Whether the command was typed into the shell of `srun -n 8 --pty bash`. The environment there
 * describes eight tasks, but only the first runs what is typed. SLURM_PTY_PORT alone does not show
 * this case, because an srun typed in that shell passes it on to its own tasks. */
static bool was_typed_in_a_step(void)
{
    pid_t task = environment_number("SLURM_TASK_PID");
    return getenv("SLURM_PTY_PORT") && environment_number("SLURM_PROCID") == 0 &&
           task != getpid() && may_be_interactive_shell(task);
}

/* MPI's own launchers are tested first, because within a Slurm allocation their ranks also inherit
 * the variables of a job step. */
static launch_info find_launcher(void)
{
    if (getenv("OMPI_COMM_WORLD_SIZE"))
        return (launch_info){.by = LAUNCHER_MPIRUN,
                             .task = environment_number("OMPI_COMM_WORLD_RANK"),
                             .tasks = environment_number("OMPI_COMM_WORLD_SIZE"),
                             .node_tasks = environment_number("OMPI_COMM_WORLD_LOCAL_SIZE")};
    int task = task_from_other_launchers();
    /* This is Hydra, the launcher of MPICH and its derivatives. Under -pmi-port it does not give
     * the job's size. */
    if (task >= 0 && getenv("MPI_LOCALNRANKS"))
        return (launch_info){.by = LAUNCHER_OTHER,
                             .task = task,
                             .tasks = environment_number("PMI_SIZE"),
                             .node_tasks = environment_number("MPI_LOCALNRANKS")};
    if (task >= 0 && getenv("MV2_COMM_WORLD_SIZE"))
        return (launch_info){
            .by = LAUNCHER_OTHER, .task = task, .tasks = environment_number("MV2_COMM_WORLD_SIZE")};
    if (was_typed_in_a_step())
        return (launch_info){.by = LAUNCHER_NONE};
    const char *step = getenv("SLURM_STEP_ID");
    if (getenv("PMI_SIZE"))
        return (launch_info){.by = step ? LAUNCHER_SRUN : LAUNCHER_OTHER,
                             .task = environment_number("PMI_RANK"),
                             .tasks = environment_number("PMI_SIZE")};
    /* The interactive shell of salloc is a job step too, which Slurm marks by an id above
     * INT_MAX. */
    int tasks = environment_number("SLURM_STEP_NUM_TASKS");
    if (tasks > 0 && !(step && strtoll(step, NULL, 10) > INT_MAX))
        return (launch_info){.by = LAUNCHER_SRUN,
                             .task = environment_number("SLURM_PROCID"),
                             .tasks = tasks,
                             .node_tasks =
                                 environment_number("SLURM_STEP_NUM_NODES") == 1 ? tasks : 0};
    if (task >= 0 && !step)
        return (launch_info){.by = LAUNCHER_OTHER, .task = task};
    return (launch_info){.by = LAUNCHER_NONE};
}

launch_info launch_detect(void)
{
    const char *requested = getenv("H5SIFT_MPI");
    launch_info launched = find_launcher();
    launched.use_mpi = launched.by != LAUNCHER_NONE && launched.tasks != 1;
    if (requested && (strcmp(requested, "on") == 0 || strcmp(requested, "off") == 0))
        launched.use_mpi = strcmp(requested, "on") == 0;
    return launched;
}

int launch_min_tasks(const launch_info *launched)
{
    if (launched->tasks > 0)
        return launched->tasks;
    return launched->node_tasks > launched->task ? launched->node_tasks
                                                 : launched->task + (launched->task < INT_MAX);
}

bool launch_is_on_one_node(const launch_info *launched)
{
    return !launched->use_mpi || (launched->tasks > 0 && launched->node_tasks == launched->tasks);
}

bool launch_can_connect(const launch_info *launched, mpi_kind kind)
{
    if (launched->by != LAUNCHER_SRUN || launched->tasks <= 1 || kind == MPI_KIND_OTHER)
        return true;
    return kind == MPI_KIND_OPEN_5 ? getenv("PMIX_RANK") != NULL : has_process_manager();
}

void launch_fail_unconnected(const launch_info *launched, mpi_kind kind)
{
    const char *remedy = launched->by == LAUNCHER_SRUN
                             ? "Use `srun --mpi=pmix`, or for MPICH `--mpi=pmi2` "
                               "(`srun --mpi=list` shows the choices)"
                             : "Use the mpirun of the MPI library that h5sift was built with";
    const char *cause = "MPI cannot connect them";
    if (kind == MPI_KIND_NONE) {
        cause = "this h5sift was built without MPI";
        remedy = "Start one task, which uses all its cores, or build h5sift with MPI";
    }
    record_failure(H5SIFT_FAILED,
                   "%d%s tasks were started, but %s, so each would do the "
                   "whole job alone.\n%s, or set H5SIFT_MPI=off if they are separate jobs.",
                   launch_min_tasks(launched), launched->tasks ? "" : " or more", cause, remedy);
    /* The launcher may kill all tasks as soon as one fails, so the others wait a second for the one
     * that prints. Without a count of tasks, task 0 cannot know that there are others and does not
     * get here, so task 1 prints. */
    if (launched->task == (launched->tasks > 0 || launched->node_tasks > 1 ? 0 : 1))
        print_failure();
    else
        sleep(1);
}

static int cpus_of(pid_t process)
{
    cpu_set_t cpus;
    return sched_getaffinity(process, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : 0;
}

void launch_warn_of_binding(const launch_info *launched)
{
    if (launched->by != LAUNCHER_MPIRUN)
        return;
    /* The parent is mpirun or its daemon, whose affinity covers all the CPUs that the job may use
     * on this node. */
    int mine = cpus_of(0);
    int available = cpus_of(getppid());
    int used = mine * launched->node_tasks;
    if (used > 0 && 2 * used <= available)
        give_warning("mpirun bound each rank to %s, which leaves %d of %d idle; "
                     "use `mpirun --bind-to none`",
                     format_plural(mine, "CPU", "CPUs").text, available - used, available);
}
