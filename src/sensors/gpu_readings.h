/* The code that the sensors of all GPU vendors share: a GPU's series, and the owners of its processes. */
#pragma once

#include "sensors/sensor.h"

#define GPU_ENTITY_SIZE 96
#define MAX_RANKS_ON_A_GPU 256

/* A job chooses its GPUs by these variables. The list ends with NULL. */
extern const char *const gpu_choice_variables[];

/* A series begins with its first value, so what a GPU does not support is left out. */
struct gpu_series {
    char entity[GPU_ENTITY_SIZE];
    int numbers[METRIC_COUNT]; /* Each is a series number plus one, or 0. */
};

/* Ignores NAN, and what is impossible. */
void gpu_publish(struct gpu_series *series, struct sensing *sensing, enum metric_id metric, double value);
/* Counts a raw value as readings_count does. */
void gpu_publish_count(struct gpu_series *series, struct sensing *sensing, enum metric_id metric, uint64_t raw,
                       double scale);

enum owner {
    OWNER_JOB,
    OWNER_OTHER,
    OWNER_UNKNOWN, /* Its pid is not in our /proc, as when the driver gives a container the host's pids. */
    OWNER_COUNT,
};

/* Returns whether a rank of this node is in another PID namespace, so that its processes cannot be known. */
bool gpu_has_hidden_rank(const struct sensing *sensing);
/* `rank` is set for OWNER_JOB on a node with several ranks. */
enum owner gpu_owner_of(pid_t pid, const struct sensing *sensing, int *rank);

/* A record from a probe has at most 4 KiB. */
#define MAX_LISTED_USERS 64

struct gpu_user {
    pid_t pid;
    double bytes;
};

struct gpu_users {
    double counts[OWNER_COUNT];
    /* Each is NAN if the driver does not give the memory of one of its processes. */
    double job_bytes, other_bytes, all_bytes;
    struct gpu_user largest[MAX_LISTED_USERS]; /* They are sorted by falling memory. */
    size_t listed;
    struct {
        int rank;
        double bytes;
    } ranks[MAX_RANKS_ON_A_GPU];
    size_t rank_count;
};

void gpu_users_add(struct gpu_users *users, pid_t pid, enum owner owner, int rank, double bytes);
void gpu_publish_users(struct gpu_series *series, struct sensing *sensing, const struct gpu_users *users);
