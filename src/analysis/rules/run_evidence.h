/* What a RUN_RULE sees, which compares a run's ranks and nodes with each other. */
#pragma once

#include "analysis/balance.h"
#include "analysis/hang/run_stall.h"
#include "analysis/rules/finding.h"
#include "base/units.h"

/* An imbalance that costs less of the run than this is not reported. */
#define MIN_LOST_SHARE 0.05

struct run_evidence {
    const struct rule *rule; /* This is the rule that is running. */
    const struct run *run;
    const struct summary *summary; /* It has its figures, but no findings yet. */
    const struct balance *balance;
    struct run_stall *stall;
    const struct node_load *nodes;
    size_t node_count;
    double wall_seconds;
    bool under_slurm;
    bool *is_explained; /* It says for each node whether an earlier rule has named it. */
    struct findings *findings;
};

/* Adds a finding as finding_add does. It takes over `hosts`, which its summary must name itself. */
struct finding *run_finding_add(struct run_evidence *seen, struct name_list hosts, const char *summary_format, ...)
    PRINTF_LIKE(3);

/* The CPU time of ranks that mostly sleep shows nothing. */
bool workloads_can_show_imbalance(const struct workloads *work);
/* Gives the share of the run that would go if the busiest had only `even_load`. */
double workloads_lost_share(const struct workloads *work, double even_load);
struct quantity workloads_format(const struct workloads *work, double value);
/* Stores the value in whichever of three fields of a finding's evidence has the workloads' unit. */
void workloads_store(const struct workloads *work, double value, double *seconds, double *watts, double *percent);
