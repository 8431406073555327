/* Finds a job's values of the variables that steer performance. They are masked, and cut to a bounded length. */
#pragma once

#include "model/job.h"
#include "model/variables.h"

/* Gives those that the command's program will get from this process, through any `env` in front of it. */
struct tags job_variables_of_command(char *const *command);
/* Gives those that a process started with. A parent has handed us its latest. */
struct tags job_variables_of_process(pid_t pid);
/* Sets the job's checksums. */
void job_variables_sum(struct job *job, const struct tags *variables);
/* Marks those of `first` that `other` does not share. Returns whether that changed any. */
bool job_variables_mark_differing(struct tags *variables, const struct job *first, const struct job *other);
