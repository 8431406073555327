/*
 * The sensor of what the job may use: its CPU affinity, the tightest limits of its cgroups, and the effects of those
 * limits.
 */
#include "base/cpus.h"
#include "base/scan.h"
#include "base/text.h"
#include "model/records.h"
#include "sensors/cgroup.h"
#include "sensors/meminfo.h"
#include "sensors/oom_kills.h"
#include "sensors/pressure.h"
#include "sensors/sensor.h"
#include "sensors/source.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define MEMORY_PERIOD_SECONDS 0.95

struct allocation {
    int cpu_version, memory_version;
    struct source cpu_stat, memory_stat, memory_events, memory_pressure;
    int periods, throttled_periods, throttled, memory, shared, refaulted, reactivated, reclaim_stall, oom_kills;
    double memory_limit;
    bool limit_throttles; /* It is memory.high, and no memory.max is as low. */
    struct oom_watch oom_watch;
    double memory_due;
    char memberships[4096];
    double next_look; /* The command's cgroups are next checked when the job has this age. */
};

static double quota_cores(const struct cgroup *cgroup)
{
    uint64_t quota, period;
    char text[64];
    const char *cursor = text;
    bool known = cgroup->version == 2 ? path_read_text(text, sizeof(text), "%s/cpu.max", cgroup->folder) &&
                                            scan_u64(&cursor, &quota) && scan_u64(&cursor, &period)
                                      : path_read_u64(&quota, "%s/cpu.cfs_quota_us", cgroup->folder) &&
                                            path_read_u64(&period, "%s/cpu.cfs_period_us", cgroup->folder);
    return known && quota && period ? (double)quota / (double)period : INFINITY;
}

static double hard_memory_limit(const struct cgroup *cgroup)
{
    uint64_t limit;
    const char *name = cgroup->version == 2 ? "memory.max" : "memory.limit_in_bytes";
    return path_read_u64(&limit, "%s/%s", cgroup->folder, name) ? (double)limit : INFINITY;
}

/* Past memory.high a job is not killed, but slowed to a crawl. */
static double throttling_memory_limit(const struct cgroup *cgroup)
{
    uint64_t limit;
    return cgroup->version == 2 && path_read_u64(&limit, "%s/memory.high", cgroup->folder) ? (double)limit : INFINITY;
}

/* Moves `cgroup` to the ancestor that sets the limit. Of equal ones the highest is the first to fill. */
static double tightest_limit(struct cgroup *cgroup, double (*limit_of)(const struct cgroup *))
{
    double tightest = INFINITY;
    struct cgroup ancestor = *cgroup;
    do {
        double limit = limit_of(&ancestor);
        if (isfinite(limit) && limit <= tightest) {
            tightest = limit;
            *cgroup = ancestor;
        }
    } while (cgroup_go_up(&ancestor));
    return tightest;
}

static double open_cpu(struct allocation *allocation, struct sensing *sensing, struct cgroup *cgroup)
{
    double quota = tightest_limit(cgroup, quota_cores);
    if (isfinite(quota) && source_open(&allocation->cpu_stat, "%s/cpu.stat", cgroup->folder)) {
        struct rank_name rank = sensor_rank(sensing);
        allocation->cpu_version = cgroup->version;
        allocation->periods = readings_series(sensing->readings, METRIC_CGROUP_PERIODS, rank.text);
        allocation->throttled_periods = readings_series(sensing->readings, METRIC_CGROUP_THROTTLED_PERIODS, rank.text);
        allocation->throttled = readings_series(sensing->readings, METRIC_CGROUP_THROTTLED, rank.text);
    }
    return quota;
}

