/* Recognises launchers, and the usual mistakes that are made with them. */
#include "launch.h"

#include <dlfcn.h>
#include <limits.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "failure.h"
#include "numbers.h"

static int number_in(const char *variable)
{
    const char *text = getenv(variable);
    long number = text ? strtol(text, NULL, 10) : 0;
    return number > 0 && number <= INT_MAX ? (int)number : 0;
}

static bool has_process_manager(void)
{
    return getenv("PMIX_RANK") || getenv("PMI_RANK");
}

/* mpirun comes first: within an allocation, its ranks inherit the Slurm step of its daemons. */
static launch find_launcher(void)
{
    if (getenv("OMPI_COMM_WORLD_SIZE"))
        return (launch){.by = LAUNCHER_MPIRUN,
                        .task = number_in("OMPI_COMM_WORLD_RANK"),
                        .tasks = number_in("OMPI_COMM_WORLD_SIZE"),
                        .node_tasks = number_in("OMPI_COMM_WORLD_LOCAL_SIZE")};
    if (getenv("PMI_SIZE"))
        return (launch){.by = getenv("SLURM_STEP_ID") ? LAUNCHER_SRUN : LAUNCHER_OTHER,
                        .task = number_in("PMI_RANK"),
                        .tasks = number_in("PMI_SIZE")};
    /* The shell of salloc is a step too, with a number that is out of range. */
    const char *step = getenv("SLURM_STEP_ID");
    int tasks = number_in("SLURM_STEP_NUM_TASKS");
    if (tasks > 0 && !(step && strtoll(step, NULL, 10) > INT_MAX))
        return (launch){.by = LAUNCHER_SRUN,
                        .task = number_in("SLURM_PROCID"),
                        .tasks = tasks,
                        .node_tasks = number_in("SLURM_STEP_NUM_NODES") == 1 ? tasks : 0};
    return (launch){.by = has_process_manager() && !step ? LAUNCHER_OTHER : LAUNCHER_NONE};
}

launch launch_detect(void)
{
    const char *wish = getenv("H5SIFT_MPI");
    launch how = find_launcher();
    how.use_mpi = how.by != LAUNCHER_NONE && how.tasks != 1;
    if (wish && (strcmp(wish, "on") == 0 || strcmp(wish, "off") == 0))
        how.use_mpi = strcmp(wish, "on") == 0;
    return how;
}

bool launch_can_connect(const launch *how, mpi_kind kind)
{
    if (how->by != LAUNCHER_SRUN || how->tasks <= 1 || kind == MPI_KIND_OTHER)
        return true;
    return kind == MPI_KIND_OPEN_5 ? getenv("PMIX_RANK") != NULL : has_process_manager();
}

void launch_refuse_lone_copies(const launch *how)
{
    const char *remedy = how->by == LAUNCHER_SRUN
                             ? "Use `srun --mpi=pmix` (`srun --mpi=list` shows the choices)"
                             : "Use the mpirun of the MPI library that h5sift was built with";
    record_failure(H5SIFT_FAILED,
                   "%d tasks were started, but MPI cannot connect them, so each would do the whole "
                   "job alone.\n%s, or set H5SIFT_MPI=off if they are separate jobs.",
                   how->tasks, remedy);
    /* The launcher may kill the first task as soon as another has failed. */
    if (how->task == 0)
        print_failure();
    else
        sleep(1);
}

/* The environment outranks Open MPI's parameter files, so we stay out of it if the user has one. */
static bool user_has_parameter_file(void)
{
    const char *home = getenv("HOME");
    return getenv("OMPI_MCA_mca_base_param_files") || getenv("OMPI_MCA_mca_param_files") ||
           getenv("OMPI_MCA_mca_base_envar_file_prefix") ||
           getenv("OMPI_MCA_mca_base_param_file_prefix") ||
           (home && access(phrase_of("%s/.openmpi/mca-params.conf", home).text, F_OK) == 0);
}

static bool is_on_one_node(const launch *how)
{
    return !how->use_mpi || (how->tasks > 0 && how->node_tasks == how->tasks);
}

#if defined(__GLIBC__) && !defined(H5SIFT_SANITIZED)
/* Where MPI links UCX, its constructor patches libc's code for 0.4 s before main, unless the
 * environment asks for its other method. libc takes up the original environment after this has run,
 * so the only way to ask is to start again. If that fails, we are merely slow. */
static void restart_before_ucx(int argc, char **argv, char **environment)
{
    environ = environment;
    launch how = launch_detect();
    const char *program = (const char *)getauxval(AT_EXECFN);
    if (argc > 0 && program && is_on_one_node(&how) && !getenv("UCX_MEM_EVENTS") &&
        !getenv("UCX_MEM_MMAP_HOOK_MODE") && dlsym(RTLD_DEFAULT, "ucm_set_event_handler") &&
        setenv("UCX_MEM_MMAP_HOOK_MODE", "reloc", 0) == 0)
        execv(program, argv);
}

typedef void (*initialiser)(int argc, char **argv, char **environment);
__attribute__((used, section(".preinit_array"))) static initialiser first = restart_before_ucx;
#endif

void launch_tune(const launch *how, mpi_kind kind, const char *device)
{
    if (kind == MPI_KIND_OTHER || user_has_parameter_file())
        return;
    if (is_on_one_node(how) && !getenv("OMPI_MCA_pml") && !getenv("OMPI_MCA_mtl")) {
        setenv("OMPI_MCA_pml", "ob1", 0);
        setenv("OMPI_MCA_btl", "^tcp,openib,uct,ofi,usnic", 0);
    }
    /* Open MPI 4 would still claim to be CUDA-aware, which is harmless only without a GPU. Under
     * "auto", results meet those of the cores in host memory before MPI sees them. */
    bool cpu_only = device && strcmp(device, "cpu") == 0;
    bool gpu_only = device && strcmp(device, "gpu") == 0;
    if (getenv("OMPI_MCA_opal_cuda_support") || getenv("OMPI_MCA_accelerator"))
        return;
    if (kind == MPI_KIND_OPEN_5 && !gpu_only)
        setenv("OMPI_MCA_accelerator", "null", 0);
    if (kind == MPI_KIND_OPEN_5 ? !gpu_only : cpu_only)
        setenv("OMPI_MCA_opal_cuda_support", "0", 0);
}

static int cpus_of(pid_t process)
{
    cpu_set_t cpus;
    return sched_getaffinity(process, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : 0;
}

void launch_warn_of_binding(const launch *how)
{
    if (how->by != LAUNCHER_MPIRUN)
        return;
    /* The parent is mpirun or its daemon, which has all that the job may use on this node. */
    int mine = cpus_of(0);
    int available = cpus_of(getppid());
    int used = mine * how->node_tasks;
    if (used > 0 && 2 * used <= available)
        put_line(stderr, STYLE_PLAIN,
                 "warning: mpirun bound each rank to %s, which leaves %d of %d idle; "
                 "use `mpirun --bind-to none`",
                 format_plural(mine, "CPU", "CPUs").text, available - used, available);
}
