/* The program's start and end: sets up the process and MPI, runs the session (session.c), and exits
 * with the status of the first failure. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "advice.h"
#include "base/clock.h"
#include "session.h"
#include "support/failure.h"
#include "support/launch.h"
#include "support/ranks.h"
#include "support/signals.h"

/* Opens /dev/null in place of any standard stream that is closed. Otherwise a file that we open
 * could get that stream's descriptor, and be overwritten by our messages. Each is opened in the
 * wrong direction, so that using the stream still fails. */
static void occupy_closed_streams(void)
{
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0 && errno == EBADF)
            open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
}

/* Cleans up and returns the exit status. A successful run without MPI exits at once instead,
 * because freeing gigabytes and unloading the CUDA runtime take time, and the kernel does both
 * anyway. With MPI the exit handlers must run: MPICH disconnects from the launcher in one, and
 * without that the launcher kills the other ranks. */
static int finish(session_state *state)
{
#ifdef H5SIFT_SANITIZED
    bool skip_cleanup = false;
#else
    bool skip_cleanup = !failed() && !mpi_was_started();
#endif
    if (!skip_cleanup)
        session_close(state);
    stop_mpi();
    fflush(NULL);
    if (skip_cleanup)
        _exit(EXIT_SUCCESS);
    return first_failure()->status;
}

int main(int argc, char **argv)
{
    static session_state state;
    state.began = hs_seconds();
    occupy_closed_streams();
    /* Standard error is line-buffered, so that the output of other tasks cannot cut into a line. */
    setvbuf(stderr, NULL, _IOLBF, 0);
    /* With two work queues instead of the default eight, a CUDA context starts and ends 0.1 s
     * sooner, and nothing that we do is slower. */
    setenv("CUDA_DEVICE_MAX_CONNECTIONS", "2", 0);
    catch_signals();
    /* A wrong option is only recorded here. It is printed once MPI has started, by one rank. */
    options_parse(&state.opts, argc, argv);

    state.launched = launch_detect();
    if (state.launched.use_mpi && !start_mpi(&state.launched, &state.opts)) {
        launch_fail_unconnected(&state.launched, this_mpi());
        return finish(&state);
    }
    state.mpi_start_seconds = mpi_was_started() ? hs_seconds() - state.began : 0;

    catch_crashes(world_size() > 1 ? abort_ranks : NULL);
    if (!session_run(&state) && this_rank() == 0) {
        print_failure();
        advise_on_failure(&state);
    }
    return finish(&state);
}
