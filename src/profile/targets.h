/* The processes and threads that the sampler follows. */
#pragma once

#include "profile/access.h"
#include "profile/perf_sampler.h"
#include "profile/python/python.h"
#include "profile/sleep_rate.h"
#include "profile/waits/waits.h"

/* These come from schedstat. A thread whose counters stand still has not run, and needs no other read. */
struct thread_counters {
    uint64_t run_nanoseconds, queue_nanoseconds, switches;
};

struct target_thread {
    pid_t tid;
    int schedstat_fd, syscall_fd, stat_fd; /* They are as for job_process_read_file. */
    char name[PROCESS_NAME_SIZE];
    double found, name_due;
    bool is_gone;
    bool has_moved; /* It has run since the last tick, or may have. */
    struct thread_counters counters, counters_at_slice;
    struct sleep_rate sleeps;
    double last_ran;
    uint64_t faults; /* This is its count of minor faults at the last look for growth. */

    /* These are numbers in the present generation of the dictionary, or 0. */
    profile_id id, activity;
    double recheck_time; /* Its wait is described again then, even if it has not run. */

    /* A sample waits here for its native stack. */
    struct perf_thread *perf;
    bool is_armed, armed_in_python;
    uint32_t running_samples; /* So many samples in a row have found it running. */
    struct profile_activity armed_activity;
    struct slice_count armed_count;
    /* This is its last sample through perf, or 0 if it has been seen blocked since, and its CPU time then. */
    profile_id native_activity;
    uint64_t native_run_nanoseconds;
    uint64_t mpi_caller; /* See struct seen_stack. */

    ARRAY(struct slice_count) counts; /* These are of the slice that is being filled. */
    double running_deficit;           /* The samples have shown so many seconds less of running than the counters. */
};

/* These are in pages. The two sums fade. */
struct process_growth {
    double largest; /* It is 0 before the first look. */
    double recent_rise, recent_faults;
    double unsampled_rise;
};

struct target_process {
    pid_t pid;
    int rank;
    size_t slot;
    struct access access;
    char program[PROCESS_NAME_SIZE];
    bool is_jobmeter; /* It is followed for the sake of its children, but is not sampled. */
    int tasks_fd;
    bool forked_without_exec;
    struct process_growth growth;
    ARRAY(struct target_thread) threads;

    bool is_open; /* The members below are made when a thread first needs them, and again after an exec. */
    struct address_space space;
    struct python_reader *python;
    struct unwound_process *native;
    bool has_python;
};

struct targets {
    struct process_tree tree;
    ARRAY(struct target_process *) processes;
    struct job *ranks; /* There is room for MAX_LOCAL_RANKS. */
    ARRAY(struct rank_access *) accesses;
    int descriptor_limit; /* A process gets no descriptor from here on, so that a thread's files can always be opened.
                           */

    struct layers layers;
    struct wait_finder *waits;
    /* These three are NULL without the native layer. */
    const struct native_layer *native;
    struct unwinder *unwinder;
    struct perf_sampler *perf;
};

/* `native` may be NULL. */
void targets_open(struct targets *targets, const struct native_layer *native);
/* Ranks are numbered in the order of their arrival. It takes over `relay`, which is as for rank_access_new. */
void targets_set_rank(struct targets *targets, size_t slot, const struct job *rank, enum yama_limit yama, int relay);
/* Returns the CPU time that the ranks' supervisors have spent on the profile. */
double targets_relay_cpu_seconds(const struct targets *targets);
/* Finds the new processes. */
void targets_discover(struct targets *targets, double now);
/* Finds the process's new threads, and marks those that have run or are gone. */
void targets_update_threads(struct targets *targets, struct target_process *process, double now);
/* Makes the process's memory and layers ready for this tick. */
void targets_prepare_process(struct targets *targets, struct target_process *process, double now);
/* Returns false if the thread is gone. */
bool targets_read_counters(const struct target_process *process, struct target_thread *thread,
                           struct thread_counters *counters);
bool targets_read_stat(const struct target_process *process, struct target_thread *thread, struct process_stat *stat);
/* Returns NULL unless the thread is one of the job's, and then sets `process` too. */
struct target_thread *targets_find_thread(const struct targets *targets, pid_t tid, struct target_process **process);
/* Removes the threads that are gone, and the processes that have none left. Call it last in each tick. */
void targets_remove_gone(struct targets *targets, double now);

/* These two are shared with target_process.c, which has the functions above that concern one process. */
struct target_process *target_process_new(struct targets *targets, const struct job_process *found);
void target_process_free(struct targets *targets, struct target_process *process);
