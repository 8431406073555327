/* Which charts there are, and what each shows. */
#pragma once

#include "model/metric.h"
#include "model/object.h"

#define MAX_PANEL_SOURCES 4

/* A GPU's metric gives a line for each GPU. Any other gives a line for each node, summed over its entities. */
struct panel_source {
    enum metric_id metric;
    const char *label; /* NULL ends the list. It is empty where the GPU's number is label enough. */
    double scale;
};

struct panel {
    const char *title;
    enum unit unit;
    struct panel_source sources[MAX_PANEL_SOURCES];
    const char *limit_label; /* It is NULL if the panel has no limit. */
    size_t limit_offset;     /* The limit lies in a summary_gpu for a GPU's metric, and otherwise in a summary_node. */
    bool is_hidden_at_zero;
    const char *entity;    /* If it is set, no other entity is shown. */
    bool needs_shared_gpu; /* On a GPU that the job has to itself, it would repeat another panel. */
};

enum panel_id {
    PANEL_GPU_USE,
    PANEL_JOB_GPU_USE,
    PANEL_GPU_VIDEO,
    PANEL_GPU_FULLNESS,
    PANEL_GPU_MEMORY,
    PANEL_GPU_POWER,
    PANEL_GPU_MODULE_POWER,
    PANEL_GPU_TEMPERATURE,
    PANEL_GPU_LINKS,
    PANEL_JOB_CPU,
    PANEL_JOB_MEMORY,
    PANEL_JOB_STORAGE,
    PANEL_MACHINE_CPU,
    PANEL_MACHINE_CPU_USE,
    PANEL_MACHINE_MEMORY,
    PANEL_MACHINE_POWER,
    PANEL_DISKS,
    PANEL_NETWORK,
    PANEL_INFINIBAND,
    PANEL_FILE_SERVERS,
    PANEL_STALLS,
};

/* It ends with a panel that has no title. */
extern const struct panel panel_table[];
