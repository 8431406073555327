/* One process of the job, and its threads. These always come from the real /proc. */
#pragma once

#include "base/cpus.h"
#include "base/memory.h"
#include "base/process.h"
#include "model/usage.h"

/* Descriptors are stored plus one, so that a zeroed struct has none open. */
struct thread {
    pid_t id;
    int schedstat_fd, stat_fd;
    uint64_t run_nanoseconds, wait_nanoseconds, switches;
    char state;
    bool awaits_nfs;
    bool listed;
    bool ran_lately; /* The thread has run since its affinity was last read. */
};

/* Sizes are in bytes. */
struct process_snapshot {
    double resident, faults, cpu_seconds;
};

/* process_peak.c keeps this. */
struct process_peak {
    struct process_snapshot at_sample, latest;
    double system_ticks_at_sample;
    double highest; /* This is the largest size that a poll has seen since the sample. */
    /* These hold if every fault brought a small page, or if as many as possible brought a huge one. */
    double ceiling, huge_ceiling;
    double mark;        /* This is VmHWM at its last reading. */
    bool mark_is_stale; /* It may have risen in an earlier interval. */
    double churn;       /* The process took and gave back so many bytes a second in the last interval. */
    double largest;     /* This is its largest known size during the recording. */
    int samples_since_mark;
    bool has_ended, was_waiting;
};

struct job_process {
    pid_t pid;
    /* This is the pid, unless the main thread has left. /proc then shows the process under another thread. */
    pid_t live_thread;
    size_t rank; /* This is its rank's index among the node's ranks. */
    int stat_fd, io_fd, statm_fd;
    struct process_stat stat;
    int64_t cpu_nanoseconds; /* This leaves out its children, and is -1 before the first reading. */
    struct usage usage;      /* This includes the children that it has reaped. */
    bool io_denied;
    bool is_networked;
    double sockets_due;
    bool changed; /* It has changed in this sample. */
    bool is_idle; /* This sample has already found that it has not run. */
    bool gone;
    bool is_discarded;            /* It is gone, and no process of the job has inherited its counters. */
    pid_t first_parent;           /* This was its parent when it was found, if that is a process of the job. */
    uint64_t parent_child_faults; /* That parent had inherited so many faults by then. */
    double earlier_peak;          /* This was its high-water mark before the recording began. */

    ARRAY(struct thread) threads;
    int runnable, blocked, stopped;

    /* Memory is counted in bytes. */
    double resident, file_backed; /* The second includes shared memory. */
    /* This leaves out shared memory. It is 0 while the size is too small to be worth reading. */
    double mapped_files;
    /* It is taken to share this anonymous memory with its parent. The value is NAN until that is judged. */
    double inherited;
    bool borrows_memory; /* It uses its parent's address space, as it does between vfork and exec. */
    double resident_at_sweep, faults_at_sweep;
    double proportional; /* This was its PSS at the last sweep. */
    struct process_peak peak;

    int program; /* This is its row in the table of programs, or -1. */
    char program_name[PROCESS_NAME_SIZE];
    double cpu_seconds_credited;
};

/* These are the totals of the job's threads. The caller clears `busiest_nanoseconds` for each sample. */
struct thread_activity {
    uint64_t run_nanoseconds, wait_nanoseconds, switches;
    uint64_t busiest_nanoseconds;
    bool has_schedstat;
};

/* These are bytes from /proc/PID/status, or 0. */
struct job_process_status {
    double mark, resident, mapped_files, shared, swapped;
};

struct job_process job_process_new(pid_t pid, const struct process_stat *stat);
/* Sets `is_idle`, and returns it. */
bool job_process_check_idle(struct job_process *process);
/* Reads whatever may have changed. Returns false once the process has been reaped. */
bool job_process_read(struct job_process *process, struct thread_activity *activity, bool even_if_idle);
/* Adds the CPUs of the threads that ran since the last call. */
void job_process_add_usable_cpus(struct job_process *process, struct cpus *usable);
/* These two give the present state, and leave the struct's readings as they were. */
bool job_process_read_stat(struct job_process *process, struct process_stat *stat);
bool job_process_read_size(struct job_process *process, double *resident, double *file_backed);
struct job_process_status job_process_read_status(const struct job_process *process);
/*
 * Returns how many threads of these processes wait for an NFS server's answer, or NAN where the kernel does not tell.
 */
double processes_awaiting_nfs(const struct job_process *processes, size_t count);
void job_process_find_sockets(struct job_process *process);
/* Returns why the process's work cannot be seen from here, or NULL. The caller frees it. */
char *job_process_remote_work(const struct job_process *process);
/* Returns whether `parent` should have inherited the counters of a process that is gone, and has not. */
bool job_process_was_discarded_by(const struct job_process *process, const struct job_process *parent);
void job_process_free(struct job_process *process);

/*
 * The rest is shared with threads.c. `thread` is 0 for the process's own file. The descriptor is kept in `fd` while few
 * enough are open.
 */
bool job_process_read_file(int *fd, pid_t pid, pid_t thread, const char *name, char *text, size_t size);
void job_process_close_file(int *fd);
/* Call this in a process that has closed the files which it inherited, or has changed its limit on them. */
void job_process_forget_files(void);
void job_process_read_threads(struct job_process *process, struct thread_activity *activity);
