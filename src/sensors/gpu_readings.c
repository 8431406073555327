#include "sensors/gpu_readings.h"

#include <math.h>

static int number_of(struct gpu_series *series, struct sensing *sensing, enum metric_id metric)
{
    if (!series->numbers[metric])
        series->numbers[metric] = readings_series(sensing->readings, metric, series->entity) + 1;
    return series->numbers[metric] - 1;
}

void gpu_publish(struct gpu_series *series, struct sensing *sensing, enum metric_id metric, double value)
{
    if (!isnan(value))
        readings_set(sensing->readings, number_of(series, sensing, metric), value);
}

void gpu_publish_count(struct gpu_series *series, struct sensing *sensing, enum metric_id metric, uint64_t raw,
                       double scale)
{
    readings_count(sensing->readings, number_of(series, sensing, metric), raw, scale);
}

enum owner gpu_owner_of(pid_t pid, const struct job *job)
{
    struct process_stat stat;
    if (job->kind == JOB_MACHINE || !process_stat_read(pid, &stat))
        return OWNER_UNKNOWN;
    if (job_owns(job, pid))
        return OWNER_JOB;
    return process_table_is_ours() ? OWNER_OTHER : OWNER_UNKNOWN;
}

void gpu_users_add(struct gpu_users *users, enum owner owner, double bytes)
{
    users->counts[owner]++;
    users->all_bytes += bytes;
    users->job_bytes += owner == OWNER_JOB ? bytes : 0;
}

void gpu_publish_users(struct gpu_series *series, struct sensing *sensing, const struct gpu_users *users)
{
    gpu_publish(series, sensing, METRIC_GPU_JOB_MEMORY, users->job_bytes);
    gpu_publish(series, sensing, METRIC_GPU_JOB_PROCESSES, users->counts[OWNER_JOB]);
    gpu_publish(series, sensing, METRIC_GPU_OTHER_PROCESSES, users->counts[OWNER_OTHER]);
    gpu_publish(series, sensing, METRIC_GPU_UNKNOWN_PROCESSES, users->counts[OWNER_UNKNOWN]);
}
