#include "capture/launch/hydra.h"

#include "base/clock.h"
#include "base/environment.h"
#include "base/helper.h"

#include <math.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* The exit and the delay both count from the job's end. */
#define EXIT_SECONDS 1.0
#define DELAY_SECONDS 1.5
#define NOTICE_SECONDS 0.2
#define LOOK_SECONDS 0.002

double hydra_exit_deadline(const struct job *job)
{
    int status = job_exit_code(job);
    bool was_signalled = job->was_asked_to_end || job_died_of_signal_sent(job->last_signal, status, false);
    /* With -pmi-port, a rank is told only how many there are on its node. */
    int local_size = environment_count("MPI_LOCALNRANKS", 0);
    bool has_other_ranks = local_size > 0 && environment_count("PMI_SIZE", local_size) > 1;
    return status && was_signalled && has_other_ranks ? job->ended + EXIT_SECONDS : INFINITY;
}

/* Each signal to a traced process waits for the tracer's permission. */
static void let_run_until(pid_t supervisor, double deadline)
{
    while (clock_monotonic() < deadline) {
        siginfo_t stop = {0};
        /* It fails once the supervisor has died. */
        bool lives = waitid(P_PID, (id_t)supervisor, &stop, WSTOPPED | WNOHANG) == 0;
        if (stop.si_pid)
            ptrace(PTRACE_CONT, supervisor, NULL, (long)(stop.si_status & 0xff));
        clock_poll(NULL, 0, lives ? clock_monotonic() + LOOK_SECONDS : deadline);
    }
}

/* A parent does not see the end of a traced process until the tracer has, and by then no signal can change its status.
 * The job itself is gone, and is never traced. */
static _Noreturn void hide_end_of(pid_t supervisor, int socket, double deadline)
{
    char word;
    int launcher = environment_count("PMI_FD", -1);
    setsid();
    helper_rename("jm-hydra-delay", NULL);
    helper_drop_descriptors((int[]){socket, launcher, dup(STDERR_FILENO)}, 3);
    if (recv(socket, &word, 1, 0) != 1 || ptrace(PTRACE_SEIZE, supervisor, NULL, NULL) < 0)
        _exit(0);
    close(socket);
    let_run_until(supervisor, deadline);
    waitid(P_PID, (id_t)supervisor, &(siginfo_t){0}, WEXITED | WNOHANG);
    /* Hydra takes a rank's status only when something wakes it while some rank's stderr is still open. */
    close(launcher);
    clock_poll(NULL, 0, clock_monotonic() + NOTICE_SECONDS);
    _exit(0);
}

void hydra_delay_cleanup(const struct job *job)
{
    if (isinf(hydra_exit_deadline(job)))
        return;
    int socket;
    double deadline = job->ended + DELAY_SECONDS;
    pid_t supervisor = getpid(), tracer = helper_fork(&socket);
    if (tracer == 0)
        hide_end_of(supervisor, socket, deadline);
    if (tracer < 0)
        return;
    /* Yama lets only ancestors trace, unless it is told of another. */
    prctl(PR_SET_PTRACER, tracer);
    send(socket, "", 1, MSG_NOSIGNAL);
    clock_poll(&(struct pollfd){.fd = socket, .events = POLLIN}, 1, deadline);
}
