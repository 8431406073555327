/* What the parts of the waits layer share: one question about one blocked thread, and what is kept between them. */
#pragma once

#include "profile/waits/wait.h"
#include "sensors/job/tree.h"

#define WCHAN_SIZE 64

/* A search may run while its budget has credit, which grows with time. It is full when zeroed. */
struct budget {
    double debt, time;
};

struct wait_finder {
    const struct process_tree *tree;
    struct descriptor_tables *descriptor_tables;
    struct socket_tables *socket_tables;
    struct kept_answer *answers;
    struct poll_choice *poll_choices;
    struct file_names *file_names;
    struct budget holder_budget, socket_budget;
    /* At this time a thread of this process was found not to be stopped. */
    pid_t unstopped_pid;
    double unstopped_time;
    /* Until this time, this process is taken to have few descriptors. */
    pid_t few_descriptors_pid;
    double few_descriptors_until;
};

struct query {
    struct wait_finder *finder;
    const struct blocked_thread *thread;
    const uint64_t *arguments;
    double now;
    bool has_answer; /* A search would only bring an answer up to date. */
    /* These are read when they are first needed. */
    char state, wchan[WCHAN_SIZE];
};

/* Returns the thread's letter in ps, or '?'. */
char query_state(struct query *query);
/* Returns the kernel function in which the thread sleeps, without a compiler's suffix, or "0". */
const char *query_wchan(struct query *query);
/* Returns whether the thread has not had a CPU since before its call was read. */
bool query_is_still_asleep(const struct query *query);
bool query_read_memory(const struct query *query, uint64_t address, void *data, size_t size);

/* Replaces all of `wait`. */
void wait_set(struct wait *wait, enum wait_kind kind, const char *format, ...) PRINTF_LIKE(3);

bool budget_has_credit(struct budget *budget, const struct query *query);
/* Charges the CPU time since `*cpu_seconds`, a reading of clock_own_cpu, and moves that on. */
void budget_charge(struct budget *budget, double *cpu_seconds);
