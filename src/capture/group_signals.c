#include "capture/group_signals.h"

#include "base/clock.h"
#include "base/helper.h"
#include "base/memory.h"
#include "base/scan.h"
#include "capture/end_requests.h"
#include "capture/signal_monitor.h"

#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#define ANSWER_SECONDS 0.5

struct reports {
    ARRAY(struct monitor_message) messages;
};

static pid_t monitor = -1;
static int monitor_socket = -1;

void group_signals_start(pid_t script)
{
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    monitor = signal_monitor_start(script, NULL, &monitor_socket);
    sigprocmask(SIG_SETMASK, &before, NULL);
}

static void read_reports(struct reports *reports)
{
    struct monitor_message message = {.type = MONITOR_PING};
    double deadline = clock_monotonic() + ANSWER_SECONDS;
    send(monitor_socket, &message, sizeof(message), MSG_NOSIGNAL | MSG_DONTWAIT);
    while (clock_poll(&(struct pollfd){.fd = monitor_socket, .events = POLLIN}, 1, deadline) > 0 &&
           recv(monitor_socket, &message, sizeof(message), 0) == sizeof(message) && message.type != MONITOR_PING)
        *ARRAY_PUSH(reports->messages) = message;
}

static bool was_cleanup(const struct reports *reports, int number, pid_t sender)
{
    ARRAY_EACH (report, reports->messages)
        if (report->is_from_job && report->signal == number && report->pid == sender)
            return true;
    return false;
}

bool group_signals_asked_to_end(const struct job *job, const char *handled)
{
    struct reports reports = {0};
    struct end_requests requests = {0};
    if (monitor > 0)
        read_reports(&reports);
    ARRAY_EACH (report, reports.messages)
        if (!report->is_from_job && end_request_reaches(job->pid, report->signal))
            end_requests_add(&requests, report->signal, report->time);
    for (uint64_t signal[3]; scan_u64s(&handled, signal, COUNT_OF(signal)) == COUNT_OF(signal);)
        if (end_request_is_signal((int)signal[0]) && !was_cleanup(&reports, (int)signal[0], (pid_t)signal[1]))
            end_requests_add(&requests, (int)signal[0], (double)signal[2] * 1e-9);
    free(reports.messages.items);
    return end_requests_cut_short(&requests, job->started, job->ended);
}

void group_signals_stop(void)
{
    if (monitor <= 0)
        return;
    kill(monitor, SIGKILL);
    helper_reap(monitor, clock_monotonic() + ANSWER_SECONDS, NULL);
    close(monitor_socket);
    monitor = -1;
}
