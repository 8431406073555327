/* Findings about GPUs that are starved of input. */
#include "analysis/rules/finding.h"
#include "analysis/rules/gpu_code.h"
#include "analysis/rules/io_waits.h"
#include "base/buffer.h"
#include "base/units.h"

#include <math.h>
#include <stdio.h>

#define MIN_STARVED_PERCENT_OF_STEADY 30
#define MAX_ADVISED_CORES 128
#define MIN_TOLD_BYTES_A_SECOND 1e4

static bool is_starved(const struct slice *slice)
{
    return slice->phase == PHASE_STEADY && slice->of[SIGNAL_GPU_USE] < STARVED_GPU_PERCENT &&
           !slice_has_busy_gpu(slice, NULL);
}

static bool is_starved_by_io(const struct slice *slice, const void *seen)
{
    return is_starved(slice) && (slice_waits_for_storage(slice, seen) || slice_waits_for_network(slice, seen));
}

/* One saturated loader is enough, however many cores idle beside it. So is a loop that loads and then computes. */
static bool is_starved_by_cpu(const struct slice *slice, const void *context)
{
    const struct node_evidence *seen = context;
    const double *of = slice->of;
    /* On a busy machine a thread that never rests gets only a part of a core. A profile can still name its code. */
    double slowdown = seen->path.steps.count && of[SIGNAL_WAITING] > 0 ? 1 + of[SIGNAL_WAITING] / of[SIGNAL_CORES] : 1;
    bool fills_the_gaps = of[SIGNAL_BUSIEST_THREAD] * slowdown >= 0.7 * (100 - of[SIGNAL_GPU_USE]);
    bool lacks_cores =
        of[SIGNAL_CORES] + fmax(of[SIGNAL_WAITING], 0) >= 0.85 * fmin(seen->cores_allowed, of[SIGNAL_USABLE_CORES]);
    return is_starved(slice) && (fills_the_gaps || lacks_cores) && !is_starved_by_io(slice, seen);
}

/* Gives NULL unless it holds for a good part of the steady work. The bound covers all of that, as a fix helps all. */
static struct finding *add_starvation(struct node_evidence *seen, const struct stretch *starved, const char *cause)
{
    struct stretch steady = timeline_where(&seen->timeline, slice_is_steady, seen);
    if (!(100 * starved->seconds / steady.seconds >= MIN_STARVED_PERCENT_OF_STEADY))
        return NULL;
    struct finding *finding =
        finding_add(seen, "The %s was only %s busy for %s, while %s.", busiest_gpu_words(seen),
                    format_percent(starved->mean[SIGNAL_GPU_USE]).text, format_duration(starved->seconds).text, cause);
    finding_bound(finding, seen, &steady, steady.mean[SIGNAL_GPU_USE] / 100);
    double most_gain = finding->most_gain;
    finding_bound(finding, seen, starved, starved->mean[SIGNAL_GPU_USE] / 100);
    finding->most_gain = fmax(finding->most_gain, most_gain);
    finding->evidence.mean_utilization_percent = starved->mean[SIGNAL_GPU_USE];
    finding->evidence.mean_cores = starved->mean[SIGNAL_CORES];
    return finding;
}

static void advise_without_table(struct finding *finding, double needed, bool has_cores, bool is_hopeless)
{
    if (is_hopeless)
        finding_advise(finding,
                       "More cores would hardly fill the GPU. Cache the preprocessing, or move it to the GPU.");
    else if (!has_cores)
        finding_advise(finding, "Cache the preprocessing, move it to the GPU, or spread it over more processes.");
    else if (finding->code.count)
        finding_advise(finding, "Do that work in %.0f other processes while the GPU works, or once beforehand.",
                       needed);
    else
        finding_advise(finding,
                       "Prepare batches in %.0f parallel processes. If the busy thread is the training loop itself, "
                       "double the batch size.",
                       needed);
}

