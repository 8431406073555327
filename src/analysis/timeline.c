#include "analysis/timeline.h"

#include "analysis/allotment.h"
#include "analysis/gpu/checks.h"
#include "analysis/gpu/device.h"
#include "analysis/gpu/use.h"
#include "base/sort.h"

#include <math.h>

#define SHORTEST_SLICE_SECONDS 0.5
#define MAX_SLICES 400
/* Thread states are snapshots, so it takes several to tell a share of time. */
#define SNAPSHOTS_A_SLICE 5
#define MIN_REGION_OVERLAP 0.55
#define WHOLE_RUN_SHARE 0.95
#define NOTABLE_GAP_SHARE 0.1
#define NOTABLE_OTHERS_PERCENT 10
#define SHORTEST_SHARE_SECONDS 4.0

static const struct {
    enum signal signal;
    enum metric_id metric;
} sums[] = {
    {SIGNAL_CORES, METRIC_JOB_CPU},
    {SIGNAL_USER_CORES, METRIC_JOB_USER},
    {SIGNAL_WAITING, METRIC_JOB_CPU_WAIT},
    {SIGNAL_RUNNABLE, METRIC_JOB_RUNNABLE},
    {SIGNAL_USABLE_CORES, METRIC_JOB_USABLE_CORES},
    {SIGNAL_NETWORKED, METRIC_JOB_NETWORKED},
    {SIGNAL_SWITCHES, METRIC_JOB_SWITCHES},
    {SIGNAL_READ, METRIC_JOB_READ},
    {SIGNAL_WRITTEN, METRIC_JOB_WRITTEN},
    {SIGNAL_TOTAL_READ, METRIC_JOB_TOTAL_READ},
    {SIGNAL_TOTAL_WRITTEN, METRIC_JOB_TOTAL_WRITTEN},
    {SIGNAL_MAJOR_FAULTS, METRIC_JOB_MAJOR_FAULTS},
    {SIGNAL_MEMORY, METRIC_JOB_MEMORY},
    {SIGNAL_SWAPPED, METRIC_JOB_SWAPPED},
    {SIGNAL_MACHINE_CORES, METRIC_CPU_BUSY},
    {SIGNAL_STOLEN_CORES, METRIC_CPU_STEAL},
    {SIGNAL_IO_STALL, METRIC_STALL_IO},
    {SIGNAL_SWAP_IN, METRIC_SWAP_IN},
    {SIGNAL_SWAP_OUT, METRIC_SWAP_OUT},
    {SIGNAL_RECEIVED, METRIC_NETWORK_RECEIVED},
    {SIGNAL_SENT, METRIC_NETWORK_SENT},
    {SIGNAL_NFS_TRANSFERS, METRIC_NFS_TRANSFERS},
    {SIGNAL_NFS_REQUESTS, METRIC_NFS_REQUESTS},
    {SIGNAL_NFS_WAIT, METRIC_NFS_WAIT},
};

static double sum_in(const struct node *node, enum metric_id metric, const struct slice *slice)
{
    return node_sum_between(node, metric, slice->from, slice->to).mean;
}

static double mean_in(const struct series *series, const struct slice *slice)
{
    return series_between(series, slice->from, slice->to).mean;
}

static double largest_in(const struct node *node, enum metric_id metric, const struct slice *slice)
{
    double largest = NAN;
    size_t cursor = 0;
    for (const struct series *series; (series = node_next_series(node, metric, &cursor));)
        largest = fmax(largest, mean_in(series, slice));
    return largest;
}

static double link_load(const struct node *node, enum metric_id received, enum metric_id sent,
                        const struct slice *slice)
{
    double load = NAN;
    ARRAY_EACH (link, node->records.of.interface)
        load = fmax(load, fmax(mean_in(node_series(node, received, link->id), slice),
                               mean_in(node_series(node, sent, link->id), slice)) /
                              link->bytes_per_second);
    return load;
}

static double sum_of_known(double a, double b)
{
    return isnan(a) || isnan(b) ? fmax(a, b) : a + b;
}

