/* The two files of a process that need the right to trace it: /proc/PID/mem and /proc/PID/task/TID/syscall. */
#pragma once

#include "profile/layers.h"

#include <stdint.h>
#include <sys/types.h>

enum call_state {
    CALL_UNKNOWN, /* The file is refused, or the thread is gone. */
    CALL_RUNNING,
    CALL_OUTSIDE, /* It is blocked outside any system call, as in a page fault. Only `sp` and `pc` are set. */
    CALL_BLOCKED,
};

struct system_call {
    enum call_state state;
    long number;
    uint64_t arguments[6], sp, pc;
};

/* One rank's processes share this. */
struct access;

/* It takes over `relay`, a socket to the rank's supervisor or -1. Refusals are noted in `layers`. */
struct access *access_new(int relay, struct layers *layers);
/* Returns the descriptor of /proc/PID/mem, or -1. */
int access_open_memory(struct access *access, pid_t pid);
/* `kept_fd` is as for job_process_read_file. */
void access_read_call(struct access *access, pid_t pid, pid_t tid, int *kept_fd, struct system_call *call);
void access_free(struct access *access);
