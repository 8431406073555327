/* The figures of a tree's upper levels, by perun's rules. */
#pragma once

#include "analysis/spread.h"
#include "compat/perun/files/tree.h"

struct perun_factors {
    double power_overhead, pue, emissions_factor, price_factor; /* A factor that is not set is NAN. */
};

struct perun_factors perun_factors_of(const struct perun_node *run);
/* Gives a group, host or round each metric of its children that it lacks. */
void perun_join_children(struct perun_node *node);
/* Call it once on a host, and once on a round, after joining. A negative overhead takes it back. */
void perun_add_overhead(struct perun_node *host, double watts);
void perun_put_footprint(struct perun_node *round, double facility_joules, struct perun_factors factors);
/* Gives a run, or the application, the statistics of the rounds beneath it. */
void perun_put_statistics(struct perun_node *node);
struct perun_metric perun_statistic(const char *type, struct perun_scale scale, const struct value_spread *values);

/* Gives a round's regions their power, use of CPU and memory, and traffic, from its hosts' samples. */
void perun_measure_regions(struct perun_node *round);
/* Returns false for a round that was cut short. */
bool perun_round_enters_means(const struct perun_node *run, const struct perun_node *round);
