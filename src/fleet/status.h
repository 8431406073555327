/* A machine's status, as docs/fleets.md describes it. */
#pragma once

#include "base/buffer.h"
#include "fleet/latest_values.h"

struct latest_values_gpu {
    const char *entity; /* Of its series. */
    const char *uuid;   /* Or else its PCI address. */
    const json_t *record;
    const char *state; /* "ok", "asleep", "stale", "lost" or "hidden". */
    bool is_read;      /* In the first two states. */
    double age;        /* Of its newest level, or NAN. */
};

struct latest_values_gpus {
    struct latest_values_gpu *items;
    size_t count, capacity;
};

/* For json_sort: by vendor and index. NVIDIA comes first, so that there a GPU's place is its index. */
int gpu_compare(const json_t *left, const json_t *right, const void *unused);
/* In that order. They point into the board, and the caller frees `items`. */
struct latest_values_gpus latest_values_gpus(const struct latest_values *latest_values);
/* An array, or null where the driver does not say. */
json_t *latest_values_gpu_peers(const struct latest_values_gpus *gpus, const struct latest_values_gpu *gpu);
/* Its peers by their indexes or else their kinds, as "1,2" or "switch". */
void latest_values_gpu_append_peers(struct buffer *out, const struct latest_values_gpus *gpus,
                                    const struct latest_values_gpu *gpu);
/* NAN for a GPU that is not read. */
double latest_values_gpu_value(const struct latest_values *latest_values, const struct latest_values_gpu *gpu,
                               enum metric_id metric);
double latest_values_gpu_process_count(const struct latest_values *latest_values, const struct latest_values_gpu *gpu);
double latest_values_cpu_percent(const struct latest_values *latest_values);
/* What is wrong with the sensors, each with `sensor`, `reason` and `fix`. An absent one is no problem. */
json_t *latest_values_problems(const struct latest_values *latest_values);

json_t *status_of(const struct latest_values *latest_values);
