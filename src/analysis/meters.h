/* A node's energy meters, and which of them holds which. A joule is never counted twice. */
#pragma once

#include "model/figure.h"
#include "model/run.h"

/* The total of one kind of meter. */
struct figure energy_of_meters(const struct node *node, enum metric_id metric);

/* The time that this total stands for, or 0 without it. */
double meters_seconds(const struct node *node, enum metric_id metric);

/* A meter that covers the processors, memory and GPUs together: the node's, or else those of its modules. */
struct whole_meter {
    enum metric_id metric;
    struct figure joules;
    /* What it shows beyond the parts that have meters of their own. */
    double rest_joules;
    /* The rest holds a GPU that the job cannot read, and whose energy is some other job's. */
    bool rest_holds_gpus;
    /* Where the energy is summed from a log's power readings, the time that they cover. Otherwise 0. */
    double logged_seconds;
};

/* False if there is none, or if it shows less than its parts and so cannot be covering them. */
bool meters_find_whole(const struct node *node, struct whole_meter *whole);
/* Like energy_of_meters, for a node's or module's meter: suspect if it shows clearly less than its parts. */
struct figure meters_checked_whole(const struct node *node, enum metric_id metric);
/* The power of all that is metered, as a combined series, or NULL. */
struct series *meters_power(const struct node *node);
/* The mean power of the whole meter's rest. Where nothing was read, it is 0. */
double meters_rest_watts(const struct node *node, const struct whole_meter *whole, double from, double to);
/* The sensors that gave energy readings, by name. */
json_t *meters_sensors(const struct node *node);
/* Why the node may have GPUs of which nothing is known, or NULL. */
const char *meters_excluded_gpus(const struct node *node);