static double open_memory(struct allocation *allocation, struct sensing *sensing, struct cgroup *cgroup,
                          double machine_bytes)
{
    struct rank_name rank = sensor_rank(sensing);
    bool v2 = cgroup->version == 2;
    allocation->memory_version = cgroup->version;

    /* A kill is counted where the victim is: here, or in the nearest ancestor that has the controller. */
    struct cgroup nearest = *cgroup;
    while (!source_open(&allocation->memory_events, "%s/%s", nearest.folder,
                        v2 ? "memory.events" : "memory.oom_control") &&
           cgroup_go_up(&nearest))
        ;
    if (allocation->memory_events.path)
        allocation->oom_kills = readings_series(sensing->readings, METRIC_CGROUP_OOM_KILLS, rank.text);

    struct cgroup throttling = *cgroup;
    double hard = tightest_limit(cgroup, hard_memory_limit);
    double limit = fmin(hard, tightest_limit(&throttling, throttling_memory_limit));
    /* v1 writes "no limit" as a number near 2^63. */
    if (limit >= fmin(machine_bytes, 0x1p62))
        return INFINITY;
    allocation->limit_throttles = limit < hard;
    const char *folder = allocation->limit_throttles ? throttling.folder : cgroup->folder;
    if (source_open(&allocation->memory_stat, "%s/memory.stat", folder)) {
        allocation->memory = readings_series(sensing->readings, METRIC_CGROUP_MEMORY, rank.text);
        allocation->shared = readings_series(sensing->readings, METRIC_CGROUP_SHARED, rank.text);
        allocation->refaulted = readings_series(sensing->readings, METRIC_CGROUP_REFAULTED, rank.text);
        allocation->reactivated = readings_series(sensing->readings, METRIC_CGROUP_REACTIVATED, rank.text);
    }
    if (v2 && source_open(&allocation->memory_pressure, "%s/memory.pressure", folder))
        allocation->reclaim_stall = readings_series(sensing->readings, METRIC_CGROUP_RECLAIM_STALL, rank.text);
    return limit;
}

/* A job that we start inherits what its supervisor has, as does a recorder that serves it alone. */
static pid_t whose_allocation(const struct sensing *sensing)
{
    return sensing->job->kind == JOB_ATTACHED || sensing->ranks ? job_root(sensing->job) : 0;
}

/* Ranks can share a cgroup, whose limit and counters then count once. */
static char *cgroup_of(const struct source *source)
{
    const char *slash = source->path ? strrchr(source->path, '/') : NULL;
    return slash ? xformat("%.*s", (int)(slash - source->path), source->path) : NULL;
}

static void record_limits(const struct allocation *allocation, struct sensing *sensing, double quota, double limit,
                          double machine_bytes)
{
    struct allocation_record *record = RECORD_PUT(&sensing->readings->records, allocation, sensor_rank(sensing).text);
    struct cpus cpus;
    struct buffer list = {0};
    int count = cpus_of(whose_allocation(sensing), &cpus);
    cpus_append_list(&list, &cpus);
    text_set(&record->affinity, buffer_text(&list));
    record->affinity_cores = count ? (double)count : NAN;
    record->cpu_quota_cores = quota;
    record->cgroup_memory_limit_bytes = limit;
    if (allocation->limit_throttles)
        record->memory_limit_throttles = ANSWER_YES;
    record->machine_memory_bytes = machine_bytes;
    if (sensing->ranks) {
        record->cpu_cgroup = cgroup_of(&allocation->cpu_stat);
        record->memory_cgroup = cgroup_of(&allocation->memory_stat);
        record->oom_cgroup = cgroup_of(&allocation->memory_events);
    }
    buffer_free(&list);
}

static void close_sources(struct allocation *allocation)
{
    source_close(&allocation->cpu_stat);
    source_close(&allocation->memory_stat);
    source_close(&allocation->memory_events);
    source_close(&allocation->memory_pressure);
}

static void open_cgroups_of(pid_t pid, struct allocation *allocation, struct sensing *sensing)
{
    double quota = INFINITY, limit = INFINITY, machine_bytes = meminfo_read(sensing->procfs).total;
    struct cgroup_tables tables;
    struct cgroup cgroup;
    allocation->limit_throttles = false;
    cgroup_tables_read(&tables, sensing->procfs, pid);
    if (cgroup_find(&tables, sensing->sysfs, "cpu", &cgroup))
        quota = open_cpu(allocation, sensing, &cgroup);
    if (cgroup_find(&tables, sensing->sysfs, "memory", &cgroup))
        limit = open_memory(allocation, sensing, &cgroup, machine_bytes);
    text_copy(allocation->memberships, sizeof(allocation->memberships), buffer_text(&tables.memberships));
    text_trim(allocation->memberships);
    cgroup_tables_free(&tables);
    allocation->memory_limit = limit;
    record_limits(allocation, sensing, quota, limit, machine_bytes);
}

static void *allocation_open(struct sensing *sensing, struct error *err)
{
    (void)err;
    struct allocation *allocation = xcalloc(1, sizeof(*allocation));
    open_cgroups_of(whose_allocation(sensing), allocation, sensing);
    return allocation;
}

