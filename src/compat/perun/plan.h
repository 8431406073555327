/* A run of monitor, once all is settled. It is JSON, because it passes through Python to the session.
 *
 *   values                   the settled configuration, by "section.key"
 *   app_name, run_id         run_id is null for the time of the start
 *   user_chose_data_out      whether that folder may be a link
 *   program                  this program's path
 *   rounds, warmup_rounds, queue_timeout, live_callback_files[]
 *   is_script, escort        added by Python; the second is the descriptor of a socket to monitor, or null
 *   host                     added by Python: its version and MPI's */
#pragma once

#include "base/buffer.h"
#include "command/command.h"
#include "compat/perun/config.h"

/* Under libexec's "python": the folder of the perun.py that answers to "import perun", and that also runs a script. */
#define PERUN_STAND_IN "jobmeter/perun/_stand_in"
/* That file and two descriptors stand between the interpreter and the script. */
#define PERUN_RUNNER_WORDS 3
/* What monitor sends to the session, before the status, if a signal has asked the script to end. */
#define PERUN_ASKED_TO_END "!"

/* Checks the configuration, and sets the invocation's settings from it and from jobmeter's own sources. */
int perun_prepare_settings(struct invocation *invocation, const struct perun_config *config, struct error *err);
json_t *perun_plan_make(const struct perun_config *config, const char *default_name);
/* As output_folder_path. */
char *perun_plan_data_out(const json_t *plan, struct buffer *messages);
/* Sets the output folder, the name and the id of the recording. */
int perun_plan_apply(json_t *plan, struct settings *settings, struct error *err);
/* For a process that Python starts: takes the first line of stdin, and sets up all from it. NULL after an error. */
json_t *perun_plan_receive(struct invocation *invocation, struct perun_config *config, struct error *err);
