/*
 * The signal monitor, a small process in the job's process group. A signal that it gets too went to the whole group, so
 * the job already has it. It also wakes the supervisor, which stops whenever the job does.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

enum monitor_message_type {
    MONITOR_SIGNAL,   /* The monitor got `signal` from `pid` at `time`. */
    MONITOR_PING,     /* The monitor sends this back once it has reported every signal so far. */
    MONITOR_STOPPING, /* The sender asks to be woken when process `pid` runs again, or at `deadline`. */
};

struct monitor_message {
    enum monitor_message_type type;
    int signal;
    pid_t pid;
    double deadline, time;
    bool is_from_job; /* A request to end is known to come from one of the job's processes. */
};

/* Every signal must be blocked. The job's processes are `root` and its descendants. Returns its pid, or -1. */
pid_t signal_monitor_start(pid_t root, char *const *command, int *socket);
