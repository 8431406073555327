/* Stands in for the supervisor where the job is not ours to start, signal or reap. */
#pragma once

#include "capture/plan.h"

/* Returns the job as it is before the recording begins. */
struct job observer_job(const struct plan *plan, pid_t pid);

struct observer_hooks {
    void (*on_start)(const struct plan *); /* It is called once recording has begun. */
    /* The next two serve a job that says itself when it, or its round, is over. Otherwise they are -1 and NULL. */
    int fd;                                 /* It is readable when the job is over. */
    void (*learn_outcome)(struct job *job); /* It sets the job's status, and whether a further round is wanted. */
};

/* Records process `pid` and its descendants, or with 0 the machine, until it ends, `seconds` pass or a signal asks for
 * the end. Prints the summary. */
int observe(const struct plan *plan, pid_t pid, double seconds, const struct observer_hooks *hooks, struct error *err);
/* `job` starts as observer_job gives it. */
int observe_round(const struct plan *plan, struct job *job, const struct observer_hooks *hooks, struct error *err);