/* The command may move to another cgroup, as it does under cgexec or systemd-run --scope. */
static void follow_the_command(struct allocation *allocation, struct sensing *sensing)
{
    char memberships[sizeof(allocation->memberships)];
    struct process_stat stat;
    /* A process that is ending shows in the root cgroup. */
    if (!path_read_text(memberships, sizeof(memberships), "%s/%d/cgroup", sensing->procfs, (int)sensing->job->pid) ||
        text_equal(memberships, allocation->memberships) || !process_stat_read(sensing->job->pid, &stat) ||
        !stat.resident_pages)
        return;
    close_sources(allocation);
    open_cgroups_of(sensing->job->pid, allocation, sensing);
    ARRAY_EACH (reading, sensing->readings->series)
        if (reading->metric >= METRIC_CGROUP_PERIODS && reading->metric <= METRIC_CGROUP_OOM_KILLS &&
            text_equal(reading->entity, sensor_rank(sensing).text))
            reading->has_raw = false;
}

static bool count_key(struct readings *readings, int series, const char *text, const char *key, double scale)
{
    uint64_t value;
    bool found = text && scan_keyed_u64(text, key, &value);
    if (found)
        readings_count(readings, series, value, scale);
    return found;
}

/* Before Linux 5.9 only the pages of files were counted, so the name did not say so. */
static void count_file_pages(struct readings *readings, int series, const char *stat, bool v2, const char *event)
{
    char key[64];
    snprintf(key, sizeof(key), "%sworkingset_%s_file ", v2 ? "" : "total_", event);
    if (count_key(readings, series, stat, key, getpagesize()))
        return;
    snprintf(key, sizeof(key), "workingset_%s ", event);
    count_key(readings, series, stat, key, getpagesize());
}

static void read_memory(struct allocation *allocation, struct sensing *sensing)
{
    struct readings *readings = sensing->readings;
    bool v2 = allocation->memory_version == 2;
    /* This comes first, so that the memory in use is that after the kill. */
    bool counts_kills =
        count_key(readings, allocation->oom_kills, source_read(&allocation->memory_events), "oom_kill ", 1);
    struct limit_use use = {NAN, NAN, NAN};
    const char *stat = source_read(&allocation->memory_stat);
    uint64_t anonymous, shared = 0, mapped = 0;
    if (stat && scan_keyed_u64(stat, v2 ? "anon " : "total_rss ", &anonymous)) {
        scan_keyed_u64(stat, v2 ? "shmem " : "total_shmem ", &shared);
        scan_keyed_u64(stat, v2 ? "file_mapped " : "total_mapped_file ", &mapped);
        double used = (double)anonymous + (double)shared, files = fmax((double)shared - (double)mapped, 0);
        use = (struct limit_use){used - files, files, allocation->memory_limit - used};
        readings_set(readings, allocation->memory, used);
        readings_set(readings, allocation->shared, (double)shared);
        count_file_pages(readings, allocation->refaulted, stat, v2, "refault");
        count_file_pages(readings, allocation->reactivated, stat, v2, "activate");
    }
    pressure_count_line(readings, allocation->reclaim_stall, source_read(&allocation->memory_pressure), "some ");
    if (counts_kills && allocation->oom_kills >= 0)
        oom_watch_update(&allocation->oom_watch, sensing, readings->series.items[allocation->oom_kills].value, use);
}

static void allocation_read(void *state, struct sensing *sensing)
{
    struct allocation *allocation = state;
    double age = sensing->now - sensing->job->started;
    if (sensing->moment == MOMENT_TICK && age >= allocation->next_look) {
        follow_the_command(allocation, sensing);
        allocation->next_look = 2 * age;
    }
    const char *text = source_read(&allocation->cpu_stat);
    bool v2 = allocation->cpu_version == 2;
    count_key(sensing->readings, allocation->periods, text, "nr_periods ", 1);
    count_key(sensing->readings, allocation->throttled_periods, text, "nr_throttled ", 1);
    count_key(sensing->readings, allocation->throttled, text, v2 ? "throttled_usec " : "throttled_time ",
              v2 ? 1e-6 : 1e-9);
    if (sensing->moment != MOMENT_TICK || sensing->now >= allocation->memory_due) {
        read_memory(allocation, sensing);
        allocation->memory_due = sensing->now + MEMORY_PERIOD_SECONDS;
    }
}

static void allocation_close(void *state)
{
    struct allocation *allocation = state;
    close_sources(allocation);
    free(allocation);
}

const struct sensor allocation_sensor = {
    .name = "allocation",
    .help = "CPU affinity, cgroup limits, throttling and OOM kills",
    .subject = FOR_EACH_RANK,
    .open = allocation_open,
    .read = allocation_read,
    .close = allocation_close,
};