static void fill_from_links_and_servers(const struct node *node, struct slice *slice)
{
    double *of = slice->of;
    /* IP over InfiniBand shows in both, so they are not added. */
    of[SIGNAL_RECEIVED] = fmax(of[SIGNAL_RECEIVED], sum_in(node, METRIC_INFINIBAND_RECEIVED, slice));
    of[SIGNAL_SENT] = fmax(of[SIGNAL_SENT], sum_in(node, METRIC_INFINIBAND_SENT, slice));
    of[SIGNAL_RDMA_LOAD] = link_load(node, METRIC_INFINIBAND_RECEIVED, METRIC_INFINIBAND_SENT, slice);
    of[SIGNAL_LINK_LOAD] =
        fmax(link_load(node, METRIC_NETWORK_RECEIVED, METRIC_NETWORK_SENT, slice), of[SIGNAL_RDMA_LOAD]);
    of[SIGNAL_SERVER_READ] =
        sum_of_known(sum_in(node, METRIC_NFS_READ, slice), sum_in(node, METRIC_LUSTRE_READ, slice));
    of[SIGNAL_SERVER_WRITTEN] =
        sum_of_known(sum_in(node, METRIC_NFS_WRITTEN, slice), sum_in(node, METRIC_LUSTRE_WRITTEN, slice));
}

static void fill_from_job_and_machine(const struct node *node, struct slice *slice)
{
    double *of = slice->of;
    for (size_t i = 0; i < COUNT_OF(sums); i++)
        of[sums[i].signal] = sum_in(node, sums[i].metric, slice);
    double margin =
        fmax(SNAPSHOTS_A_SLICE * node->seconds / (double)(node->samples + 1) - (slice->to - slice->from), 0) / 2;
    of[SIGNAL_BLOCKED] = node_sum_between(node, METRIC_JOB_BLOCKED, slice->from - margin, slice->to + margin).mean;
    of[SIGNAL_AWAITING_NFS] =
        node_sum_between(node, METRIC_JOB_AWAITING_NFS, slice->from - margin, slice->to + margin).mean;
    of[SIGNAL_BUSIEST_THREAD] = largest_in(node, METRIC_JOB_BUSIEST_THREAD, slice);
    double periods = sum_in(node, METRIC_CGROUP_PERIODS, slice);
    of[SIGNAL_THROTTLED] = periods > 0 ? fmin(sum_in(node, METRIC_CGROUP_THROTTLED_PERIODS, slice) / periods, 1) : NAN;
    /* Ranks mostly share one limit, whose counters each of them records. */
    of[SIGNAL_REFAULTED] = largest_in(node, METRIC_CGROUP_REFAULTED, slice);
    of[SIGNAL_RECLAIM_STALL] = largest_in(node, METRIC_CGROUP_RECLAIM_STALL, slice);
    of[SIGNAL_DISK_BUSY] = largest_in(node, METRIC_DISK_BUSY, slice);
    of[SIGNAL_DISK_TRAFFIC] = sum_in(node, METRIC_DISK_READ, slice) + sum_in(node, METRIC_DISK_WRITTEN, slice);
    fill_from_links_and_servers(node, slice);
}

/* A series that cannot be trusted is NULL here. */
struct gpu_signals {
    const char *uuid;
    const struct series *work, *power, *sm_activity, *bandwidth;
    double job_arrives; /* Earlier work is not the job's, such as the end of the job before it. */
};

static const struct series *trusted(const struct node *node, const char *uuid, enum metric_id metric)
{
    return gpu_is_suspect(node, uuid, metric) ? NULL : node_series(node, metric, uuid);
}

/* A log's first reading covers the moment before it, and so can show the end of an earlier job. That is taken to be so
 * if a pause follows, and then either lasting work or a program that takes memory. Returns the end of that reading's
 * slices, or 0. */
