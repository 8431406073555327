#include "capture/signal_forwarder.h"

#include "base/clock.h"
#include "base/process.h"
#include "capture/signal_monitor.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

/* Launchers such as Slurm signal a job's processes one after another. */
#define HOLD_SECONDS 0.02
#define REPORT_LIFE_SECONDS 0.1
#define PING_WAIT_SECONDS 0.5

bool signal_forwarder_open(struct signal_forwarder *forwarder)
{
    sigset_t all;
    sigfillset(&all);
    forwarder->signals = signalfd(-1, &all, SFD_NONBLOCK | SFD_CLOEXEC);
    forwarder->monitor_socket = -1;
    forwarder->ping_time = NAN;
    return forwarder->signals >= 0;
}

void signal_forwarder_start(struct signal_forwarder *forwarder, pid_t job, char *const *command)
{
    forwarder->job = job;
    forwarder->monitor = signal_monitor_start(getpid(), command, &forwarder->monitor_socket);
}

void signal_forwarder_close(struct signal_forwarder *forwarder)
{
    close(forwarder->signals);
    if (forwarder->monitor_socket >= 0)
        close(forwarder->monitor_socket);
}

static void remove_signal(struct signal_list *list, size_t index)
{
    memmove(&list->items[index], &list->items[index + 1], (--list->count - index) * sizeof(*list->items));
}

static void tell_monitor(const struct signal_forwarder *forwarder, struct monitor_message message)
{
    if (forwarder->monitor_socket >= 0)
        send(forwarder->monitor_socket, &message, sizeof(message), MSG_NOSIGNAL | MSG_DONTWAIT);
}

static void read_monitor(struct signal_forwarder *forwarder, double now)
{
    struct monitor_message message;
    while (forwarder->monitor_socket >= 0 && forwarder->monitor_reports.count < MAX_HELD_SIGNALS) {
        ssize_t size = recv(forwarder->monitor_socket, &message, sizeof(message), MSG_DONTWAIT);
        if (size < 0 && errno == EAGAIN)
            return;
        if (size != sizeof(message)) {
            close(forwarder->monitor_socket);
            forwarder->monitor_socket = -1;
        } else if (message.type == MONITOR_PING) {
            forwarder->settled_until = fmax(forwarder->settled_until, message.deadline);
            forwarder->ping_time = NAN;
        } else {
            forwarder->monitor_reports.items[forwarder->monitor_reports.count++] = (struct held_signal){
                message.signal, message.pid, .deadline = now + REPORT_LIFE_SECONDS, .is_from_job = message.is_from_job};
        }
    }
}

static bool is_stop(int signal)
{
    return signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
}

/* The kernel does the same, so the signal monitor may never report the one that was cancelled. */
static void cancel_opposites(struct signal_list *held, int signal)
{
    for (size_t i = held->count; i-- > 0;)
        if ((signal == SIGCONT && is_stop(held->items[i].number)) ||
            (is_stop(signal) && held->items[i].number == SIGCONT))
            remove_signal(held, i);
}

static void read_signals(struct signal_forwarder *forwarder, double now)
{
    struct signalfd_siginfo info;
    while (forwarder->held.count < MAX_HELD_SIGNALS && read(forwarder->signals, &info, sizeof(info)) == sizeof(info)) {
        int number = (int)info.ssi_signo;
        pid_t sender = (pid_t)info.ssi_pid;
        if ((number == SIGCHLD && info.ssi_code > 0) || sender == getpid() || sender == forwarder->monitor)
            continue;
        /* The signal monitor may have been stopped with the group, and not be woken with us. */
        if (number == SIGCONT && forwarder->monitor_socket >= 0)
            kill(forwarder->monitor, SIGCONT);
        bool is_from_job =
            end_request_is_signal(number) && (sender == forwarder->job || end_request_is_from_under(getpid(), sender));
        if (number != SIGCONT && number != SIGWINCH)
            forwarder->last_signal = number;
        cancel_opposites(&forwarder->held, number);
        // NOLINTNEXTLINE(performance-no-int-to-ptr): signalfd hands the sender's pointer over as an integer.
        void *value = (void *)(uintptr_t)info.ssi_ptr;
        forwarder->held.items[forwarder->held.count++] =
            (struct held_signal){number,
                                 sender,
                                 info.ssi_code == SI_QUEUE,
                                 value,
                                 now + HOLD_SECONDS,
                                 now,
                                 end_request_reaches(forwarder->job, number),
                                 is_from_job};
    }
}

static bool take_report(struct signal_forwarder *forwarder, struct held_signal *signal, double now)
{
    for (size_t i = 0; i < forwarder->monitor_reports.count; i++) {
        struct held_signal *report = &forwarder->monitor_reports.items[i];
        if (report->number != signal->number || report->sender != signal->sender)
            continue;
        /* Only one of the two may have looked before the sender was reaped. */
        signal->is_from_job |= report->is_from_job;
        /* Real-time signals queue. Others merge while pending, so one report can stand for several. */
        if (signal->number >= SIGRTMIN)
            remove_signal(&forwarder->monitor_reports, i);
        else
            report->deadline = fmin(report->deadline, now + HOLD_SECONDS);
        return true;
    }
    return false;
}

