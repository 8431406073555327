/* Chooses the moment at which a report looks for a hang, and gathers what the nodes show. */
#pragma once

#include "analysis/hang/stall.h"
#include "model/run.h"

struct run_stall {
    struct stall stall;
    struct hang_record
        recorded;     /* This is the longest that was reported while the job ran, or the one that stopped it. */
    bool was_ended;   /* A timeout or a signal ended the job. */
    bool was_stopped; /* --on-hang did. */
};

void run_stall_start(struct run_stall *run);
void run_stall_of_node(struct run_stall *run, const struct node *node);
void run_stall_join(struct run_stall *run, const struct run_stall *more);
void run_stall_free(struct run_stall *run);
/* Returns the run's --hang-after. */
double hang_after_of(const struct node *node);