static double end_of_earlier_work(const struct timeline *timeline, const struct gpu_signals *gpu)
{
    const struct node *node = timeline->node;
    double step = node->interval, end = step + timeline->slice_seconds;
    if (!node->source || !gpu->work || !(gpu->work->first_value > GPU_IDLE_PERCENT) ||
        !(series_between(gpu->work, fmax(step, gpu->work->bucket_seconds), end + step).maximum <= GPU_IDLE_PERCENT))
        return 0;
    const struct series *memory = node_series(node, METRIC_GPU_MEMORY, gpu->uuid);
    ARRAY_EACH (slice, timeline->slices) {
        if (slice->to <= end || !(mean_in(gpu->work, slice) > GPU_IDLE_PERCENT))
            continue;
        double begun = slice->to + gpu->work->bucket_seconds;
        bool lasts = series_between(gpu->work, begun, begun + 2 * step).minimum > GPU_IDLE_PERCENT;
        double taken =
            series_between(memory, slice->from, slice->to).maximum - series_between(memory, 0, slice->from).minimum;
        return lasts || taken >= GPU_CONTEXT_BYTES ? end : 0;
    }
    return 0;
}

static struct gpu_signals signals_of_gpu(const struct timeline *timeline, const char *uuid)
{
    const struct node *node = timeline->node;
    struct gpu_signals gpu = {uuid, gpu_work_series(node, uuid), trusted(node, uuid, METRIC_GPU_POWER),
                              trusted(node, uuid, METRIC_GPU_SM_ACTIVITY), trusted(node, uuid, METRIC_GPU_BANDWIDTH)};
    gpu.job_arrives = end_of_earlier_work(timeline, &gpu);
    const struct series *processes = node_series(node, METRIC_GPU_JOB_PROCESSES, uuid);
    for (size_t i = 0; series_peak(processes) > 0 && i < timeline->slices.count; i++) {
        if (mean_in(processes, &timeline->slices.items[i]) != 0)
            break;
        gpu.job_arrives = timeline->slices.items[i].to;
    }
    return gpu;
}

static void fill_from_gpu(const struct node *node, const struct gpu_signals *gpu, struct slice *slice)
{
    const char *uuid = gpu->uuid;
    double *of = slice->of, use = mean_in(gpu->work, slice), watts = mean_in(gpu->power, slice);
    double kernels = mean_in(node_series(node, METRIC_GPU_UTILIZATION, uuid), slice);
    double video = fmax(mean_in(node_series(node, METRIC_GPU_ENCODER, uuid), slice),
                        mean_in(node_series(node, METRIC_GPU_DECODER, uuid), slice));
    /* The driver samples whose turn it is, so it takes some seconds to tell a share. */
    double margin = fmax(SHORTEST_SHARE_SECONDS - (slice->to - slice->from), 0) / 2;
    struct slice around = {.from = fmax(slice->from - margin, fmin(gpu->job_arrives, slice->from)),
                           .to = slice->to + margin};
    double others = mean_in(node_series(node, METRIC_GPU_OTHER_UTILIZATION, uuid), &around);
    bool is_shared = others >= NOTABLE_OTHERS_PERCENT;
    if (is_shared && !isnan(use))
        use = mean_in(gpu->work, &around);
    slice->gpu_is_unread |= isnan(use) && slice->from >= gpu->job_arrives;
    /* A job that works on a full card waits for its turn there, and not for its input. */
    if (is_shared && use > GPU_IDLE_PERCENT && use + others >= BUSY_GPU_PERCENT)
        use = fmin(use + others, 100);
    else if (!is_shared && !isnan(use))
        use = fmax(use, video);
    if (slice->to <= gpu->job_arrives && !isnan(use))
        use = 0;
    /* GPUs that wait for each other all read 100%; the one that works draws the most. */
    if (isnan(use) || use < of[SIGNAL_GPU_USE] - 2 || (use <= of[SIGNAL_GPU_USE] + 2 && watts < of[SIGNAL_GPU_WATTS]))
        return;
    of[SIGNAL_GPU_USE] = use;
    of[SIGNAL_GPU_VIDEO_USE] = is_shared || isnan(video) ? NAN : fmin(video, use);
    of[SIGNAL_GPU_OTHERS_USE] = others;
    /* How full the chip is says nothing of the job while others work there. */
    of[SIGNAL_GPU_KERNEL_USE] = is_shared ? NAN : fmin(kernels, use);
    of[SIGNAL_GPU_WATTS] = watts;
    of[SIGNAL_GPU_MEMORY_ACTIVITY] = mean_in(node_series(node, METRIC_GPU_MEMORY_ACTIVITY, uuid), slice);
    of[SIGNAL_GPU_SM_ACTIVITY] = mean_in(gpu->sm_activity, slice);
    of[SIGNAL_GPU_BANDWIDTH] = mean_in(gpu->bandwidth, slice);
    /* A slice cannot draw the whole board's limit. */
    of[SIGNAL_GPU_WATTS_LIMIT] =
        gpu_board_share(node, uuid) < 1 ? NAN : mean_in(node_series(node, METRIC_GPU_POWER_LIMIT, uuid), slice);
    of[SIGNAL_GPU_THROTTLED] = fmax(fmax(mean_in(node_series(node, METRIC_GPU_POWER_THROTTLED, uuid), slice),
                                         mean_in(node_series(node, METRIC_GPU_THERMAL_THROTTLED, uuid), slice)),
                                    mean_in(node_series(node, METRIC_GPU_HARDWARE_THROTTLED, uuid), slice));
}

