/* One process of the job, and its threads. These always come from the real /proc. */
#pragma once

#include "base/cpus.h"
#include "base/memory.h"
#include "base/process.h"
#include "model/usage.h"
#include "sensors/job/process_peak.h"

/* Descriptors are stored plus one, so that a zeroed struct has none open. */
struct thread {
    pid_t id;
    int schedstat_fd, stat_fd;
    uint64_t run_nanoseconds, wait_nanoseconds, switches;
    char state;
    bool awaits_nfs;
    bool listed;
    bool ran_lately; /* Since its affinity was last looked at. */
};

struct member {
    pid_t pid;
    pid_t live_thread; /* The pid, unless the main thread has left. /proc then shows the process under another. */
    size_t rank;       /* Its place among the node's ranks. */
    int stat_fd, io_fd, statm_fd;
    struct process_stat stat;
    int64_t cpu_nanoseconds; /* Its own; -1 before the first reading. */
    struct usage usage;      /* Its own, and that of the children that it has reaped. */
    bool io_denied;
    bool is_networked;
    double sockets_due;
    bool changed;  /* In this sample. */
    bool is_still; /* This sample has already found that it has not run. */
    bool gone;
    bool is_discarded;            /* It is gone, and no process of the job has inherited its counters. */
    pid_t first_parent;           /* Its parent when it was found, if that is a member. */
    uint64_t parent_child_faults; /* The faults that this parent had inherited by then. */
    double earlier_peak;          /* Its high-water mark before the recording began. */

    ARRAY(struct thread) threads;
    int runnable, blocked, stopped;

    /* Memory, in bytes. */
    double resident, file_backed; /* The second includes shared memory. */
    double mapped_files;          /* It does not; 0 while that is too small to ask for. */
    double inherited;             /* Anonymous memory that it is taken to share with its parent. NAN until judged. */
    bool borrows_memory;          /* After vfork, until exec. */
    double resident_at_sweep, faults_at_sweep;
    double proportional; /* Its PSS at the last sweep. */
    struct process_peak peak;

    int program; /* Its row in the table of programs, or -1. */
    char program_name[PROCESS_NAME_SIZE];
    double cpu_seconds_credited;
};

/* What the job's threads did. The caller clears `busiest_nanoseconds` for each sample. */
struct thread_activity {
    uint64_t run_nanoseconds, wait_nanoseconds, switches;
    uint64_t busiest_nanoseconds;
    bool has_schedstat;
};

/* These are bytes from /proc/PID/status, or 0. */
struct member_status {
    double mark, resident, mapped_files, shared, swapped;
};

struct member member_new(pid_t pid, const struct process_stat *stat);
/* Sets `is_still`, and returns it. */
bool member_check_still(struct member *member);
/* Reads whatever may have changed. False once the process has been reaped. */
bool member_read(struct member *member, struct thread_activity *activity, bool even_if_idle);
/* Adds the CPUs of the threads that ran since the last call. */
void member_add_usable_cpus(struct member *member, struct cpus *usable);
/* These two give the present state, and leave the member as it was. */
bool member_read_stat(struct member *member, struct process_stat *stat);
bool member_read_size(struct member *member, double *resident, double *file_backed);
struct member_status member_read_status(const struct member *member);
/* How many threads of these wait for an NFS server's answer. It is NAN where the kernel does not tell. */
double members_awaiting_nfs(const struct member *members, size_t count);
void member_look_for_sockets(struct member *member);
/* Returns why the process's work cannot be seen from here, or NULL. The caller frees it. */
char *member_remote_work(const struct member *member);
/* For a member that is gone: whether `parent` should have inherited its counters, and has not. */
bool member_was_discarded_by(const struct member *member, const struct member *parent);
void member_free(struct member *member);

/* For threads.c. `thread` is 0 for the process's own file. Keeps the descriptor in `fd` while there are few enough. */
bool member_read_file(int *fd, pid_t pid, pid_t thread, const char *name, char *text, size_t size);
void member_close_file(int *fd);
void member_read_threads(struct member *member, struct thread_activity *activity);
