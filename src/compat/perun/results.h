/* The end of a run of monitor: perun's files, in place of jobmeter's summary. */
#pragma once

#include "command/recording.h"
#include "compat/perun/config.h"

struct perun_results {
    const json_t *plan;
    const struct perun_config *config;
};

struct ending perun_ending(struct perun_results *results);
