/* What a run's own settings choose for its text and bench files. */
#pragma once

#include "compat/perun/files/tree.h"

enum perun_statistic {
    PERUN_MEAN,
    PERUN_MINIMUM,
    PERUN_MAXIMUM,
    PERUN_STATISTIC_COUNT,
};

struct perun_choices {
    json_t *metrics, *region_metrics; /* Their keys are the types, in order. */
    bool wants[PERUN_STATISTIC_COUNT];
    bool by_device;
    bool has_device_extremes;
};

struct perun_choices perun_choices_of(const struct perun_node *run);
void perun_choices_free(struct perun_choices *choices);

/* The mean and extremes over a group's samples of one metric. False if it is none that samples give. */
bool perun_group_statistic(const struct perun_node *group, const char *type, struct perun_metric *statistic);
double perun_pick(const struct perun_metric *statistic, enum perun_statistic which);

struct perun_prefix {
    const char *symbol;
    double factor;
};

/* The largest prefix that an amount of joules, watts or bytes exceeds. Other units get none. */
struct perun_prefix perun_prefix_for(double value, const char *unit);
/* Its symbol is NULL if there is no such prefix. */
struct perun_prefix perun_prefix_named(const char *symbol);
