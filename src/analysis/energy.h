/* Energy: what the meters showed, and the job's share of it. docs/energy.md gives the method. */
#pragma once

#include "analysis/factors.h"
#include "analysis/job_figures.h"
#include "analysis/meters.h"

struct energy_parts {
    struct figure cpu, dram, gpu;
    struct figure total;
    double watts; /* The sum of the means of its meters, each over the time in which it was read. */
};

struct energy {
    struct energy_parts metered, job;
    double node_seconds, gpu_seconds;
    bool is_modelled; /* Some of the job's energy comes from the model. */
};

void energy_of_node(const struct node *node, const struct job_figures *job, const struct factors *factors,
                    struct energy *energy);
/* Completes the mean powers, once the totals are final. */
void energy_finish_node(struct energy *energy, double seconds);
void energy_start_sum(struct energy *sum);
void energy_add(struct energy *sum, const struct energy *more);
/* Only the job's figures. */
void energy_put_job(struct section section, const struct energy *energy, const struct factors *factors,
                    double wall_seconds);
void energy_put(struct section section, const struct energy *energy, const struct factors *factors,
                double wall_seconds);
