/* Gives each of CodeCarbon's runs once, however many files and saved summaries have it. */
#pragma once

#include "cli/input/many_inputs.h"

/* Gives the summary at once, unless it is of one of CodeCarbon's runs. That waits for many_results_take. */
void many_results_take_summary(const struct many_inputs *inputs, json_t *summary);
/* Gives the runs that have waited, or the one that --run-id chooses. */
int many_results_take(const struct many_inputs *inputs, struct error *err);
