/* Reads a fleet's workers from their agents, or from a Prometheus that scrapes those. */
#pragma once

#include "fleet/options.h"
#include "fleet/worker.h"

/* Fills `workers`, which starts empty. A worker that does not answer is one of them, and no failure.
 * `warning`, which starts empty too, gets a message if workers or figures may be missing. */
int fleet_read(const struct fleet_source *source, struct workers *workers, struct error *warning, struct error *err);
