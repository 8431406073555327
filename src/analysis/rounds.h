/* Joins the summaries of a run's rounds. */
#pragma once

#include <jansson.h>

/* `summary` is that of one of the `rounds`, an array of summaries in order. Its figures become those of all together,
 * and it gains "rounds" and "round_statistics". */
void rounds_join(json_t *summary, const json_t *rounds);
