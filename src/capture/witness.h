/* A small process in the job's process group. A signal that it gets too went to the whole group, so the job already
 * has it. It also wakes the supervisor, which stops whenever the job does. */
#pragma once

#include <sys/types.h>

enum witness_word {
    WITNESS_SIGNAL,   /* From it: it got `signal` from `pid`. */
    WITNESS_PING,     /* To it, and back once it has reported every signal so far. */
    WITNESS_STOPPING, /* To it: wake me when process `pid` runs again, or at `deadline`. */
};

struct witness_message {
    enum witness_word word;
    int signal;
    pid_t pid;
    double deadline;
};

/* Every signal must be blocked. Returns its pid, or -1. */
pid_t witness_start(char *const *command, int *socket);
