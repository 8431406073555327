/* The metric table, which is written out in metrics.def. */
#pragma once

#include <stdbool.h>

/* A GPU at this use or less does next to no work. */
#define GPU_IDLE_PERCENT 5.0
/* The energy counter of a GPU or a node steps about every 0.1 s, so it cannot measure a shorter time than this. */
#define SHORTEST_METERED_SECONDS 1.0

enum metric_kind {
    METRIC_GAUGE,   /* It is a level. */
    METRIC_COUNTER, /* It is a total since the first reading, which never falls. */
};

/* The scope says what the entity of a series names. */
enum metric_scope {
    SCOPE_NODE,       /* The entity is empty. */
    SCOPE_RANK,       /* It is a rank's number. */
    SCOPE_PROGRAM,    /* It is RANK/NAME. */
    SCOPE_MARK,       /* It is RANK/NAME. */
    SCOPE_RANK_GPU,   /* It is RANK/GPU. */
    SCOPE_CORE,       /* It is a CPU's number. */
    SCOPE_DISK,       /* It is a block device. */
    SCOPE_FILESYSTEM, /* It is a folder on the file system. */
    SCOPE_INTERFACE,  /* It is a network interface. */
    SCOPE_ZONE,       /* It is an energy meter. */
    SCOPE_GPU,        /* It is a GPU's or MIG slice's UUID, or a GPU's PCI address. */
};

enum metric_id {
#define METRIC(id, ...) METRIC_##id,
#include "model/metrics.def"
#undef METRIC
    METRIC_COUNT,
};

struct metric {
    const char *name;
    const char *unit;
    enum metric_kind kind;
    enum metric_scope scope;
    double step;
    double pace;
    const char *help;
};

extern const struct metric metric_table[METRIC_COUNT];

/* Returns -1 for a name that this version does not know. */
int metric_find(const char *name);
/* Returns false for what no hardware can give, such as a GPU at 90,000 °C. Drivers return such values now and then. */
static inline bool metric_is_possible(enum metric_id metric, double value)
{
    switch (metric) {
    case METRIC_GPU_TEMPERATURE:
        return value >= -60 && value <= 150;
    case METRIC_GPU_POWER:
    case METRIC_GPU_POWER_LIMIT:
    case METRIC_GPU_MODULE_POWER:
        return value >= 0 && value <= 20e3;
    case METRIC_GPU_CLOCK:
    case METRIC_GPU_MEMORY_CLOCK:
        return value >= 0 && value <= 50e9;
    default:
        return true;
    }
}
/* Returns the NAME in an entity "RANK/NAME". */
const char *entity_name(const char *entity);
