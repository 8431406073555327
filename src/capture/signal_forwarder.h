/*
 * Passes each signal to the job once. One that went to the whole group has reached it already, so the forwarder holds
 * every signal for a moment, and passes on only those that the signal monitor did not get.
 */
#pragma once

#include "capture/end_requests.h"

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#define MAX_HELD_SIGNALS 256

struct held_signal {
    int number;
    pid_t sender;
    bool has_value; /* The signal was sent with sigqueue. */
    void *value;
    double deadline, time;
    bool asks_to_end, is_from_job;
};

struct signal_list {
    struct held_signal items[MAX_HELD_SIGNALS];
    size_t count;
};

struct signal_forwarder {
    pid_t job, monitor;
    int signals, monitor_socket;
    struct signal_list held, monitor_reports;
    struct end_requests end_requests;
    int last_signal;      /* SIGCONT and SIGWINCH do not count. The caller clears it. */
    double ping_time;     /* It is NAN unless a ping is unanswered. */
    double settled_until; /* The signal monitor has reported all that it got before this time. */
};

/* Every signal must be blocked. Returns false if signals cannot be read. */
bool signal_forwarder_open(struct signal_forwarder *forwarder);
void signal_forwarder_start(struct signal_forwarder *forwarder, pid_t job, char *const *command);
void signal_forwarder_close(struct signal_forwarder *forwarder);
/* Reads what has arrived and passes on what is due. Returns when it must be called again. */
double signal_forwarder_work(struct signal_forwarder *forwarder);
/*
 * Call this when the job has just been reaped, since the signal that ended it may still be unread. It passes nothing
 * on.
 */
void signal_forwarder_read_last_signals(struct signal_forwarder *forwarder);
/* Stops this process with the signal that stopped the job, until the job runs again or the deadline comes. */
void signal_forwarder_stop_with_job(struct signal_forwarder *forwarder, int signal, double deadline);
