/* What the sensors of all GPU vendors share: a GPU's series, and whose processes are on it. */
#pragma once

#include "sensors/sensor.h"

#define GPU_ENTITY_SIZE 96

/* A series begins with its first value, so what a GPU does not support is left out. */
struct gpu_series {
    char entity[GPU_ENTITY_SIZE];
    int numbers[METRIC_COUNT]; /* Each plus one. */
};

/* Ignores NAN. */
void gpu_publish(struct gpu_series *series, struct sensing *sensing, enum metric_id metric, double value);
/* As readings_count. */
void gpu_publish_count(struct gpu_series *series, struct sensing *sensing, enum metric_id metric, uint64_t raw,
                       double scale);

enum owner {
    OWNER_JOB,
    OWNER_OTHER,
    OWNER_UNKNOWN, /* Its pid is not in our /proc, as when the driver gives a container the host's pids. */
    OWNER_COUNT,
};

enum owner gpu_owner_of(pid_t pid, const struct job *job);

struct gpu_users {
    double counts[OWNER_COUNT];
    double job_bytes, all_bytes; /* NAN if the driver does not say for one of them. */
};

void gpu_users_add(struct gpu_users *users, enum owner owner, double bytes);
void gpu_publish_users(struct gpu_series *series, struct sensing *sensing, const struct gpu_users *users);