static bool is_judged_by(const struct node *node, const struct series *series)
{
    return series->metric == METRIC_JOB_CPU ||
           ((node->source || node->kind == JOB_MACHINE) && metric_table[series->metric].scope == SCOPE_GPU);
}

double covered_seconds(const struct node *node)
{
    double covered = 0;
    ARRAY_EACH (series, node->series)
        if (is_judged_by(node, *series))
            covered = fmax(covered, (*series)->covered_seconds);
    return covered;
}

static double covered_between(const struct node *node, double from, double to)
{
    double covered = 0;
    ARRAY_EACH (series, node->series)
        if (is_judged_by(node, *series))
            covered = fmax(covered, series_between(*series, from, to).seconds);
    return covered;
}

static int slice_count(const struct node *node)
{
    return (int)fmin(node->seconds / SHORTEST_SLICE_SECONDS, MAX_SLICES);
}

/* Gives the length of the run, or for a log with notable gaps the time that has readings. */
static double judged_seconds(const struct node *node)
{
    double notable = (1 - NOTABLE_GAP_SHARE) * node->seconds;
    if (!node->source || covered_seconds(node) >= notable)
        return node->seconds;
    /* GPUs can be read at different times. */
    double covered = 0, width = node->seconds / slice_count(node);
    for (int i = 0; i < slice_count(node); i++)
        covered += covered_between(node, i * width, (i + 1) * width);
    return covered >= notable ? node->seconds : covered;
}

void timeline_make(struct timeline *timeline, const struct node *node)
{
    int count = slice_count(node);
    *timeline = (struct timeline){
        .node = node, .seconds = judged_seconds(node), .slice_seconds = count > 0 ? node->seconds / count : 0};
    GPU_EACH (gpu, node) {
        if (gpu_did_work(node, gpu->id))
            *ARRAY_PUSH(timeline->working_gpus) = gpu->id;
        timeline->has_unread_gpu |= gpu_work_is_unknown(node, gpu->id, timeline->seconds);
    }

    double affinity_cores = allotment_of_node(node).affinity_cores;
    for (int i = 0; i < count; i++) {
        struct slice *slice = ARRAY_PUSH(timeline->slices);
        slice->from = i * timeline->slice_seconds;
        slice->to = slice->from + timeline->slice_seconds;
        slice->seconds =
            timeline->seconds < node->seconds ? covered_between(node, slice->from, slice->to) : timeline->slice_seconds;
        slice->gpu_is_unread = timeline->has_unread_gpu;
        for (int signal = 0; signal < SIGNAL_COUNT; signal++)
            slice->of[signal] = NAN;
        fill_from_job_and_machine(node, slice);
        /* Ranks that are not bound have the same CPUs. */
        if (slice->of[SIGNAL_USABLE_CORES] > affinity_cores)
            slice->of[SIGNAL_USABLE_CORES] = fmax(affinity_cores, largest_in(node, METRIC_JOB_USABLE_CORES, slice));
    }
    ARRAY_EACH (uuid, timeline->working_gpus) {
        struct gpu_signals gpu = signals_of_gpu(timeline, *uuid);
        ARRAY_EACH (slice, timeline->slices)
            fill_from_gpu(node, &gpu, slice);
    }
    timeline_split_into_phases(timeline);
}

