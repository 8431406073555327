/* A blocked thread, and what it waits for. */
#pragma once

#include "profile/access.h"
#include "profile/address_space.h"

#define WAIT_TARGET_SIZE 512

struct blocked_thread {
    pid_t pid, tid;
    const struct system_call *call; /* Where its state is CALL_UNKNOWN, the thread's wchan has to do. */
    struct address_space *space;
    int *stat_fd, *schedstat_fd; /* They are as for job_process_read_file. */
    uint64_t switches;           /* This is from schedstat, before `call` was read. */
};

struct wait {
    enum wait_kind kind;
    /* The sampler masks it. Where it is empty and there is a holder, the sampler names the holder. */
    char target[WAIT_TARGET_SIZE];
    pid_t holder;   /* This thread or process has the lock or the other end, or is the child. It is 0 if unknown. */
    uint64_t futex; /* The thread sleeps on this address, or it is 0. */
    bool writes;    /* It is in a call that writes to a descriptor. */
    /* The answer may change while the thread sleeps on, as when a lock passes to another, so it is asked again. */
    bool may_change;
    bool has_alternative; /* See ACTIVITY_HAS_ALTERNATIVE. */
};
