/* Reads a fleet back from a Prometheus that scrapes its agents. */
#pragma once

#include "fleet/history.h"
#include "fleet/options.h"

/* fleet_read describes the arguments. */
int prometheus_workers(const struct fleet_source *source, struct workers *workers, struct error *warning,
                       struct error *err);
/* Fills `history` up to the present. It also fails where it got only a part, which it keeps. */
int prometheus_history(const struct fleet_source *source, struct fleet_history *history, struct error *err);
