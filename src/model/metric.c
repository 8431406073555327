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

const char *metric_scope_name(enum metric_scope scope)
{
    static const char *const names[] = {
        [SCOPE_NODE] = "node",           [SCOPE_RANK] = "rank", [SCOPE_PROGRAM] = "program",
        [SCOPE_CORE] = "core",           [SCOPE_DISK] = "disk", [SCOPE_FILESYSTEM] = "filesystem",
        [SCOPE_INTERFACE] = "interface", [SCOPE_ZONE] = "zone", [SCOPE_GPU] = "gpu",
    };
    return names[scope];
}
