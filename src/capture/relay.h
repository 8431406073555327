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

struct relay {
    pid_t job, witness;
    int signals, witness_socket;
    struct signal_list held, witnessed;
    struct end_requests end_requests;
    int last_signal;      /* SIGCONT and SIGWINCH do not count. The caller clears it. */
    double ping_time;     /* It is NAN unless a ping is unanswered. */
    double settled_until; /* The signal monitor has reported all that it got before this time. */
};

/* Every signal must be blocked. Returns false if signals cannot be read. */
bool relay_open(struct relay *relay);
void relay_start(struct relay *relay, pid_t job, char *const *command);
void relay_close(struct relay *relay);
/* Reads what has arrived and passes on what is due. Returns when it must be called again. */
double relay_work(struct relay *relay);
/*
 * Call this when the job has just been reaped, since the signal that ended it may still be unread. It passes nothing
 * on.
 */
void relay_read_last_signals(struct relay *relay);
/* Stops this process with the signal that stopped the job, until the job runs again or the deadline comes. */
void relay_stop_with_job(struct relay *relay, int signal, double deadline);
