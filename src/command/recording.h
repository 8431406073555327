/* What the commands that record share: the rounds, and the reports at the end. */
#pragma once

#include "capture/plan.h"
#include "command/command.h"

/* For a command with a report of its own. */
struct ending {
    /* Called once for the whole run, in a helper process, after the native reports are saved. It takes the place of the
     * printed summary: what it adds to `text` goes to stderr. */
    void (*report)(const struct run *run, json_t *summary, const struct settings *settings, struct buffer *text,
                   void *context);
    void *context;
    double patience; /* Seconds that `report` may hold up the exit, beyond the usual three. */
    /* Optional: called last, in this process, which by then has let go of the job's pipes. */
    void (*before_exit)(const char *folder, void *context);
};

/* Runs and records a command, and ends as it did. Returns only if it could not start. `ending` may be NULL. */
int recording_run(struct invocation *invocation, char *const *command, const struct ending *ending);

/* Writes summary.json and report.html into the run's folder. */
int recording_save_reports(const struct run *run, json_t *summary, struct error *err);
/* Sets the plan's round, from its place among the warm-ups and the others. Gives the stem of its file, to be freed. */
char *recording_plan_round(struct plan *plan, int position);
bool recording_goes_on(const struct plan *plan, const struct job *job);
/* For a plan's `conclude`. Its context is a struct ending, or NULL. */
void recording_conclude(const struct plan *plan, const struct job *job, const struct run *run, struct buffer *text);
int recording_load_folder(const struct plan *plan, struct run *run, struct error *err);
