/* Joins the summaries of a run's rounds. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

/* `summary` is that of one of the `rounds`, an array of summaries in order. Its figures become those of all together,
 * and it gains "rounds" and "round_statistics". */
void rounds_join(json_t *summary, const json_t *rounds);
/* Whether an entry of "rounds" counts in a mean: it neither failed nor was interrupted. */
bool old_round_succeeded(const json_t *summary, size_t index);
/* Works out "round_statistics" from "rounds". */
void rounds_put_statistics(json_t *summary);
