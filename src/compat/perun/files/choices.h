/* What a run's own settings choose for its text and bench files. */
#pragma once

#include "base/lists.h"
#include "compat/perun/files/tree.h"

enum perun_statistic {
    PERUN_MEAN,
    PERUN_MINIMUM,
    PERUN_MAXIMUM,
    PERUN_STATISTIC_COUNT,
};

struct perun_choices {
    struct name_list metrics, region_metrics; /* They hold perun's types of metric, in the chosen order. */
    bool wants[PERUN_STATISTIC_COUNT];
    bool by_device;
    bool has_device_extremes;
};

struct perun_choices perun_choices_of(const struct perun_node *run);
void perun_choices_free(struct perun_choices *choices);

/* Finds the mean and extremes over a group's samples of one metric. Returns false if no samples give that metric. */
bool perun_group_statistic(const struct perun_node *group, const char *type, struct perun_metric *statistic);
double perun_pick(const struct perun_metric *statistic, enum perun_statistic which);

struct perun_prefix {
    const char *symbol;
    double factor;
};

/* Returns the largest prefix that an amount of joules, watts or bytes exceeds. Other units get none. */
struct perun_prefix perun_prefix_for(double value, const char *unit);
/* Its symbol is NULL if there is no such prefix. */
struct perun_prefix perun_prefix_named(const char *symbol);
