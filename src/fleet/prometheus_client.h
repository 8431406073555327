/* Reads a fleet back from a Prometheus that scrapes its agents. fleet/source.h describes `source`. */
#pragma once

#include "base/error.h"
#include "fleet/history.h"

json_t *prometheus_workers(const json_t *source, struct error *warning, struct error *err);
/* Fills `history` up to the present. It also fails where it got only a part, which it keeps. */
int prometheus_history(const json_t *source, struct history *history, struct error *err);
