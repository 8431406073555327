/* What a supervisor knows of its job. It is plain data, and always complete, so the latest copy is all one needs. */
#pragma once

#include "base/process.h"
#include "model/usage.h"

#include <stdbool.h>
#include <sys/types.h>

#define MAX_OUTSIDERS 64
#define MAX_LOCAL_RANKS 2048
#define MAX_VARIABLES 192

enum job_stage {
    JOB_PENDING,
    JOB_RUNNING,
    JOB_ENDED,
    JOB_LOST, /* Its supervisor is gone, without having seen it end. */
};

enum job_kind {
    JOB_LAUNCHED,
    JOB_ATTACHED, /* It was running already, and is not the supervisor's child. */
    JOB_MACHINE,  /* There is no job. */
};

struct job {
    enum job_kind kind;
    enum job_stage stage;
    int rank;
    pid_t supervisor, recorder;
    pid_t pid;
    /* These children of the supervisor are not the job's: its helpers, and any that it inherited through exec. */
    pid_t outsiders[MAX_OUTSIDERS];
    int outsider_count;
    /* A checksum of each variable that steers performance, or 0 if it is not set, shows where ranks differ. */
    uint32_t variable_sums[MAX_VARIABLES];

    double started, ended; /* These times are monotonic. */
    int wait_status;
    bool timed_out;        /* The supervisor has ended it, for --timeout or for --on-hang. */
    bool stopped_for_hang; /* It was for --on-hang. */
    double asked_time;     /* The supervisor or a signal first asked it to end at this time, or it is 0. */
    bool was_asked_to_end; /* A signal asked it, whatever status it then gave. */
    int last_signal;       /* This is the last that came for the job, SIGCONT aside, or 0. */
    double last_signal_time;
    bool told_its_status; /* An attached job has given `wait_status`. */
    bool is_unfinished;   /* An attached block of code did not reach its end. */
    bool vanished;        /* An attached job ended before its recording did. */

    /* These are the exact totals of the processes that the supervisor has reaped, and of those that they reaped. */
    struct usage reaped;
    bool has_total_io; /* Some kernels count only the traffic with storage. */
    double largest_resident_bytes;
    double voluntary_switches, involuntary_switches;

    /* These describe the command's own process, without its children, as it ended. */
    char name[PROCESS_NAME_SIZE];
    double own_cpu_seconds;
    bool ignores_children;

    double supervisor_cpu_seconds;
    bool recorder_hung;
    bool is_last_round; /* The recorder, or an attached job itself, says that no other is to follow. */
    bool is_hidden;     /* The recorder cannot see it, since it is in another PID namespace. */

    bool is_live_view; /* Nothing is recorded, so GPUs may list their processes. */
};

bool job_is_outsider(const struct job *job, pid_t pid);
/* Returns whether a child of the supervisor is none of the job's: an outsider, or one that a killed recorder left to
 * it. */
bool job_excludes(const struct job *job, pid_t pid);
void job_add_outsider(struct job *job, pid_t pid);
void job_forget_outsider(struct job *job, pid_t pid);
/* Returns the signal, if any, with which someone may have ended or warned a job, unlike SIGWINCH or SIGSEGV. The status
 * tells it where the job died before its supervisor was signalled too. */
int job_ending_signal(int last_signal, int exit_code);
/* Returns whether a signal from outside killed it. Slurm signals a task's processes one by one, so the job may have
 * died before its supervisor knew why. */
bool job_died_of_signal_sent(int last_signal, int exit_code, bool may_have_died_first);
/* Returns the process from which all of the job's descend. */
pid_t job_root(const struct job *job);
/* Returns whether a living process is one of the job's. */
bool job_owns(const struct job *job, pid_t pid);
/* Returns the status as a shell would, with 128 plus the number of a fatal signal. After a timeout it is 124. */
int job_exit_code(const struct job *job);
bool job_is_over(const struct job *job);
/* Returns one job that stands for all of a node's ranks, with their span, any failure, and the first one's processes.
 */
struct job job_of_ranks(const struct job *ranks, size_t count);

/* A rank's number, as text, is the id of its records and the entity of its series. */
struct rank_name {
    char text[16];
};

struct rank_name job_rank_name(const struct job *job);
