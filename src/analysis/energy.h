/* Energy: what the meters showed, and the job's share of it. docs/energy.md gives the method. */
#pragma once

#include "analysis/factors.h"
#include "analysis/meters.h"

/* These times, in seconds, turn energy into power and money. */
struct energy_times {
    double metered, job; /* Some of that energy was measured for this long, and its mean power is over this time. */
    double nodes, gpus;  /* These are summed over all nodes and GPUs. */
};

/* Sets the energies in joules, and no derived figure. */
void energy_of_node(struct summary_energy *energy, struct energy_times *times, const struct node *node,
                    const struct summary_job *job, const struct factors *factors);
void energy_times_join(struct energy_times *times, const struct energy_times *more);
/* Meters that were read at different times cover more together than the longest does. `watts` is their combined
 * series, or NULL. */
void energy_times_widen(struct energy_times *times, const struct series *watts, double wall_seconds);
/* Works out the power, facility energy, CO2 and cost of a node or a run. */
void energy_derive(struct summary_energy *energy, const struct energy_times *times, const struct factors *factors,
                   double wall_seconds);
