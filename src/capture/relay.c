#include "capture/relay.h"

#include "base/clock.h"
#include "base/process.h"
#include "capture/witness.h"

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

bool relay_open(struct relay *relay)
{
    sigset_t all;
    sigfillset(&all);
    relay->signals = signalfd(-1, &all, SFD_NONBLOCK | SFD_CLOEXEC);
    relay->witness_socket = -1;
    relay->ping_time = NAN;
    return relay->signals >= 0;
}

void relay_start(struct relay *relay, pid_t job, char *const *command)
{
    relay->job = job;
    relay->witness = witness_start(getpid(), command, &relay->witness_socket);
}

void relay_close(struct relay *relay)
{
    close(relay->signals);
    if (relay->witness_socket >= 0)
        close(relay->witness_socket);
}

static void remove_signal(struct signal_list *list, size_t index)
{
    memmove(&list->items[index], &list->items[index + 1], (--list->count - index) * sizeof(*list->items));
}

static void tell_witness(const struct relay *relay, struct witness_message message)
{
    if (relay->witness_socket >= 0)
        send(relay->witness_socket, &message, sizeof(message), MSG_NOSIGNAL | MSG_DONTWAIT);
}

static void read_witness(struct relay *relay, double now)
{
    struct witness_message message;
    while (relay->witness_socket >= 0 && relay->witnessed.count < MAX_HELD_SIGNALS) {
        ssize_t size = recv(relay->witness_socket, &message, sizeof(message), MSG_DONTWAIT);
        if (size < 0 && errno == EAGAIN)
            return;
        if (size != sizeof(message)) {
            close(relay->witness_socket);
            relay->witness_socket = -1;
        } else if (message.word == WITNESS_PING) {
            relay->settled_until = fmax(relay->settled_until, message.deadline);
            relay->ping_time = NAN;
        } else {
            relay->witnessed.items[relay->witnessed.count++] = (struct held_signal){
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

static void read_signals(struct relay *relay, double now)
{
    struct signalfd_siginfo info;
    while (relay->held.count < MAX_HELD_SIGNALS && read(relay->signals, &info, sizeof(info)) == sizeof(info)) {
        int number = (int)info.ssi_signo;
        pid_t sender = (pid_t)info.ssi_pid;
        if ((number == SIGCHLD && info.ssi_code > 0) || sender == getpid() || sender == relay->witness)
            continue;
        /* The signal monitor may have been stopped with the group, and not be woken with us. */
        if (number == SIGCONT && relay->witness_socket >= 0)
            kill(relay->witness, SIGCONT);
        bool is_from_job =
            end_request_is_signal(number) && (sender == relay->job || end_request_is_from_under(getpid(), sender));
        if (number != SIGCONT && number != SIGWINCH)
            relay->last_signal = number;
        cancel_opposites(&relay->held, number);
        // NOLINTNEXTLINE(performance-no-int-to-ptr): signalfd hands the sender's pointer over as an integer.
        void *value = (void *)(uintptr_t)info.ssi_ptr;
        relay->held.items[relay->held.count++] = (struct held_signal){number,
                                                                      sender,
                                                                      info.ssi_code == SI_QUEUE,
                                                                      value,
                                                                      now + HOLD_SECONDS,
                                                                      now,
                                                                      end_request_reaches(relay->job, number),
                                                                      is_from_job};
    }
}

static bool take_report(struct relay *relay, struct held_signal *signal, double now)
{
    for (size_t i = 0; i < relay->witnessed.count; i++) {
        struct held_signal *report = &relay->witnessed.items[i];
        if (report->number != signal->number || report->sender != signal->sender)
            continue;
        /* Only one of the two may have looked before the sender was reaped. */
        signal->is_from_job |= report->is_from_job;
        /* Real-time signals queue. Others merge while pending, so one report can stand for several. */
        if (signal->number >= SIGRTMIN)
            remove_signal(&relay->witnessed, i);
        else
            report->deadline = fmin(report->deadline, now + HOLD_SECONDS);
        return true;
    }
    return false;
}

/* A server may tell its parent that it is ready. Sent back, that signal would kill it. */
static bool is_meant_for_our_parent(const struct relay *relay, const struct held_signal *signal)
{
    struct process_stat stat;
    return signal->sender == relay->job && (signal->number == SIGUSR1 || signal->number == SIGUSR2) &&
           !(process_stat_read(relay->job, &stat) && (stat.caught_signals >> (signal->number - 1) & 1));
}

static void pass_on(const struct relay *relay, const struct held_signal *signal)
{
    if (is_meant_for_our_parent(relay, signal)) {
        if (getppid() > 0)
            kill(getppid(), signal->number);
    } else if (signal->has_value)
        sigqueue(relay->job, signal->number, (union sigval){.sival_ptr = signal->value});
    else
        kill(relay->job, signal->number);
}

/* Without jobmeter the job would often lead the group, and could not have left it. */
static void pass_on_to_own_group(const struct relay *relay, const struct held_signal *signal)
{
    pid_t group = getpgid(relay->job);
    if (group > 0 && group != getpgrp())
        kill(group == relay->job ? -group : relay->job, signal->number);
}

/* A signal that the job sends to its own group, as with "kill 0", only cleans up. */
static void note_request(struct relay *relay, const struct held_signal *signal, bool went_to_group)
{
    if (signal->asks_to_end && !(went_to_group && signal->is_from_job))
        end_requests_add(&relay->end_requests, signal->number, signal->time);
}

static void forget_old_reports(struct relay *relay, double now)
{
    for (size_t i = relay->witnessed.count; i-- > 0;)
        if (relay->witnessed.items[i].deadline <= now)
            remove_signal(&relay->witnessed, i);
}

double relay_work(struct relay *relay)
{
    double now = clock_monotonic(), due = INFINITY;
    read_witness(relay, now);
    read_signals(relay, now);
    if (relay->witness_socket < 0 || now >= relay->ping_time + PING_WAIT_SECONDS) {
        relay->settled_until = relay->witness_socket < 0 ? INFINITY : relay->ping_time;
        relay->ping_time = NAN;
    }
    for (size_t i = 0; i < relay->held.count;) {
        struct held_signal *signal = &relay->held.items[i];
        if (take_report(relay, signal, now)) {
            note_request(relay, signal, true);
            pass_on_to_own_group(relay, signal);
        } else if (signal->deadline <= relay->settled_until) {
            note_request(relay, signal, false);
            pass_on(relay, signal);
        } else {
            due = fmin(due, signal->deadline);
            i++;
            continue;
        }
        remove_signal(&relay->held, i);
    }
    forget_old_reports(relay, now);
    /* On a busy machine the signal monitor may simply not have run yet. */
    if (due <= now && isnan(relay->ping_time)) {
        relay->ping_time = now;
        tell_witness(relay, (struct witness_message){.word = WITNESS_PING, .deadline = now});
    }
    if (!isnan(relay->ping_time))
        due = relay->ping_time + PING_WAIT_SECONDS;
    for (size_t i = 0; i < relay->witnessed.count; i++)
        due = fmin(due, relay->witnessed.items[i].deadline);
    return due;
}

static void wait_for_reports(struct relay *relay, double now)
{
    tell_witness(relay, (struct witness_message){.word = WITNESS_PING, .deadline = now});
    while (relay->witness_socket >= 0 && relay->settled_until < now && relay->witnessed.count < MAX_HELD_SIGNALS &&
           clock_poll(&(struct pollfd){.fd = relay->witness_socket, .events = POLLIN}, 1, now + PING_WAIT_SECONDS) > 0)
        read_witness(relay, now);
}

void relay_read_last_signals(struct relay *relay)
{
    double now = clock_monotonic();
    read_signals(relay, now);
    for (size_t i = 0; i < relay->held.count; i++) {
        struct held_signal *signal = &relay->held.items[i];
        if (signal->asks_to_end && !signal->is_from_job && signal->sender > 0) {
            wait_for_reports(relay, now);
            take_report(relay, signal, now);
        }
        /* One that the job sent to us alone came too late to end it. */
        note_request(relay, signal, true);
    }
}

void relay_stop_with_job(struct relay *relay, int signal, double deadline)
{
    sigset_t one;
    struct sigaction before = {0};
    sigemptyset(&one);
    sigaddset(&one, signal);
    tell_witness(relay, (struct witness_message){.word = WITNESS_STOPPING, .pid = relay->job, .deadline = deadline});
    sigaction(signal, &(struct sigaction){.sa_handler = SIG_DFL}, &before);
    raise(signal);
    sigprocmask(SIG_UNBLOCK, &one, NULL);
    sigprocmask(SIG_BLOCK, &one, NULL);
    sigaction(signal, &before, NULL);
    tell_witness(relay, (struct witness_message){.word = WITNESS_STOPPING});
}
