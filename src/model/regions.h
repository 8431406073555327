/* What happened while each region was open. It is added up as the samples stream by, since buckets are too coarse: in a
 * long run one bucket holds many turns of several regions. */
#pragma once

#include "model/series.h"
#include "model/shares.h"

/* A portion is a region's part of one series. */
struct portion {
    double amount;      /* This is a counter's rise, or a gauge's level times the seconds. */
    double own_amount;  /* This is a meter's amount, with each sample weighted by the job's share. */
    double seconds;     /* The readings cover this much time. */
    double peak;        /* This is a gauge's peak at the samples that found the region open. */
    double nearby_peak; /* This is its peak at the samples that followed any of the region's time. */
};

struct region {
    const struct series *seconds, *open;
    size_t rank; /* Its rank's CPU time has this place in `ranks`, from 1. It is 0 while there is none. */
    double cpu_seconds, wait_seconds;
    double settled_seconds;
    double first_time, last_time;   /* All of its seconds lie between these two samples. */
    double smeared_seconds;         /* This much of its samples' time may have been another part of the job. */
    double weighted_interval;       /* This is the time between samples, summed over its seconds. */
    ARRAY(struct portion) portions; /* They have the places of the watched series. */
};

struct watched_series {
    const struct series *series;
    double settled_value;
    double own_rise, own_total;               /* These are the job's share in the latest sample, and in all. */
    const struct series *claims[CLAIM_COUNT]; /* Only a GPU's meter has these. */
    const struct series *wait;                /* Only a rank has this, which is its threads' wait for a CPU. */
    double settled_wait;
};

struct regions {
    ARRAY(struct region) all;
    ARRAY(struct watched_series) watched; /* The node's ranks have these in common. */
    ARRAY(struct watched_series) ranks;   /* These are the CPU times of the ranks. */
    ARRAY(const struct series *) gpu_claims;
    double settled_time;
};

/* Call this for each new series. */
void regions_watch(struct regions *regions, const struct series *series);
/* Shares out what the series gained up to the sample at `time`. Call this once its late readings are in too. */
void regions_settle(struct regions *regions, double time);
/* Returns NULL if the region had no part of the series. */
const struct portion *region_portion(const struct regions *regions, const struct region *region,
                                     const struct series *series);
void regions_free(struct regions *regions);
