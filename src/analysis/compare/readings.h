/* One figure in each round of a run, with the CPU time that the job had and lost meanwhile. */
#pragma once

#include "analysis/compare/figures.h"
#include "analysis/student.h"

/* The times are those of the figure's region, or else of the whole round. */
struct round_reading {
    double value;
    double seconds, cpu_seconds, cores;
    double working_cpu_seconds; /* This leaves out spinning, which grows while another thread waits for a CPU. */
    double lost_cpu_seconds;
    double loss_factor; /* The true loss is taken to be at most so many times that. */
};

struct round_readings {
    ARRAY(struct round_reading)
    each; /* It has only the mean round where the summary does not list the figure by round. */
    double rounds;
};

/* What the job's time would have been without other work on the machine is known only within bounds. */
enum allowance {
    ALLOW_NOTHING,  /* The value is as it was measured. */
    ALLOW_EVENLY,   /* The waits are shared among the threads that were ready. */
    ALLOW_FULLY,    /* Every wait held the job up, as far as its CPU time and cores leave room for that. */
    ALLOW_CPU_ONLY, /* The CPU time stands in for the time, so only its change means anything. */
    ALLOWANCES,
};

/* `mark` is as for compared_value_read(), and `mean` is the value that it gave. Free `each.items`. */
struct round_readings round_readings_of(const struct compared_figure *figure, const struct summary *summary,
                                        const char *mark, double mean);
struct sample_mean round_readings_mean(const struct round_readings *readings, enum contention_effect effect,
                                       enum allowance allowance);
double round_reading_allowed(const struct round_reading *reading, enum contention_effect effect,
                             enum allowance allowance);
/* Gives the most of the time that contention can have cost, or 0 if that hardly moves such a figure. */
double round_readings_lost_percent(const struct round_readings *readings, enum contention_effect effect);
/* Returns whether at most one thread was ready at a time, on the whole, and its waits are well known. */
bool round_readings_are_serial(const struct round_readings *readings);
