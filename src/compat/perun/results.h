/* The end of a run of monitor: perun's files, in place of jobmeter's summary. */
#pragma once

#include "command/recording.h"
#include "compat/perun/plan.h"

struct perun_results {
    const struct perun_plan *plan;
    const struct perun_config *config;
};

struct report_hooks perun_report_hooks(struct perun_results *results);
