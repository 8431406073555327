/* The process that looks at the job's checkout. Any of its steps can hang, so it reports as it goes. */
#pragma once

#include "capture/git/head.h"
#include "capture/git/runner.h"
#include "model/object.h"

struct git_question {
    pid_t target; /* The job works in this process's folder, or with 0 in ours. */
    double start_unix;
    bool wants_dirty;
};

/* Each report holds all that is known so far. */
struct git_report {
    bool has_checkout, is_last;
    bool is_large; /* The answer will take longer than a short job should wait. */
    char commit[GIT_COMMIT_SIZE];
    enum answer dirty;
    char reason[128]; /* It says why the commit, or else the answer, is missing. */
    char scratch[GIT_SCRATCH_SIZE];
    double cpu_seconds;
};

/* Call this in a new process, with every signal blocked. SIGTERM makes it send its last report at once. */
_Noreturn void git_check_main(const struct git_question *question, int socket, pid_t parent);
