#include "capture/witness.h"

#include "base/clock.h"
#include "base/helper.h"
#include "base/process.h"

#include <math.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

#define WATCH_PERIOD_SECONDS 0.05

static void report_signals(int signals, int socket)
{
    struct signalfd_siginfo info;
    while (read(signals, &info, sizeof(info)) == sizeof(info)) {
        struct witness_message message = {WITNESS_SIGNAL, (int)info.ssi_signo, (pid_t)info.ssi_pid};
        send(socket, &message, sizeof(message), MSG_NOSIGNAL);
    }
}

static bool is_stopped(pid_t pid)
{
    struct process_stat stat;
    return process_stat_read(pid, &stat) && (stat.state == 'T' || stat.state == 't');
}

static _Noreturn void keep_watch(int socket, pid_t supervisor)
{
    sigset_t all;
    sigfillset(&all);
    int signals = signalfd(-1, &all, SFD_NONBLOCK);
    struct witness_message watch = {0}, message;
    while (signals >= 0) {
        struct pollfd descriptors[] = {{.fd = socket, .events = POLLIN}, {.fd = signals, .events = POLLIN}};
        clock_poll(descriptors, 2, watch.pid ? clock_monotonic() + WATCH_PERIOD_SECONDS : INFINITY);
        bool has_message = descriptors[0].revents != 0;
        if (has_message && recv(socket, &message, sizeof(message), 0) != sizeof(message))
            break;
        report_signals(signals, socket);
        if (has_message && message.word == WITNESS_PING)
            send(socket, &message, sizeof(message), MSG_NOSIGNAL);
        else if (has_message)
            watch = message;
        if (watch.pid && (!is_stopped(watch.pid) || clock_monotonic() >= watch.deadline) && is_stopped(supervisor))
            kill(supervisor, SIGCONT);
    }
    _exit(0);
}

pid_t witness_start(char *const *command, int *socket)
{
    pid_t supervisor = getpid(), pid = helper_fork(socket);
    if (pid != 0)
        return pid;
    helper_die_with(supervisor);
    /* "pkill jobmeter" must miss it, and "pkill -f train.py", which hits the job and the supervisor, must hit it. */
    helper_rename("jm-witness", command);
    helper_drop_descriptors(socket, 1);
    keep_watch(*socket, supervisor);
}
