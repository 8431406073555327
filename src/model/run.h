/* A run as read from its files. Every source of data is read into this, and every report is made from it. */
#pragma once

#include "base/error.h"
#include "base/memory.h"
#include "model/job.h"
#include "model/profile.h"
#include "model/records.h"
#include "model/regions.h"
#include "model/stated_totals.h"

/* This applies to a node whose processes cannot be seen from here. It allows for a network file system's caches, and
 * for clocks that differ a little. */
#define SILENCE_BEFORE_INTERRUPTED_SECONDS 90.0

struct node;
struct run;
struct summary;

/* A foreign file's samples are not kept, so these read the file again and give each one to the visitor. */
typedef void sample_visitor(void *context, double seconds, enum metric_id metric, const char *entity, double value);
typedef int node_replayer(const struct node *node, sample_visitor *visit, void *context, struct error *err);
typedef void run_sample_visitor(void *context, const struct node *node, double seconds, enum metric_id metric,
                                const char *entity, double value);
typedef int run_replayer(const struct run *run, run_sample_visitor *visit, void *context, struct error *err);

struct node {
    char *host;
    char *path;            /* It came from this file. */
    const char *source;    /* This static text names the kind of foreign file. It is NULL for a recording. */
    node_replayer *replay; /* It is set where the node has a foreign file of samples to itself. */
    struct records records;
    ARRAY(struct series *) series;
    unsigned first_series[METRIC_COUNT]; /* Each metric's first series has this place, from 1, or 0 if there is none. */
    unsigned last_series[METRIC_COUNT];
    struct text_index *series_places; /* Each metric has one, by entity. It is NULL without series. */
    ARRAY(struct series *) outlines;  /* These are all that is left of the series in a run of many nodes. */
    struct regions regions;
    struct profile profile;       /* It has no totals if there is none. */
    struct pause_counter *pauses; /* It is NULL if no GPU's use was read. */
    struct stated_totals *totals; /* It is set only where the file has totals in place of samples. */
    enum job_kind kind;
    int round; /* Rounds count from 1. It is below 0 for a warm-up, and 0 in a run without rounds. */
    enum run_state state;
    double origin;       /* The job started at this time on the recording's clock. Series count from here. */
    double started_unix; /* It is NAN if unknown. */
    double seconds;      /* This is the time until the job ended, or else until the last sample. */
    double interval;     /* This is the longest planned time between samples. */
    size_t samples;
    bool is_silent;        /* It counts as running only because it has not been silent for long enough. */
    bool lost_samples;     /* Damage or a failed write has cost some. */
    bool has_every_sample; /* Its recorder saw the job end, and all that it wrote or held is here. */
};

/* An overview is one metric over all the nodes of a round, which no longer have their series. */
struct overview {
    int round;
    enum metric_id metric;
    struct series *mean; /* See COMBINE_MEAN. */
    size_t subjects;     /* It covers so many nodes or GPUs. */
    bool has_suspect_readings;
};

/* A run of many nodes is condensed as it is read: see report/condense.h. Its nodes then have no series. To get one
 * node's back, load its `path` into a run of its own. */
struct run {
    char *folder;             /* It is NULL if the run has none. */
    ARRAY(struct node) nodes; /* These are of the one round that the charts and findings show. */
    ARRAY(struct node) other_rounds;
    struct name_list warnings;
    struct summary *summary; /* Only a condensed run has it, since that cannot make it again. */
    ARRAY(struct overview) overviews;
    run_replayer *replay; /* It is set where one foreign file holds the samples of all nodes. */
};

void run_init(struct run *run);
void run_free(struct run *run);
/* Moves the earlier nodes. */
struct node *run_add_node(struct run *run, const char *host, const char *path);
void run_warn(struct run *run, const char *format, ...) PRINTF_LIKE(2);
/* Returns the first round after this one, or 0. Start with 0, which leaves out the warm-ups. */
int run_next_round(const struct run *run, int round);
/* Returns a run that borrows one round's nodes. Free only `nodes.items`. */
struct run run_view_of_round(const struct run *run, int round);

struct series *node_add_series(struct node *node, enum metric_id metric, const char *entity);
/* Frees its series, regions, profile and pauses. */
void node_drop_series(struct node *node);
/* Returns `metric`, or for a node with several ranks the metric that counts their shared memory once. */
enum metric_id node_metric_for(const struct node *node, enum metric_id metric);
/* Returns NULL if the series has no readings. A NULL entity matches any. */
const struct series *node_series(const struct node *node, enum metric_id metric, const char *entity);
/* Walks the series of a metric: start `cursor` at 0, and stop at NULL. */
const struct series *node_next_series(const struct node *node, enum metric_id metric, size_t *cursor);
/* Returns a counter's total over all its entities, or NAN. */
double node_total(const struct node *node, enum metric_id metric);
/* Returns the means, minima and maxima, summed over the metric's entities, with shared memory counted once. */
struct stats node_sum_between(const struct node *node, enum metric_id metric, double from, double to);
