/* The split of a card's work between the job and other users. */
#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "sensors/neighbour_record.h"
#include "sensors/nvidia/gpu.h"
#include "sensors/selection.h"

#include <math.h>
#include <stdio.h>

/* A CUDA context takes more than this, and what the driver keeps for listed processes takes less. */
#define CONTEXT_BYTES (256.0 * MIB)
/* The driver samples each process five times a second, and needs 2 ms to answer. */
#define SHORTEST_WINDOW_SECONDS 0.45
#define MAX_SAMPLES 1024
/* A neighbour's record is written again when its work has risen by this factor. */
#define RECORDED_RISE 1.25
#define MAX_NEIGHBOURS 64
/* The processes' figures and the card's cover slightly different times. */
#define TOLERATED_POINTS 20
/* Others that have paused for this long when the job comes are taken to be idle. */
#define IDLE_AFTER_SECONDS 1.0

/* This is one sample of a card. */
struct card_sample {
    struct gpu_users *users;
    double busy;      /* It is a percentage. */
    double unlisted;  /* So many bytes are in use that no listed process holds. It may be NAN. */
    bool job_is_seen; /* Until the job is seen, any process of unknown owner may be the job's. */
};

struct use_by_owner {
    double own, others; /* Both are percentages. */
};

static double unlisted_bytes(const struct gpu *gpu, double used, double listed)
{
    return gpu->is_sliced || gpu->memory_includes_reserve ? NAN : used - listed;
}

void sharing_note_start(const struct gpu_query *query)
{
    struct gpu *gpu = query->gpu;
    struct nvml_utilization utilization;
    ARRAY_EACH (part, gpu->parts) {
        if (!(part->visible || gpu->may_be_meant) || gpu->lost ||
            part_list_processes(query->nvml, part, query->sensing) != NVML_OK)
            continue;
        double listed = 0, used = part_used_bytes(query, part);
        ARRAY_EACH (process, part->processes) {
            /* It is older than the job, so it is another's even where its pid says nothing. */
            process->owner = OWNER_OTHER;
            listed += process->bytes;
        }
        gpu->sharing.old_unlisted_bytes = unlisted_bytes(gpu, used, listed);
        if (part->processes.count && QUERY(query, utilization, &utilization) && utilization.gpu <= GPU_IDLE_PERCENT)
            gpu->sharing.idle_others = (double)part->processes.count;
    }
}

void sharing_forget_start(struct gpu *gpu)
{
    gpu->sharing = (struct sharing){0};
    ARRAY_EACH (part, gpu->parts)
        part->processes.count = 0;
}

/* Newer drivers list no process from outside a container, and some list none from inside, so that only memory shows who
 * is there. Work is another's if the job is listed elsewhere, or if no context has come since the job began.
 * Returns whether the job may be there unlisted. */
static bool add_unlisted_users(struct gpu *gpu, const struct card_sample *card_sample, double now)
{
    struct sharing *sharing = &gpu->sharing;
    double *counts = card_sample->users->counts, unlisted = card_sample->unlisted;
    sharing->old_unlisted_bytes = fmin(sharing->old_unlisted_bytes, unlisted);
    bool lists_no_job = counts[OWNER_JOB] == 0 && counts[OWNER_UNKNOWN] == 0,
         is_busy = card_sample->busy > GPU_IDLE_PERCENT;
    bool has_grown = unlisted >= sharing->old_unlisted_bytes + CONTEXT_BYTES;
    bool may_be_job = lists_no_job && has_grown && !card_sample->job_is_seen;
    if (lists_no_job && !may_be_job && !gpu->had_job) {
        if (is_busy)
            sharing->others_busy_at = now;
        bool have_worked = sharing->others_busy_at > 0 && now - sharing->others_busy_at < IDLE_AFTER_SECONDS;
        sharing->idle_others = have_worked ? 0 : counts[OWNER_OTHER];
        sharing->unlisted_user_bytes = have_worked ? unlisted : 0;
    }
    if (!(unlisted >= fmax(CONTEXT_BYTES, sharing->unlisted_user_bytes / 2) &&
          sharing->unlisted_user_bytes >= CONTEXT_BYTES))
        sharing->unlisted_user_bytes = 0;
    if (sharing->unlisted_user_bytes > 0) {
        counts[OWNER_OTHER]++;
        card_sample->users->other_bytes += may_be_job ? sharing->old_unlisted_bytes : unlisted;
    }
    may_be_job &= is_busy && counts[OWNER_OTHER] > 0;
    counts[OWNER_UNKNOWN] += may_be_job;
    return may_be_job;
}

static void add_work(struct use_by_owner *work, enum owner owner, bool job_is_seen, double percent)
{
    *(owner == OWNER_JOB || (owner == OWNER_UNKNOWN && !job_is_seen) ? &work->own : &work->others) += percent;
}

/* Where the driver lists no clients, a server that is too small to be a program works for those that are not. */
static bool is_mps_client(const struct gpu_process *process, const struct gpu_process *server, bool lists_clients)
{
    return lists_clients ? process->is_mps_client
                         : server && server->bytes < CONTEXT_BYTES && process->bytes >= CONTEXT_BYTES;
}

static double percent_of(const struct nvml_process_use *sample)
{
    return fmin(fmax(sample->kernels, fmax(sample->encoder, sample->decoder)), 100);
}

