/* Energy: what the meters showed, and the job's share of it. docs/energy.md gives the method. */
#pragma once

#include "analysis/factors.h"
#include "analysis/job_figures.h"
#include "analysis/meters.h"

struct energy_parts {
    struct figure cpu, dram, gpu;
    struct figure total;
    double seconds; /* The time in which any of it was measured, which the mean power is of. */
};

struct energy {
    struct energy_parts metered, job;
    double node_seconds, gpu_seconds;
    bool is_modelled; /* Some of the job's energy comes from the model. */
};

void energy_of_node(const struct node *node, const struct job_figures *job, const struct factors *factors,
                    struct energy *energy);
/* Meters that were read at different times cover more together than the longest does. `watts` is their combined
 * series, or NULL. */
void energy_widen_span(struct energy *energy, const struct series *watts, double wall_seconds);
void energy_start_sum(struct energy *sum);
void energy_add(struct energy *sum, const struct energy *more);
/* Puts the job's figures alone, without the metered ones. */
void energy_put_job(struct section section, const struct energy *energy, const struct factors *factors,
                    double wall_seconds);
void energy_put(struct section section, const struct energy *energy, const struct factors *factors,
                double wall_seconds);