void find_gpus_starved_by_cpu(struct node_evidence *seen)
{
    if (!seen->timeline.working_gpus.count)
        return;
    struct stretch starved = timeline_where(&seen->timeline, is_starved_by_cpu, seen);
    const double *mean = starved.mean;
    double allowed = seen->cores_allowed,
           needed =
               ceil(fmin(mean[SIGNAL_CORES] * 100 / fmax(mean[SIGNAL_GPU_USE], 1), 16 * fmax(mean[SIGNAL_CORES], 1)));
    bool lacks_cores = mean[SIGNAL_CORES] >= 0.85 * allowed;
    char cause[120];
    if (lacks_cores)
        snprintf(cause, sizeof(cause), "the job used all of its %s core%s", format_number(allowed).text,
                 PLURAL(allowed));
    else
        snprintf(cause, sizeof(cause), "the job's busiest thread used %s of a core%s",
                 format_percent(mean[SIGNAL_BUSIEST_THREAD]).text,
                 mean[SIGNAL_WAITING] > mean[SIGNAL_CORES] / 2 ? ", and often waited for one" : "");
    struct finding *finding = add_starvation(seen, &starved, cause);
    if (!finding)
        return;
    finding->evidence.busiest_thread_percent = mean[SIGNAL_BUSIEST_THREAD];
    finding->evidence.cores_allowed = allowed;
    needed = fmax(needed, lacks_cores ? floor(allowed) + 1 : 2);
    bool is_hopeless = needed > fmax(allowed, MAX_ADVISED_CORES);
    finding->evidence.needed_cores = is_hopeless ? NAN : needed;
    if (!finding_add_starving_code(finding, seen, is_starved_by_cpu, ROLE_RUNS))
        advise_without_table(finding, needed, needed <= allowed, is_hopeless);
    if (needed <= allowed || is_hopeless || (finding->code.count && !lacks_cores))
        return;
    struct buffer advice = {0};
    buffer_add(&advice, finding->advice);
    finding_advise(finding, "%s Filling the GPU takes about %.0f cores (%s).", buffer_text(&advice), needed,
                   seen->under_slurm ? finding_ask_slurm(finding, SLURM_NODE_CPUS, needed)
                                     : "run it where it has as many");
    buffer_free(&advice);
}

static void add_starvation_by_small_operations(struct node_evidence *seen, const struct stretch *starved)
{
    struct finding *finding =
        add_starvation(seen, starved, "the job waited for an NFS server to open or look up files");
    if (!finding)
        return;
    finding->evidence.nfs_requests_per_second = starved->mean[SIGNAL_NFS_REQUESTS];
    finding->evidence.blocked_threads = starved->mean[SIGNAL_BLOCKED];
    finding_advise(finding,
                   "Each file costs round trips to the server. Pack small files into shards, or copy them to a "
                   "local SSD or /dev/shm as one archive.");
    finding_add_starving_code(finding, seen, is_starved_by_io, ROLE_WAITS_OUTSIDE);
}

static bool is_starved_otherwise(const struct slice *slice, const void *seen)
{
    return is_starved(slice) && !is_starved_by_cpu(slice, seen);
}

/* Slow answers move too few bytes to show in the counters. */
static void add_starvation_by_latency(struct node_evidence *seen)
{
    struct stretch starved = timeline_where(&seen->timeline, is_starved_otherwise, seen);
    double idle_seconds = starved.seconds * (1 - starved.mean[SIGNAL_GPU_USE] / 100);
    if (!(seconds_waiting_for_data(seen, is_starved_otherwise) > idle_seconds / 2))
        return;
    struct finding *finding = add_starvation(seen, &starved, "the job waited for data");
    if (finding && !finding_add_starving_code(finding, seen, is_starved_otherwise, ROLE_WAITS_OUTSIDE))
        finding_advise(finding, "Fetch the next data in other threads or processes while the GPU works.");
}

void find_gpus_starved_by_io(struct node_evidence *seen)
{
    if (!seen->timeline.working_gpus.count)
        return;
    struct stretch starved = timeline_where(&seen->timeline, is_starved_by_io, seen);
    const double *mean = starved.mean;
    if (storage_waits_are_small_operations(mean)) {
        add_starvation_by_small_operations(seen, &starved);
        return;
    }
    double stored = fmax(storage_read_rate(mean), storage_write_rate(mean)), rate = fmax(stored, mean[SIGNAL_RECEIVED]);
    bool writes = rate == storage_write_rate(mean) && rate > 0;
    if (!(rate > MIN_TOLD_BYTES_A_SECOND))
        rate = mean[SIGNAL_TOTAL_READ];
    char cause[120];
    snprintf(cause, sizeof(cause), "the job waited to %s %s/s",
             writes                          ? "write"
             : rate == mean[SIGNAL_RECEIVED] ? "receive"
                                             : "read",
             format_bytes(rate).text);
    struct finding *finding = add_starvation(seen, &starved, cause);
    if (!finding) {
        add_starvation_by_latency(seen);
        return;
    }
    finding->evidence.bytes_per_second = rate;
    finding->evidence.blocked_threads = mean[SIGNAL_BLOCKED];
    finding_advise(finding, "Filling the GPU takes about %s/s. %s",
                   format_bytes(rate * 100 / fmax(mean[SIGNAL_GPU_USE], 1)).text,
                   writes ? "Write from a background thread, in larger pieces, and without an fsync for each step."
                          : "Copy the data to a local SSD or /dev/shm, pack small files into shards, and read ahead "
                            "in several processes.");
    finding_add_starving_code(finding, seen, is_starved_by_io, ROLE_WAITS_OUTSIDE);
}
