/* The recent past of each worker, in a fixed number of steps. Times are Unix times, as Prometheus's are. */
#pragma once

#include "base/text_index.h"
#include "fleet/worker.h"

#define HISTORY_POINTS 60

enum history_line {
    HISTORY_CPU,
    HISTORY_GPU,
    HISTORY_VRAM,
    HISTORY_LINES
};

struct fleet_history {
    double step;
    double now;               /* The lines end at this time. */
    struct text_index places; /* It finds a worker's lines by its address. */
    ARRAY(struct worker_lines) workers;
};

/* Returns the field of a worker's row that the line follows. */
const struct field *history_line_field(enum history_line line);

void fleet_history_add(struct fleet_history *history, const char *address, enum history_line line, double time,
                       double percent);
/* Adds the figures of `workers`, and forgets the workers that are gone. */
void fleet_history_update(struct fleet_history *history, const struct workers *workers, double now);
/* Gives the points of a line, the oldest first. NAN is a gap. */
void fleet_history_get(const struct fleet_history *history, const char *address, enum history_line line,
                       double percents[HISTORY_POINTS]);
void fleet_history_free(struct fleet_history *history);
