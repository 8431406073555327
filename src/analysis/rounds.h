/* Joins the summaries of a run's rounds. */
#pragma once

#include "model/summary.h"

/* Gives the summary of all the rounds, which are in order. It takes what does not join, such as the findings, from
 * `shown`, which is one of them. The caller deletes it. */
struct summary *rounds_join(struct summary *const *rounds, size_t count, const struct summary *shown);
/* Works out the statistics from the summary's list of rounds. */
void rounds_set_statistics(struct summary *summary);

/* OLD */
bool old_round_succeeded(const json_t *summary, size_t index);
