/* Chooses a job's last two runs that succeeded. */
#pragma once

#include "analysis/compare/types.h"
#include "base/settings.h"

struct job_runs {
    char *folders[2]; /* The earlier run comes first. */
    char *names[2];   /* Each is NAME/ID if the job was named, and otherwise the folder. */
};

enum job_runs_status {
    JOB_RUNS_CHOSEN,
    JOB_RUNS_NO_JOB,   /* The source is stdin or a file. */
    JOB_RUNS_LONE_RUN, /* It names one run. This and the next come with an error. */
    JOB_RUNS_FAILED,
};

/* `source` is a job's name or its folder. `choice` has been initialized, and gets the later runs that did not succeed.
 * Only chosen runs need to be freed. */
enum job_runs_status job_runs_choose(struct job_runs *job, struct compared_choice *choice, const char *source,
                                     const struct settings *settings, struct error *err);
void job_runs_free(struct job_runs *job);
