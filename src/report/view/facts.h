/* Questions about a summary that several parts of the view ask. */
#pragma once

#include "model/summary.h"

/* Gives a node with every field unknown if the summary has none. */
const struct summary_node *summary_first_node(const struct summary *summary);
/* A log of a single moment has no means, so its peaks stand for its readings. */
bool summary_is_of_one_moment(const struct summary *summary);
/* Says whether another GPU of the same host has this one's index. */
bool gpu_shares_its_index(const struct summary *summary, const struct summary_gpu *gpu);
bool job_used_none_of_the_gpus(const struct summary *summary);
bool energy_is_of_gpus_alone(const struct energy_figures *energy);
/* Gives the mean power of all GPUs together. Their own means do not add up to it where they cover different times. */
struct figure mean_power_of_gpus(const struct summary *summary);
/* Gives the words that must follow a mean power that is not of the whole run, or not the GPUs' own. `energy` is the
 * summary's `job` or `metered`. */
const char *mean_power_qualifier(const struct summary *summary, const struct energy_figures *energy);
