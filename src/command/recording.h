/* What the commands that record share: the rounds, and the reports at the end. */
#pragma once

#include "capture/plan.h"
#include "command/command.h"
#include "report/format.h"

/* A command that has a report of its own gives these. */
struct report_hooks {
    /* It is called once for the whole run, in a helper process, after the native reports are saved. It takes the place
     * of the printed summary: what it adds to `text` goes to stderr. */
    void (*report)(const struct report *report, const struct settings *settings, struct buffer *text, void *context);
    void *context;
    double extra_seconds; /* `report` may hold up the exit for this long, beyond the usual three seconds. */
    /* It may be NULL. It is called last, in this process, which by then has let go of the job's pipes. */
    void (*before_exit)(const char *folder, void *context);
};

/* Runs and records a command, and ends as it did. Returns only if it could not start. `hooks` may be NULL. */
int recording_run(struct invocation *invocation, char *const *command, const struct report_hooks *hooks);

/* Writes summary.json and report.html into the run's folder. */
int recording_save_reports(const struct report *report, struct error *err);
/* Sets the plan's round, from its place among the warm-ups and the others. Gives the stem of its file, to be freed. */
char *recording_plan_round(struct plan *plan, int position);
bool recording_goes_on(const struct plan *plan, const struct job *job);
/* These two serve as a plan's `conclude` and `load_folder`. The plan's context is a struct report_hooks, or NULL. */
void recording_conclude(const struct plan *plan, const struct job *job, const struct run *run, struct buffer *text);
int recording_load_folder(const struct plan *plan, struct run *run, struct error *err);
/* This serves as its `check_for_hang`. */
void recording_check_for_hang(const struct plan *plan, const struct hang_question *question,
                              struct hang_answer *answer);
