/* What the summary repeats from the record of a run. */
#pragma once

#include "analysis/factors.h"

/* Sets only what tells runs apart in a table, and the factors. */
void run_facts_identify(struct summary_run *about, const struct node *first, const struct factors *factors);
/* Sets all of them, and masks any secrets. */
void run_facts_set(struct summary_run *about, const struct run *run, const struct factors *factors);
