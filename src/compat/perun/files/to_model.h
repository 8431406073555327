/* One run of perun's as a run of ours: a node for each host of each round. */
#pragma once

#include "compat/perun/files/tree.h"
#include "model/run.h"

/* Fills an empty run. A NULL `run_id` is the latest. */
int perun_load_run(struct run *run, const char *path, const char *run_id, struct error *err);
bool perun_is_source(const struct node *node);
