/* The two files of a process that need the right to trace it: /proc/PID/mem and /proc/PID/task/TID/syscall. */
#pragma once

#include "model/job.h"
#include "profile/layers.h"
#include "profile/relay_client.h"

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
struct rank_access {
    struct layers *layers;
    enum yama_limit yama;
    pid_t attached; /* This is the process that jobmeter has attached to, or 0. */
    bool uses_relay;
    struct relay_client relay;
    int logged_refusals;
};

/* This is one process's. Zero all but the first two members. */
struct access {
    struct rank_access *rank;
    pid_t pid;
    bool has_worked, is_refused, has_missed_answer;
    int refusals;
    double retry_time;
};

/* Returns whether the rank's files must be read through its supervisor. */
bool access_needs_relay(const struct job *rank, enum yama_limit yama);
/* It takes over `relay`, a socket to the rank's supervisor or -1. Refusals are noted in `layers`. */
struct rank_access *rank_access_new(const struct job *rank, enum yama_limit yama, int relay, struct layers *layers);

/* Returns the descriptor of the process's memory as its thread `tid` shows it, or -1. */
int access_open_memory(struct access *access, pid_t tid);
/* `kept_fd` is as for job_process_read_file. */
void access_read_call(struct access *access, pid_t tid, int *kept_fd, struct system_call *call);
/* Nothing more is tried, unless access_should_retry says so. */
void access_refuse(struct access *access, const struct refusal *refusal);
/* Call this at each tick. Returns whether what has failed before may work now. */
bool access_should_retry(struct access *access, double now);
/* Call this when the process has ended or has called exec. */
void access_reset(struct access *access);
