/* Makes and applies the plan of a run of monitor. messages.def has its fields. */
#pragma once

#include "base/buffer.h"
#include "command/command.h"
#include "compat/perun/config.h"
#include "compat/perun/messages.h"

/* This folder under libexec's "python" has the perun.py that answers to "import perun", and that also runs a script. */
#define PERUN_STAND_IN "jobmeter/perun/_stand_in"
/* The runner's file and two descriptors stand between the interpreter and the script. */
#define PERUN_RUNNER_WORDS 3
/* monitor sends this to the session, before the status, if a signal has asked the script to end. */
#define PERUN_ASKED_TO_END "!"

/* Checks the configuration, and sets the invocation's settings from it and from jobmeter's own sources. */
int perun_prepare_settings(struct invocation *invocation, const struct perun_config *config, struct error *err);
/* The caller frees the plan. */
void perun_plan_make(struct perun_plan *plan, const struct perun_config *config, const char *default_name);
/* Returns where perun's files go, as output_folder_path does. */
char *perun_plan_data_out(const struct perun_plan *plan, const struct perun_config *config, struct buffer *messages);
/* Sets the output folder, the name and the id of the recording. */
int perun_plan_apply(struct perun_plan *plan, const struct perun_config *config, struct settings *settings,
                     struct error *err);
/* A process that Python starts calls this to read the plan from the first line of stdin, and to take its configuration
 * and settings from it. The caller frees the plan, unless this fails. */
int perun_plan_receive(struct perun_plan *plan, struct invocation *invocation, struct perun_config *config,
                       struct error *err);
