/* Other processes, as the real /proc shows them. Nothing here allocates from the heap. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define PROCESS_NAME_SIZE 32

struct process_stat {
    char name[PROCESS_NAME_SIZE];
    char state;
    pid_t parent;
    bool has_terminal;
    bool forked_without_exec;
    bool ignores_children; /* SIGCHLD is ignored, so the kernel discards what its children used. */
    uint64_t minor_faults, major_faults, user_ticks, system_ticks;
    uint64_t child_minor_faults, child_major_faults, child_user_ticks, child_system_ticks;
    uint64_t caught_signals, ignored_signals; /* Bit n - 1 stands for signal n. */
    uint64_t threads;
    uint64_t start_ticks;
    uint64_t virtual_bytes;
    uint64_t resident_pages;
};

bool process_stat_parse(const char *text, struct process_stat *stat);
bool process_stat_read(pid_t pid, struct process_stat *stat);
bool process_is_alive(const struct process_stat *stat);

/* Reads the CPU time of all the process's threads, which is the cheapest way to see that it has run. Fails for a pid
 * that is gone, or is only a thread's. */
bool process_cpu_nanoseconds(pid_t pid, int64_t *nanoseconds);

/* Returns the child of `ancestor` from which `pid` descends (or is), or 0. */
pid_t process_child_leading_to(pid_t ancestor, pid_t pid);

/* Calls `visit` with each number in a folder: the pids in /proc, the threads in /proc/PID/task, descriptors. */
bool process_each_number(const char *folder, void (*visit)(int number, void *context), void *context);

/* Returns false where /proc is missing, or belongs to another PID namespace and so uses other numbers. */
bool process_procfs_matches_namespace(void);
