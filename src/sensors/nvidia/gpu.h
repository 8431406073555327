/* What the NVIDIA sensor's files share. */
#pragma once

#include "base/memory.h"
#include "model/job.h"
#include "model/metric.h"
#include "sensors/nvidia/library.h"

#define FIRST_GPU_METRIC METRIC_GPU_UTILIZATION
#define LAST_GPU_METRIC METRIC_GPU_UNKNOWN_PROCESSES

enum owner {
    OWNER_JOB,
    OWNER_OTHER,
    OWNER_UNKNOWN, /* Its pid is not in our /proc, as when the driver gives a container the host's pids. */
    OWNER_COUNT,
};

struct gpu_process {
    pid_t pid;
    enum owner owner;
    double bytes; /* NAN if the driver does not say. */
    bool listed;
};

struct gpu {
    nvml_device device;
    unsigned index;
    char uuid[NVML_TEXT_SIZE];
    bool visible; /* To the job, by CUDA_VISIBLE_DEVICES or because it was seen there. */
    bool lost;
    int series[LAST_GPU_METRIC - FIRST_GPU_METRIC + 1];
    ARRAY(struct gpu_process) processes;
};

/* Marks the GPUs that a value of CUDA_VISIBLE_DEVICES leaves to the job. NULL leaves all. */
void gpus_mark_visible(const struct nvml *nvml, struct gpu *gpus, size_t count, const char *list);
/* Brings the GPU's list of processes up to date. Returns the driver's status. */
int gpu_list_processes(const struct nvml *nvml, struct gpu *gpu, const struct job *job);
