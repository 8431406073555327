/* Tells a change from the noise of the rounds, and from contention. docs/checks.md states the method. */
#pragma once

#include "analysis/compare/readings.h"

/* This is what the rounds of A and B say of one figure. */
struct change_evidence {
    struct sample_mean means[ALLOWANCES][2];
    enum contention_effect effect;
    double lost_percent[2];
    bool has_spread;
    bool is_contended; /* It is false without a spread. */
    bool is_serial;
    bool is_energy_of_cpus; /* It is a total to which no GPU adds, so it rises with the CPU time. */
};

/* All are in percent of A's size, and infinite from 0. The bounds are NAN without a spread. */
struct change_bounds {
    double low, change, high;
};

/* `row` has its values, and `mark` is as for compared_value_read(). */
struct change_evidence change_evidence_of(const struct compared_row *row, const struct compared_figure *figure,
                                          const struct summary *const runs[2], const char *mark);
struct change_bounds change_with_allowance(const struct change_evidence *evidence, enum allowance allowance);
/* Gives the change that is the job's own doing. */
struct change_bounds change_of_job(const struct change_evidence *evidence);

/* Sets the bounds of the change, and what follows from them, in a row that is otherwise complete. */
void noise_judge_row(struct compared_row *row, const struct compared_figure *figure,
                     const struct summary *const runs[2], const char *mark);
