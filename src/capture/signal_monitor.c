#include "capture/signal_monitor.h"

#include "base/clock.h"
#include "base/helper.h"
#include "base/process.h"
#include "capture/end_requests.h"

#include <math.h>
#include <sched.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#define WATCH_PERIOD_SECONDS 0.05
#define SHORTEST_SLICE_NANOSECONDS 100000

static void report_signals(int signals, int socket, pid_t root)
{
    struct signalfd_siginfo info;
    while (read(signals, &info, sizeof(info)) == sizeof(info)) {
        struct monitor_message message = {MONITOR_SIGNAL, (int)info.ssi_signo, (pid_t)info.ssi_pid};
        message.is_from_job = end_request_is_signal(message.signal) && end_request_is_from_under(root, message.pid);
        message.time = clock_monotonic();
        send(socket, &message, sizeof(message), MSG_NOSIGNAL);
    }
}

static bool is_stopped(pid_t pid)
{
    struct process_stat stat;
    return process_stat_read(pid, &stat) && (stat.state == 'T' || stat.state == 't');
}

/* A sender such as /bin/kill is reaped within a fraction of a millisecond, and must be looked at before that. */
static void prepare_to_look_quickly(pid_t root)
{
    /* This is the kernel's struct sched_attr, which older C libraries lack. */
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } scheduling = {0};
    /* From Linux 6.12, a process with a short slice runs first when it wakes. It gets no more CPU time. */
    if (syscall(SYS_sched_getattr, 0, &scheduling, sizeof(scheduling), 0) == 0 && scheduling.policy == SCHED_OTHER) {
        scheduling.runtime = SHORTEST_SLICE_NANOSECONDS;
        syscall(SYS_sched_setattr, 0, &scheduling, 0);
    }
    /* After a fork, the first use of each page of code costs a fault. */
    end_request_is_from_under(root, getpid());
}

static _Noreturn void monitor_signals(int socket, pid_t supervisor, pid_t root)
{
    sigset_t all;
    sigfillset(&all);
    int signals = signalfd(-1, &all, SFD_NONBLOCK);
    struct monitor_message watch = {0}, message;
    prepare_to_look_quickly(root);
    while (signals >= 0) {
        struct pollfd descriptors[] = {{.fd = socket, .events = POLLIN}, {.fd = signals, .events = POLLIN}};
        clock_poll(descriptors, 2, watch.pid ? clock_monotonic() + WATCH_PERIOD_SECONDS : INFINITY);
        bool has_message = descriptors[0].revents != 0;
        if (has_message && recv(socket, &message, sizeof(message), 0) != sizeof(message))
            break;
        report_signals(signals, socket, root);
        if (has_message && message.type == MONITOR_PING)
            send(socket, &message, sizeof(message), MSG_NOSIGNAL);
        else if (has_message)
            watch = message;
        if (watch.pid && (!is_stopped(watch.pid) || clock_monotonic() >= watch.deadline) && is_stopped(supervisor))
            kill(supervisor, SIGCONT);
    }
    _exit(0);
}

pid_t signal_monitor_start(pid_t root, char *const *command, int *socket)
{
    pid_t supervisor = getpid(), pid = helper_fork(socket);
    if (pid != 0)
        return pid;
    helper_die_with_parent(supervisor);
    /*
     * "pkill jobmeter" must miss this process, and "pkill -f train.py", which hits the job and the supervisor, must hit
     * it.
     */
    helper_rename("jm-witness", command);
    helper_drop_descriptors(socket, 1);
    monitor_signals(*socket, supervisor, root);
}
