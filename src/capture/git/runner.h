/* Runs the machine's git on a checkout, so that nothing which the checkout configures can run. git gets an empty
 * repository of ours and none of our variables, and is only pointed at the checkout's files, index and objects. */
#pragma once

#include "base/program.h"
#include "capture/git/config.h"

#define GIT_SCRATCH_SIZE 40

struct git_runner {
    char *program;
    char scratch[GIT_SCRATCH_SIZE]; /* It is the empty repository, or "". */
    struct name_list variables, options;
};

/* Finds a git that is not the checkout's own, and makes the repository. Returns why it could not, or NULL. */
const char *git_runner_open(struct git_runner *runner, const struct git_checkout *checkout);
/* Turns to a checkout, and changes the working folder to its top. With a NULL `commit`, git reads the checkout's own
 * HEAD from its reftables. */
bool git_runner_aim(struct git_runner *runner, const struct git_checkout *checkout, const struct git_config *config,
                    const char *commit);
/* `arguments` ends with NULL. Returns git's exit status, or -1. */
int git_runner_run(struct git_runner *runner, const char *const *arguments, struct program_output *output);
void git_runner_remove_scratch(const char *scratch);

/* Makes SIGTERM, and the end of this process's parent, end the git that runs and refuse any further one. The process
 * becomes the leader of a group. */
void git_runner_allow_stop(pid_t parent);
