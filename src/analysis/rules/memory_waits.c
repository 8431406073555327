/* Findings about a job that is slow for lack of memory. */
#include "analysis/allotment.h"
#include "analysis/rules/memory.h"
#include "base/units.h"

#include <math.h>

#define NOTABLE_BYTES_A_SECOND 2e5
#define NOTABLE_SWAPPED_BYTES (4 * MIB)
#define NOTABLE_BLOCKED_THREADS 0.3
#define NOTABLE_WAIT_SHARE 0.1
#define MIN_PERCENT_OF_RUN 10
#define SMALLEST_PAGE_BYTES 4096
#define MIN_REREADS 1.5
#define MIN_REACTIVATED_SHARE 0.05
#define AT_THE_LIMIT 0.95

bool waits_for_memory(const struct node_evidence *seen)
{
    return finding_exists(seen, RULE_SWAPPING) || finding_exists(seen, RULE_PAGE_CACHE_THRASHING) ||
           finding_exists(seen, RULE_MEMORY_THROTTLED);
}

static void note_need(struct finding *finding, const struct node_evidence *seen, double needed_bytes)
{
    finding->evidence.memory_limit_bytes = seen->job->memory_limit_bytes.value;
    finding->evidence.suggested_memory_bytes = needed_bytes;
}

/* Time in the kernel is no computing here, since that is where pages are reclaimed and read back. */
static bool computes_unhindered(const double *of)
{
    return of[SIGNAL_BUSIEST_THREAD] >= 85 && of[SIGNAL_USER_CORES] >= 0.7 * of[SIGNAL_CORES] &&
           !(of[SIGNAL_BLOCKED] >= NOTABLE_BLOCKED_THREADS);
}

/* Swapping is the machine's, and a mapped file causes major faults too. So the job must have pages in swap, and enough
 * must come back from there to explain its faults. */
bool slice_swaps(const struct slice *slice, const void *context)
{
    (void)context;
    const double *of = slice->of;
    return of[SIGNAL_MAJOR_FAULTS] >= 10 && !(of[SIGNAL_SWAPPED] < NOTABLE_SWAPPED_BYTES) &&
           of[SIGNAL_SWAP_IN] >= fmax(NOTABLE_BYTES_A_SECOND, of[SIGNAL_MAJOR_FAULTS] * SMALLEST_PAGE_BYTES / 2) &&
           !computes_unhindered(of);
}

void find_swapping(struct node_evidence *seen)
{
    struct stretch stretch = timeline_where(&seen->timeline, slice_swaps, seen);
    if (percent_of_run(seen, &stretch) < MIN_PERCENT_OF_RUN)
        return;
    const struct series *swap = node_series(seen->node, METRIC_SWAP_USED, NULL);
    double own = timeline_quantile(&seen->timeline, SIGNAL_SWAPPED, 1);
    /* Forked processes each count the pages that they share, so the machine's figure is a bound. */
    double swapped = own >= NOTABLE_SWAPPED_BYTES ? fmin(own, series_peak(swap))
                     : swap                       ? swap->maximum - swap->minimum
                                                  : 0;
    double needed = MEMORY_HEADROOM * (seen->job->peak_memory_bytes.value + swapped);
    struct finding *finding = finding_add(
        seen, "For %s of the run the job waited for its own memory, which came back from swap at %s/s.",
        format_percent(percent_of_run(seen, &stretch)).text, format_bytes(stretch.mean[SIGNAL_SWAP_IN]).text);
    finding_bound(finding, seen, &stretch, stretch.mean[SIGNAL_USER_CORES] / seen->cores_allowed);
    finding->evidence.swap_in_bytes_per_second = stretch.mean[SIGNAL_SWAP_IN];
    finding->evidence.swap_out_bytes_per_second = stretch.mean[SIGNAL_SWAP_OUT];
    finding->evidence.major_faults_per_second = stretch.mean[SIGNAL_MAJOR_FAULTS];
    note_need(finding, seen, needed);
    finding_advise(finding, "Give it memory that nothing else needs (%s), or work on less at a time.",
                   memory_request_for(finding, seen, needed).text);
}

/* Refaults are the cgroup's. They are taken for the job's if it reads about as much. */
static bool rereads_dropped_pages(const struct slice *slice, const void *seen)
{
    const double *of = slice->of;
    double refaulted = of[SIGNAL_REFAULTED];
    return refaulted >= fmax(NOTABLE_BYTES_A_SECOND, of[SIGNAL_READ] / 2) && of[SIGNAL_READ] >= refaulted / 2 &&
           !computes_unhindered(of) && !slice_has_busy_gpu(slice, seen);
}

