/* Brings an answer from every rank to the first, through files in the working folder, since jobmeter calls no MPI. */
#pragma once

#include "base/json.h"
#include "base/settings.h"

#include <jansson.h>

/* Takes over `answer`. The first rank gets an array by rank, with null for one that gave no answer in time.
 * The others get NULL. `topic` keeps apart the commands of one launch. */
json_t *perun_gather(json_t *answer, const struct settings *settings, const char *topic, double timeout_seconds);
