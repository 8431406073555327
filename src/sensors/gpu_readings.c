#include "sensors/gpu_readings.h"

#include "base/text.h"
#include "model/records.h"

#include <math.h>
#include <stdio.h>
#include <unistd.h>

#define DEEPEST_ANCESTRY 4096

const char *const gpu_choice_variables[] = {"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES",
                                            "ZE_AFFINITY_MASK", NULL};

static int series_number(struct gpu_series *series, struct sensing *sensing, enum metric_id metric)
{
    if (!series->numbers[metric])
        series->numbers[metric] = readings_series(sensing->readings, metric, series->entity) + 1;
    return series->numbers[metric] - 1;
}

void gpu_publish(struct gpu_series *series, struct sensing *sensing, enum metric_id metric, double value)
{
    if (!isnan(value) && metric_is_possible(metric, value))
        readings_set(sensing->readings, series_number(series, sensing, metric), value);
}

void gpu_publish_count(struct gpu_series *series, struct sensing *sensing, enum metric_id metric, uint64_t raw,
                       double scale)
{
    readings_count(sensing->readings, series_number(series, sensing, metric), raw, scale);
}

static bool find_rank(pid_t pid, const struct sensing *sensing, int *rank)
{
    struct process_stat stat;
    /* The recorder, whose session this is, descends from the rank that started it. */
    if (getsid(pid) == getsid(0))
        return false;
    for (int depth = 0; depth < DEEPEST_ANCESTRY && pid > 0 && process_stat_read(pid, &stat); depth++) {
        for (size_t i = 0; i < sensing->rank_count; i++) {
            if (sensing->roots[i].pid == pid) {
                *rank = sensing->roots[i].rank;
                return true;
            }
        }
        pid = stat.parent;
    }
    return false;
}

bool gpu_has_hidden_rank(const struct sensing *sensing)
{
    for (size_t i = 0; sensing->roots && i < sensing->rank_count; i++)
        if (!sensing->roots[i].pid)
            return true;
    return false;
}

enum owner gpu_owner_of(pid_t pid, const struct sensing *sensing, int *rank)
{
    struct process_stat stat;
    if (sensing->job->kind == JOB_MACHINE || !process_stat_read(pid, &stat))
        return OWNER_UNKNOWN;
    if (sensing->roots ? find_rank(pid, sensing, rank) : job_owns(sensing->job, pid))
        return OWNER_JOB;
    return process_procfs_matches_namespace() && !gpu_has_hidden_rank(sensing) ? OWNER_OTHER : OWNER_UNKNOWN;
}

static void list_user(struct gpu_users *users, struct gpu_user user)
{
    size_t place = users->listed;
    users->listed += users->listed < MAX_LISTED_USERS;
    for (; place > 0 && fmax(user.bytes, 0) > fmax(users->largest[place - 1].bytes, 0); place--)
        if (place < MAX_LISTED_USERS)
            users->largest[place] = users->largest[place - 1];
    if (place < MAX_LISTED_USERS)
        users->largest[place] = user;
}

static void record_users(const struct gpu_series *series, struct sensing *sensing, const struct gpu_users *users)
{
    struct gpu_processes_record *record = RECORD_PUT(&sensing->readings->records, gpu_processes, series->entity);
    record->processes.exists = true;
    for (const struct gpu_user *user = users->largest; user < users->largest + users->listed; user++) {
        struct process_stat stat;
        bool has_name = process_stat_read(user->pid, &stat);
        if (has_name)
            text_make_printable(stat.name);
        *ARRAY_PUSH(record->processes) =
            (struct listed_gpu_process){true, user->pid, user->bytes, has_name ? xstrdup(stat.name) : NULL};
    }
}

void gpu_users_add(struct gpu_users *users, pid_t pid, enum owner owner, int rank, double bytes)
{
    list_user(users, (struct gpu_user){pid, bytes});
    users->counts[owner]++;
    users->all_bytes += bytes;
    users->other_bytes += owner == OWNER_OTHER ? bytes : 0;
    if (owner != OWNER_JOB)
        return;
    users->job_bytes += bytes;
    size_t i = 0;
    while (i < users->rank_count && users->ranks[i].rank != rank)
        i++;
    if (i == MAX_RANKS_ON_A_GPU)
        return;
    users->rank_count += i == users->rank_count;
    users->ranks[i].rank = rank;
    users->ranks[i].bytes += isnan(bytes) ? 0 : bytes;
}

void gpu_publish_users(struct gpu_series *series, struct sensing *sensing, const struct gpu_users *users)
{
    gpu_publish(series, sensing, METRIC_GPU_JOB_MEMORY, users->job_bytes);
    /* Beside one of the job's own, a process of unknown owner is taken for another's. */
    gpu_publish(series, sensing, METRIC_GPU_OTHER_MEMORY,
                users->counts[OWNER_JOB] > 0 && users->counts[OWNER_UNKNOWN] > 0 ? users->all_bytes - users->job_bytes
                                                                                 : users->other_bytes);
    gpu_publish(series, sensing, METRIC_GPU_JOB_PROCESSES, users->counts[OWNER_JOB]);
    gpu_publish(series, sensing, METRIC_GPU_OTHER_PROCESSES, users->counts[OWNER_OTHER]);
    gpu_publish(series, sensing, METRIC_GPU_UNKNOWN_PROCESSES, users->counts[OWNER_UNKNOWN]);
    if (sensing->job->is_live_view)
        record_users(series, sensing, users);
    for (size_t i = 0; sensing->roots && i < users->rank_count; i++) {
        char entity[GPU_ENTITY_SIZE + 16];
        snprintf(entity, sizeof(entity), "%d/%s", users->ranks[i].rank, series->entity);
        readings_set(sensing->readings, readings_series(sensing->readings, METRIC_RANK_GPU_MEMORY, entity),
                     users->ranks[i].bytes);
    }
}
