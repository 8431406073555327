#include "model/metric.h"

#include <string.h>

const struct metric metric_table[METRIC_COUNT] = {
#define METRIC(id, name, unit, kind, scope, step, pace, help) \
    {name, unit, METRIC_##kind, SCOPE_##scope, step, pace, help},
#include "model/metrics.def"
#undef METRIC
};

int metric_find(const char *name)
{
    for (int id = 0; id < METRIC_COUNT; id++)
        if (strcmp(metric_table[id].name, name) == 0)
            return id;
    return -1;
}

const char *entity_name(const char *entity)
{
    const char *slash = strchr(entity, '/');
    return slash ? slash + 1 : entity;
}
