/* A node's energy meters, and which of them holds which. A joule is never counted twice. */
#pragma once

#include "model/figure.h"
#include "model/run.h"

/* Gives the total of one kind of meter. */
struct figure meters_joules(const struct node *node, enum metric_id metric);

/* Gives the time that this total stands for, or 0 without it. */
double meters_seconds(const struct node *node, enum metric_id metric);

/* Such a meter covers the processors, memory and GPUs together: the node's, or else those of its modules. */
struct whole_meter {
    enum metric_id metric;
    struct figure joules;
    /* It shows this much beyond the parts that have meters of their own. */
    double rest_joules;
    /* The rest holds a GPU that the job cannot read, and whose energy is some other job's. */
    bool rest_holds_gpus;
    /* Where the energy is summed from a log's power readings, they cover this time. Otherwise it is 0. */
    double logged_seconds;
};

/* Returns false if there is none, or if it shows less than its parts and so cannot be covering them. */
bool meters_find_whole(const struct node *node, struct whole_meter *whole);
/* Gives the total of a node's or module's meter, which is suspect if it shows clearly less than its parts. */
struct figure meters_checked_whole(const struct node *node, enum metric_id metric);
/* Gives the power of all that is metered, as a combined series, or NULL. */
struct series *meters_power(const struct node *node);
/* Gives the mean power of the whole meter's rest. Where nothing was read, it is 0. */
double meters_rest_watts(const struct node *node, const struct whole_meter *whole, double from, double to);
/* Names the sensors that gave energy readings. The caller frees the list. */
struct name_list meters_sensors(const struct node *node);
