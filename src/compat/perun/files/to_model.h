/* One run of perun's as a run of ours: a node for each host of each round. */
#pragma once

#include "compat/perun/files/tree.h"
#include "model/run.h"

/* Fills an empty run. A NULL `run_id` is the latest. */
int perun_load_run(struct run *run, const char *path, const char *run_id, struct error *err);
bool perun_is_source(const struct node *node);

typedef void perun_visitor(void *context, const struct node *node, double seconds, enum metric_id metric,
                           const char *entity, double value);
/* Reads the file again, and gives every sample of the run's nodes, a series at a time. */
int perun_replay(const struct run *run, perun_visitor *visit, void *context, struct error *err);
