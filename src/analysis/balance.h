/* Load balance: the mean over the maximum of the work of ranks, GPUs and nodes. docs/clusters.md gives the method. */
#pragma once

#include "analysis/loads.h"

#define BALANCED 0.8
/* A GPU that does no work draws about this share of its power limit. */
#define IDLE_POWER_SHARE 0.15

/* This tells, on one basis, how much each of some ranks, GPUs or nodes worked. */
struct workloads {
    double *of; /* One that was not watched long enough has NAN. It is NULL if the basis tells nothing. */
    size_t count, known;
    enum load_basis basis;
    enum unit unit;
    double mean, most, least;
    size_t busiest, idlest;
    double busy_share; /* The busiest worked for this share of the run. */
    double idle_level; /* One that does no work at all shows this much. */
};

struct balance {
    const struct loads *loads;
    double wall_seconds;
    struct workloads ranks, gpus, nodes;
    /* Where all ranks were always busy and only CPU time tells, this has the quality that their balance can have. */
    struct figure spinning_doubt;
};

void balance_make(struct balance *balance, const struct loads *loads, double wall_seconds);
void balance_free(struct balance *balance);
/* Fills the summary's load_balance. `whole` has the quality of a figure that covers the whole run. */
void balance_put(struct summary *summary, const struct balance *balance, struct figure whole);

/* Gives "CPU time" for BASIS_CPU_TIME. */
const char *load_basis_label(enum load_basis basis);
/* Gives the mean over the maximum, or NAN. */
double workloads_balance(const struct workloads *workloads);
/* Fills in what follows from `of`. */
void workloads_measure(struct workloads *workloads);
/* Gives the factor that turns an amount over an extent into one over the run, or NAN if the extent is too short. */
double extent_scale(struct extent extent, double wall_seconds);
/* Gives the work of all the nodes' timed ranks, in their order, or none unless some waited for others. Unless
 * `as_it_was` is set, all count as having got the same share of a busy machine. */
struct workloads workloads_by_profile(const struct loads *loads, double wall_seconds, bool as_it_was);
/* Gives the ranks' work as their regions show it. region_work.c has it. */
struct workloads workloads_by_regions(const struct loads *loads, double wall_seconds);
