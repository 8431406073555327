/* The messages between the profiler and the relay, a thread of a rank's supervisor (capture/relay.h). */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#define SYSTEM_CALL_TEXT_SIZE 256

enum relay_file {
    RELAY_MEMORY,      /* The answer carries the descriptor of `mem`. */
    RELAY_SYSTEM_CALL, /* The kernel checks every read of `syscall`, so the answer has its text. */
};

struct relay_request {
    enum relay_file file;
    pid_t pid, tid;
};

struct relay_answer {
    int error;          /* This is an errno, or 0. */
    double cpu_seconds; /* Now and then, this is what the relay has used since it last said. */
    char text[SYSTEM_CALL_TEXT_SIZE];
};