void find_page_cache_thrashing(struct node_evidence *seen)
{
    struct stretch stretch = timeline_where(&seen->timeline, rereads_dropped_pages, seen);
    const double *mean = stretch.mean;
    if (percent_of_run(seen, &stretch) < MIN_PERCENT_OF_RUN ||
        !(fmax(mean[SIGNAL_BLOCKED], mean[SIGNAL_RECLAIM_STALL]) >= NOTABLE_WAIT_SHARE))
        return;
    const struct summary_job *job = seen->job;
    struct allotment allotment = allotment_of_node(seen->node);
    double limit = job->memory_limit_bytes.value, held = fmax(allotment.peak_cgroup_memory_bytes, 0);
    double room = fmax(limit - held, 0), refaulted = allotment.refaulted_bytes;
    double new_bytes = fmax(job->read_bytes.value - refaulted, 0) + job->written_bytes.value;
    /* One pass over a file refaults too, if an earlier command had read it. So the job must have brought the data in
     * itself, or the kernel must have found the pages to be in steady use. */
    bool saw_first_pass = new_bytes >= room / 2;
    if (!(saw_first_pass && refaulted >= MIN_REREADS * new_bytes) &&
        !(allotment.reactivated_bytes >= MIN_REACTIVATED_SHARE * refaulted && refaulted >= room / 2))
        return;
    double needed = new_bytes > room ? MEMORY_HEADROOM * (held + new_bytes) : 2 * limit;
    struct finding *finding = finding_add(
        seen,
        "The limit of %s left %s for caching files, so for %s of the run the job read the same data again, at %s/s.",
        format_bytes(limit).text, format_bytes(room).text, format_percent(percent_of_run(seen, &stretch)).text,
        format_bytes(mean[SIGNAL_REFAULTED]).text);
    /* What can go is the time in the kernel and in waiting for storage, and not that in which the job sleeps. */
    double active = mean[SIGNAL_CORES] + fmax(mean[SIGNAL_BLOCKED], 0);
    finding_bound(finding, seen, &stretch, 1 - (active - mean[SIGNAL_USER_CORES]) / fmax(active, 1));
    finding->evidence.refaulted_bytes = refaulted;
    finding->evidence.cache_room_bytes = room;
    finding->evidence.memory_stall_percent = 100 * mean[SIGNAL_RECLAIM_STALL];
    note_need(finding, seen, needed);
    finding_advise(finding,
                   "Files that it reads count against the limit. Make room for them (%s), or finish with one part of "
                   "the data before the next.",
                   memory_request_for(finding, seen, needed).text);
}

/* Without pressure files, the pauses show as blocked threads, and as the time in which the recorder was paused too. */
static double paused_seconds(const struct node_evidence *seen, const struct allotment *allotment, struct stats blocked)
{
    const struct summary_job *job = seen->job;
    double wall = seen->node->seconds, threads = fmax(fmin(job->peak_threads.value, seen->cores_allowed), 1);
    double observed = wall - blocked.seconds * (1 - fmin(blocked.mean, 1));
    /* The cgroup's stalls may be a neighbour's, so the job's own computing bounds them. */
    return fmin(fmin(allotment->reclaim_stall_seconds, observed), wall - job->user_seconds.value / threads);
}

void find_memory_throttling(struct node_evidence *seen)
{
    struct allotment allotment = allotment_of_node(seen->node);
    double wall = seen->node->seconds, limit = allotment.cgroup_memory_bytes;
    double own = seen->job->peak_memory_bytes.value, mapped = seen->job->peak_mapped_file_bytes.value;
    double held = fmax(allotment.peak_cgroup_memory_bytes, own - fmax(mapped, 0));
    if (!allotment.limit_throttles || !(held >= AT_THE_LIMIT * limit) || waits_for_memory(seen))
        return;
    struct stats blocked = node_sum_between(seen->node, METRIC_JOB_BLOCKED, 0, wall);
    double paused = paused_seconds(seen, &allotment, blocked);
    if (!(100 * paused >= MIN_PERCENT_OF_RUN * wall) || (own < limit / 2 && !(blocked.mean > 0)))
        return;
    struct finding *finding =
        finding_add(seen,
                    "Memory reached %s, and for passing the memory.high limit of %s the kernel paused the job for %s "
                    "of the run.",
                    format_bytes(held).text, format_bytes(limit).text, format_percent(100 * paused / wall).text);
    finding_bound_share(finding, paused / wall, wall);
    finding->evidence.paused_seconds = paused;
    finding->evidence.peak_memory_bytes = held;
    /* Only a job that got to its end has shown all that it needs. */
    double needed = (ranks_exit_code(seen->node) == 0 ? MEMORY_HEADROOM : 2) * held;
    note_need(finding, seen, needed);
    finding_advise(finding, "Raise the limit (%s), or work on less at a time.",
                   memory_request_for(finding, seen, needed).text);
}