static void add_sample(struct use_by_owner *work, const struct gpu *gpu, const struct nvml_process_use *sample,
                       const struct card_sample *card_sample)
{
    const struct gpu_part *card = gpu->parts.items;
    const struct gpu_process *worker = NULL;
    double percent = percent_of(sample), clients = 0;
    bool lists_clients = false;
    ARRAY_EACH (process, card->processes) {
        lists_clients |= process->is_mps_client;
        worker = process->pid == (pid_t)sample->pid ? process : worker;
    }
    ARRAY_EACH (process, card->processes)
        clients += is_mps_client(process, worker, lists_clients);
    /* The driver puts the work of all MPS clients down to their server, so it is split evenly among them. */
    if (clients > 0 && (!worker || (worker->may_be_mps_server && !worker->is_mps_client))) {
        ARRAY_EACH (process, card->processes)
            if (is_mps_client(process, worker, lists_clients))
                add_work(work, process->owner, card_sample->job_is_seen, percent / clients);
    } else if (worker) {
        add_work(work, worker->owner, card_sample->job_is_seen, percent);
    } else if (!(card_sample->unlisted >= CONTEXT_BYTES)) {
        /* It has ended since, as the programs of a script do. */
        work->own += percent;
    }
}

static void note_neighbour(const struct gpu_query *query, const struct nvml_process_use *sample)
{
    struct gpu *gpu = query->gpu;
    double seconds = gpu->sharing.work_time > 0 ? clock_unix() - gpu->sharing.work_time : 0;
    ARRAY_EACH (process, gpu->parts.items->processes) {
        struct neighbour neighbour;
        char id[GPU_ENTITY_SIZE + 16];
        if (process->pid != (pid_t)sample->pid || process->owner != OWNER_OTHER || process->may_be_mps_server)
            continue;
        process->work_seconds += seconds * percent_of(sample) / 100;
        bool is_new = process->recorded_seconds == 0;
        if (process->work_seconds <= RECORDED_RISE * process->recorded_seconds ||
            (is_new && gpu->sharing.neighbours == MAX_NEIGHBOURS) || !neighbour_read(process->pid, &neighbour))
            continue;
        gpu->sharing.neighbours += is_new;
        snprintf(id, sizeof(id), "%s/%d", gpu->series.entity, (int)process->pid);
        struct neighbour_record *record = neighbour_put(query->sensing, id, &neighbour);
        text_set(&record->gpu, gpu->series.entity);
        record->gpu_seconds = process->recorded_seconds = process->work_seconds;
    }
}

/* Returns the means since the last figures, or NAN where the driver does not account for the card's work. */
static struct use_by_owner ask_for_work(const struct gpu_query *query, const struct card_sample *card_sample)
{
    static struct nvml_process_use samples[MAX_SAMPLES];
    struct sharing *sharing = &query->gpu->sharing;
    struct use_by_owner work = {0};
    uint32_t count = MAX_SAMPLES;
    bool names_neighbours = selection_has(query->sensing->settings, sensor_find("neighbours"), &(struct error){0});
    int status =
        NVML_CALL(query->nvml, process_use, query->gpu->device, samples, &count, (uint64_t)(sharing->work_time * 1e6));
    for (uint32_t i = 0; status == NVML_OK && i < count && i < MAX_SAMPLES; i++) {
        add_sample(&work, query->gpu, &samples[i], card_sample);
        /* Until the job is seen, the driver's pids may be those of another namespace. */
        if (card_sample->job_is_seen && names_neighbours)
            note_neighbour(query, &samples[i]);
    }
    sharing->tells_work |= work.own + work.others > 0;
    if (!sharing->tells_work || (status != NVML_OK && status != NVML_NOT_FOUND))
        return (struct use_by_owner){NAN, NAN};
    bool has_rest =
        card_sample->unlisted >= CONTEXT_BYTES && card_sample->busy - work.own - work.others > TOLERATED_POINTS;
    if (has_rest && work.own > 0)
        return (struct use_by_owner){fmin(work.own, 100), card_sample->busy - work.own};
    /* The driver leaves the turns of an unlisted process out of its means, so the job reads as all or nothing. */
    if (has_rest && card_sample->busy > 100 - TOLERATED_POINTS)
        sharing->unlisted_user_bytes = card_sample->unlisted;
    if (sharing->unlisted_user_bytes > 0)
        return (struct use_by_owner){NAN, NAN};
    return (struct use_by_owner){fmin(work.own, 100), fmin(work.others, 100)};
}

void sharing_publish(const struct gpu_query *query, struct gpu_users *users, double used, double busy, bool job_is_seen)
{
    struct gpu *gpu = query->gpu;
    struct card_sample card_sample = {users, busy, unlisted_bytes(gpu, used, users->all_bytes), job_is_seen};
    if (gpu->is_sliced || query->sensing->job->kind == JOB_MACHINE || isnan(busy))
        return;
    bool is_unlisted = add_unlisted_users(gpu, &card_sample, query->sensing->now);
    double now = clock_unix(), unknown = users->counts[OWNER_UNKNOWN];
    double others = users->counts[OWNER_OTHER] + (job_is_seen ? unknown : 0);
    bool has_job = gpu->had_job || (unknown > 0 && !job_is_seen);
    bool has_others = others > 0 || (users->counts[OWNER_JOB] > 0 && card_sample.unlisted >= CONTEXT_BYTES);
    struct use_by_owner work = {has_others ? 0 : busy, has_others ? busy : 0};
    if (has_job && has_others && busy > 0) {
        if (fabs(now - gpu->sharing.work_time) < SHORTEST_WINDOW_SECONDS)
            return;
        work = is_unlisted ? (struct use_by_owner){NAN, NAN} : ask_for_work(query, &card_sample);
        if (isnan(work.own) && others > 0 && others <= gpu->sharing.idle_others)
            work = (struct use_by_owner){busy, 0};
    }
    gpu->sharing.work_time = now;
    query_publish(query, METRIC_GPU_JOB_UTILIZATION, work.own);
    query_publish(query, METRIC_GPU_OTHER_UTILIZATION, work.others);
}