void timeline_free(struct timeline *timeline)
{
    free(timeline->slices.items);
    free((void *)timeline->working_gpus.items);
}

/* A region that lasts the whole run coincides with anything, and so says nothing. */
static const char *coinciding_region(const struct timeline *timeline, slice_test *test, const void *context)
{
    const char *name = NULL;
    double best = MIN_REGION_OVERLAP;
    ARRAY_EACH (region, timeline->node->regions.all) {
        double both = 0, either = 0;
        ARRAY_EACH (slice, timeline->slices) {
            double open = fmin(fmax(mean_in(region->seconds, slice), 0), 1), chosen = test(slice, context);
            both += open * chosen;
            either += fmax(open, chosen);
        }
        if (both > best * either && series_total(region->seconds) < WHOLE_RUN_SHARE * timeline->node->seconds) {
            best = both / either;
            name = entity_name(region->seconds->entity);
        }
    }
    return name;
}

struct stretch timeline_where(const struct timeline *timeline, slice_test *test, const void *context)
{
    struct stretch stretch = {.from = NAN, .to = NAN, .region = coinciding_region(timeline, test, context)};
    double known[SIGNAL_COUNT] = {0};
    ARRAY_EACH (slice, timeline->slices) {
        if (!test(slice, context))
            continue;
        stretch.seconds += slice->seconds;
        stretch.from = fmin(stretch.from, slice->from);
        stretch.to = slice->to;
        double weight = slice->seconds / timeline->slice_seconds;
        for (int signal = 0; signal < SIGNAL_COUNT; signal++) {
            known[signal] += isnan(slice->of[signal]) ? 0 : weight;
            stretch.mean[signal] += isnan(slice->of[signal]) ? 0 : weight * slice->of[signal];
        }
    }
    for (int signal = 0; signal < SIGNAL_COUNT; signal++)
        stretch.mean[signal] = known[signal] > 0 ? stretch.mean[signal] / known[signal] : NAN;
    return stretch;
}

double timeline_mean_where(const struct timeline *timeline, const struct series *series, slice_test *test,
                           const void *context)
{
    double sum = 0, count = 0;
    ARRAY_EACH (slice, timeline->slices) {
        double value = test(slice, context) ? mean_in(series, slice) : NAN;
        sum += isnan(value) ? 0 : value;
        count += !isnan(value);
    }
    return count > 0 ? sum / count : NAN;
}

struct stats timeline_gpu_work_between(const struct timeline *timeline, double from, double to)
{
    struct stats busiest = {NAN, NAN, NAN, 0};
    ARRAY_EACH (uuid, timeline->working_gpus) {
        struct stats use = series_between(gpu_work_series(timeline->node, *uuid), from, to);
        busiest.mean = fmax(busiest.mean, use.mean);
        busiest.maximum = fmax(busiest.maximum, use.maximum);
    }
    return busiest;
}

double timeline_quantile(const struct timeline *timeline, enum signal signal, double share)
{
    double values[MAX_SLICES];
    size_t count = 0;
    ARRAY_EACH (slice, timeline->slices)
        if (!isnan(slice->of[signal]))
            values[count++] = slice->of[signal];
    qsort(values, count, sizeof(*values), doubles_ascending);
    return count ? values[(size_t)lround(share * (double)(count - 1))] : NAN;
}
