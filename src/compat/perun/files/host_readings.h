/* One node of ours, read anew with every sample that perun's tree has a place for. */
#pragma once

#include "compat/perun/files/perun.h"
#include "compat/perun/files/tree.h"

struct timed_readings {
    enum metric_id metric;
    char *entity;
    struct perun_numbers times, values; /* The times rise, from 0 at the least. */
};

struct host_readings {
    struct summary *summary; /* It covers this node alone. */
    struct records records;
    struct name_list gpus; /* It has their entities, in the order of the summary. */
    double seconds;
    ARRAY(struct timed_readings) tracks;
};

/* Free them after a failure too. */
int host_readings_load(struct host_readings *readings, const struct node *node, struct error *err);
const struct timed_readings *host_track(const struct host_readings *readings, enum metric_id metric,
                                        const char *entity);
void host_readings_free(struct host_readings *readings);

/* Gives the host its groups and sensors, and their figures. */
void perun_add_sensors(struct perun_node *host, const struct host_readings *readings,
                       const struct perun_request *request);

/* It holds what is known of a round's regions beyond their spans, by their position. Start it zeroed, and free its
 * items. */
struct region_counts {
    struct region_count *items;
    size_t count, capacity;
};

void perun_add_spans(struct perun_node *round, struct region_counts *counts, const struct host_readings *readings);
/* Call it once all hosts are in. */
void perun_count_calls(struct perun_node *round, const struct region_counts *counts);