/* A server may tell its parent that it is ready. Sent back, that signal would kill it. */
static bool is_meant_for_our_parent(const struct signal_forwarder *forwarder, const struct held_signal *signal)
{
    struct process_stat stat;
    return signal->sender == forwarder->job && (signal->number == SIGUSR1 || signal->number == SIGUSR2) &&
           !(process_stat_read(forwarder->job, &stat) && (stat.caught_signals >> (signal->number - 1) & 1));
}

static void pass_on(const struct signal_forwarder *forwarder, const struct held_signal *signal)
{
    if (is_meant_for_our_parent(forwarder, signal)) {
        if (getppid() > 0)
            kill(getppid(), signal->number);
    } else if (signal->has_value)
        sigqueue(forwarder->job, signal->number, (union sigval){.sival_ptr = signal->value});
    else
        kill(forwarder->job, signal->number);
}

/* Without jobmeter the job would often lead the group, and could not have left it. */
static void pass_on_to_own_group(const struct signal_forwarder *forwarder, const struct held_signal *signal)
{
    pid_t group = getpgid(forwarder->job);
    if (group > 0 && group != getpgrp())
        kill(group == forwarder->job ? -group : forwarder->job, signal->number);
}

/* A signal that the job sends to its own group, as with "kill 0", only cleans up. */
static void note_request(struct signal_forwarder *forwarder, const struct held_signal *signal, bool went_to_group)
{
    if (signal->asks_to_end && !(went_to_group && signal->is_from_job))
        end_requests_add(&forwarder->end_requests, signal->number, signal->time);
}

static void forget_old_reports(struct signal_forwarder *forwarder, double now)
{
    for (size_t i = forwarder->monitor_reports.count; i-- > 0;)
        if (forwarder->monitor_reports.items[i].deadline <= now)
            remove_signal(&forwarder->monitor_reports, i);
}

double signal_forwarder_work(struct signal_forwarder *forwarder)
{
    double now = clock_monotonic(), due = INFINITY;
    read_monitor(forwarder, now);
    read_signals(forwarder, now);
    if (forwarder->monitor_socket < 0 || now >= forwarder->ping_time + PING_WAIT_SECONDS) {
        forwarder->settled_until = forwarder->monitor_socket < 0 ? INFINITY : forwarder->ping_time;
        forwarder->ping_time = NAN;
    }
    for (size_t i = 0; i < forwarder->held.count;) {
        struct held_signal *signal = &forwarder->held.items[i];
        if (take_report(forwarder, signal, now)) {
            note_request(forwarder, signal, true);
            pass_on_to_own_group(forwarder, signal);
        } else if (signal->deadline <= forwarder->settled_until) {
            note_request(forwarder, signal, false);
            pass_on(forwarder, signal);
        } else {
            due = fmin(due, signal->deadline);
            i++;
            continue;
        }
        remove_signal(&forwarder->held, i);
    }
    forget_old_reports(forwarder, now);
    /* On a busy machine the signal monitor may simply not have run yet. */
    if (due <= now && isnan(forwarder->ping_time)) {
        forwarder->ping_time = now;
        tell_monitor(forwarder, (struct monitor_message){.type = MONITOR_PING, .deadline = now});
    }
    if (!isnan(forwarder->ping_time))
        due = forwarder->ping_time + PING_WAIT_SECONDS;
    for (size_t i = 0; i < forwarder->monitor_reports.count; i++)
        due = fmin(due, forwarder->monitor_reports.items[i].deadline);
    return due;
}

static void wait_for_reports(struct signal_forwarder *forwarder, double now)
{
    tell_monitor(forwarder, (struct monitor_message){.type = MONITOR_PING, .deadline = now});
    while (forwarder->monitor_socket >= 0 && forwarder->settled_until < now &&
           forwarder->monitor_reports.count < MAX_HELD_SIGNALS &&
           clock_poll(&(struct pollfd){.fd = forwarder->monitor_socket, .events = POLLIN}, 1, now + PING_WAIT_SECONDS) >
               0)
        read_monitor(forwarder, now);
}

void signal_forwarder_read_last_signals(struct signal_forwarder *forwarder)
{
    double now = clock_monotonic();
    read_signals(forwarder, now);
    for (size_t i = 0; i < forwarder->held.count; i++) {
        struct held_signal *signal = &forwarder->held.items[i];
        if (signal->asks_to_end && !signal->is_from_job && signal->sender > 0) {
            wait_for_reports(forwarder, now);
            take_report(forwarder, signal, now);
        }
        /* One that the job sent to us alone came too late to end it. */
        note_request(forwarder, signal, true);
    }
}

void signal_forwarder_stop_with_job(struct signal_forwarder *forwarder, int signal, double deadline)
{
    sigset_t one;
    struct sigaction before = {0};
    sigemptyset(&one);
    sigaddset(&one, signal);
    tell_monitor(forwarder,
                 (struct monitor_message){.type = MONITOR_STOPPING, .pid = forwarder->job, .deadline = deadline});
    sigaction(signal, &(struct sigaction){.sa_handler = SIG_DFL}, &before);
    raise(signal);
    sigprocmask(SIG_UNBLOCK, &one, NULL);
    sigprocmask(SIG_BLOCK, &one, NULL);
    sigaction(signal, &before, NULL);
    tell_monitor(forwarder, (struct monitor_message){.type = MONITOR_STOPPING});
}
