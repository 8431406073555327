/* Which charts there are, and what each shows. */
#pragma once

#include "model/metric.h"

#include <stdbool.h>

#define MAX_PANEL_SOURCES 4

/* A GPU's metric gives a line for each GPU. Any other gives a line for each node, summed over its entities. */
struct panel_source {
    enum metric_id metric;
    const char *label; /* NULL ends the list. */
    double scale;
};

struct panel {
    const char *title;
    /* A key as the summary has them, which names the unit. */
    const char *unit;
    struct panel_source sources[MAX_PANEL_SOURCES];
    /* A field of the summary's entry for the line's GPU or node, or NULL. */
    const char *limit;
    const char *limit_label;
    bool is_dull_at_zero;
    const char *entity; /* The only one to show, or NULL. */
    bool may_repeat_gpu_use;
};

/* Ends with a panel that has no title. */
extern const struct panel panel_table[];
/* The title must be in the table. */
const struct panel *panel_titled(const char *title);
