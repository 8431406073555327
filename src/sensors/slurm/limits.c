#include "sensors/slurm/limits.h"

#include "base/environment.h"
#include "base/memory.h"
#include "base/units.h"
#include "model/records.h"
#include "model/tres.h"
#include "sensors/slurm/answer.h"

#include <math.h>
#include <signal.h>
#include <unistd.h>

#define LONG_JOB_SECONDS 30.0
/* A shorter run gets no finding that asks for more CPUs for its GPUs. */
#define LONG_GPU_JOB_SECONDS 5.0
#define NOTABLE_MEMORY_SHARE 0.25
#define NOTABLE_TIME_SHARE 0.5
/* The advice on time is at least two minutes more than was used. */
#define NOTABLE_SECONDS_LEFT 180.0

enum query {
    QUERY_PARTITION,
    QUERY_NODE,
    QUERY_CONFIG,
    QUERY_COUNT,
};

static const struct {
    const char *subject, *variable;
    bool (*read)(const char *text, struct slurm_record *record);
} all[QUERY_COUNT] = {
    {"partition", "SLURM_JOB_PARTITION", slurm_read_partition},
    {"node", "SLURMD_NODENAME", slurm_read_node},
    {"config", NULL, slurm_read_config},
};

/* A request for each CPU or GPU counts as that of one, since advice to take fewer of them raises it. */
static double requested_bytes(const struct slurm_record *answer)
{
    /* Each is 0 or unknown unless the request has that form. */
    const double forms[] = {
        environment_count("SLURM_MEM_PER_GPU", 0) * MIB,
        answer->memory_per_cpu_bytes,
        answer->memory_per_node_bytes,
        environment_count("SLURM_MEM_PER_CPU", 0) * MIB,
        environment_count("SLURM_MEM_PER_NODE", 0) * MIB,
    };
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        if (forms[i] > 0)
            return forms[i];
    return answer->memory_bytes / answer->nodes;
}

/* Page faults bound the memory of many small processes, and the largest process shows that of huge pages. */
static bool may_have_lacked_memory(const struct sensing *sensing, const struct slurm_record *answer)
{
    const struct job *job = sensing->job;
    double request = requested_bytes(answer);
    /* The shortest jobs, which have not asked about themselves, may come in thousands. */
    bool is_below_any_advice = answer->exists && request < SLURM_LEAST_MEMORY_BYTES;
    double touched = fmax(job->largest_resident_bytes, job->reaped.of[USAGE_MINOR_FAULTS] * getpagesize()) *
                     fmax((double)sensing->rank_count, 1);
    return is_below_any_advice || touched >= NOTABLE_MEMORY_SHARE * request || job_exit_code(job) == 128 + SIGKILL;
}

/* Returns how many of the queries the job's advice may need. */
static size_t count_due(const struct sensing *sensing, const struct slurm_record *answer)
{
    bool has_gpus = answer->gpus > 0 || environment_count("SLURM_GPUS_ON_NODE", 0) > 0;
    if (sensing->now - sensing->job->started >= (has_gpus ? LONG_GPU_JOB_SECONDS : LONG_JOB_SECONDS) ||
        (sensing->moment == MOMENT_FINAL && may_have_lacked_memory(sensing, answer)))
        return QUERY_COUNT;
    double limit = answer->time_limit_seconds, used = answer->run_seconds;
    return used >= NOTABLE_TIME_SHARE * limit || limit - used < NOTABLE_SECONDS_LEFT ? QUERY_PARTITION + 1 : 0;
}

static void ask_next(struct limit_queries *queries)
{
    const struct slurm_record *limits = &queries->record;
    size_t next = queries->asked++;
    const char *name = all[next].variable ? environment_text(all[next].variable) : NULL;
    /* The cluster's limit on memory holds only where the partition has none. */
    bool is_needed = next == QUERY_CONFIG ? limits->partition && isnan(limits->max_memory_per_node_bytes) &&
                                                isnan(limits->max_memory_per_cpu_bytes)
                                          : name && *name != '-';
    /* Without --all, a hidden partition is not shown. */
    if (is_needed)
        client_start(&queries->client, (const char *[]){"scontrol", "--all", "show", all[next].subject, name, NULL});
}

void limit_queries_init(struct limit_queries *queries)
{
    *queries = (struct limit_queries){0};
    slurm_record_init(&queries->record)->id = xstrdup(SLURM_LIMITS);
}

void limit_queries_ask(struct limit_queries *queries, struct sensing *sensing, const struct slurm_record *answer,
                       double deadline)
{
    size_t due = count_due(sensing, answer);
    for (;;) {
        if (client_finish(&queries->client, deadline) &&
            all[queries->asked - 1].read(buffer_text(&queries->client.text), &queries->record))
            records_copy_in(&sensing->readings->records, RECORD_KIND(slurm), &queries->record);
        if (queries->client.pid || queries->asked >= due)
            return;
        ask_next(queries);
    }
}

void limit_queries_free(struct limit_queries *queries)
{
    client_stop(&queries->client);
    slurm_record_free(&queries->record);
}
