/* Findings about the CPU. While the GPU is busy the CPU holds nothing back, so that time is left out. */
#include "analysis/rules/cpu.h"

#include "analysis/rules/finding_code.h"
#include "analysis/rules/nested_pools.h"
#include "base/units.h"

#include <math.h>

#define MIN_SERIAL_PERCENT 35
#define CROWDED_THREADS_A_CORE 2.5
#define CROWDED_THREADS_A_BOUND_CORE 1.7
#define SWARM_A_CORE 8

/* Gives the CPUs that the job would have kept busy. Threads that end between samples show only in the snapshots. */
static double demand(const double *of)
{
    return fmax(of[SIGNAL_CORES] + fmax(of[SIGNAL_WAITING], 0), of[SIGNAL_RUNNABLE]);
}

double usable_cores(const struct node_evidence *seen, const double *of)
{
    return isnan(of[SIGNAL_USABLE_CORES]) ? seen->affinity_cores : of[SIGNAL_USABLE_CORES];
}

static bool is_throttled(const struct slice *slice, const void *context)
{
    const double *of = slice->of;
    return of[SIGNAL_THROTTLED] >= THROTTLED_PERIODS && !slice_has_busy_gpu(slice, context) &&
           fmin(demand(of), usable_cores(context, of)) > (1 + LOST_SHARE) * of[SIGNAL_CORES];
}

void find_cpu_throttling(struct node_evidence *seen)
{
    struct stretch stretch = timeline_where(&seen->timeline, is_throttled, seen);
    if (percent_of_run(seen, &stretch) < MIN_PERCENT_OF_RUN)
        return;
    const double *mean = stretch.mean;
    double wanted = fmin(ceil(demand(mean) - 0.1), seen->affinity_cores);
    struct finding *finding =
        finding_add(seen,
                    "For %s of the run the CPU quota of %s core%s paused the job in %s of its periods, while %s "
                    "threads were ready to run.",
                    format_percent(percent_of_run(seen, &stretch)).text, format_number(seen->quota_cores).text,
                    PLURAL(seen->quota_cores), format_percent(100 * mean[SIGNAL_THROTTLED]).text,
                    format_number(round(demand(mean) * 10) / 10).text);
    finding_bound(finding, seen, &stretch, mean[SIGNAL_CORES] / fmax(wanted, 1));
    finding->evidence.quota_cores = seen->quota_cores;
    finding->evidence.throttled_percent = 100 * mean[SIGNAL_THROTTLED];
    finding->evidence.mean_cores = mean[SIGNAL_CORES];
    finding->evidence.ready_threads = demand(mean);
    wanted = fmax(wanted, floor(seen->quota_cores) + 1);
    finding_advise(
        finding,
        "Raise the quota: docker run --cpus=%.0f, limits.cpu: %.0f in Kubernetes, or CPUQuota=%.0f%% in systemd.",
        wanted, wanted, 100 * wanted);
}

static bool is_bound_too_tightly(const struct node_evidence *seen, const double *of)
{
    return usable_cores(seen, of) <= seen->cores_allowed / 2;
}

static bool is_oversubscribed(const struct slice *slice, const void *context)
{
    const double *of = slice->of;
    double cores = usable_cores(context, of);
    double crowd = is_bound_too_tightly(context, of) ? CROWDED_THREADS_A_BOUND_CORE : CROWDED_THREADS_A_CORE;
    return demand(of) >= crowd * cores && of[SIGNAL_CORES] >= (1 - LOST_SHARE) * cores &&
           !slice_has_busy_gpu(slice, context);
}

void find_cpu_oversubscription(struct node_evidence *seen)
{
    if (find_nested_pools(seen))
        return;
    struct stretch stretch = timeline_where(&seen->timeline, is_oversubscribed, seen);
    if (percent_of_run(seen, &stretch) < MIN_PERCENT_OF_RUN)
        return;
    const double *mean = stretch.mean;
    double cores = round(usable_cores(seen, mean)), threads = demand(mean);
    bool bound = is_bound_too_tightly(seen, mean);
    struct finding *finding = finding_add(seen,
                                          "For %s of the run, %.0f threads were ready to run on %.0f core%s%s, and "
                                          "spent %s of their time waiting for a turn.",
                                          format_percent(percent_of_run(seen, &stretch)).text, threads, cores,
                                          PLURAL(cores), bound ? " that they are bound to" : "",
                                          format_percent(100 * (1 - mean[SIGNAL_CORES] / threads)).text);
    /* Threads that spin while they wait for each other look like work, so the whole span is the only sure bound. */
    finding_bound(finding, seen, &stretch, 0);
    finding->priority *= 0.5;
    finding->evidence.ready_threads = threads;
    finding->evidence.usable_cores = cores;
    finding->evidence.context_switches_per_second = mean[SIGNAL_SWITCHES];
    /* Separate tasks, as those of make -j, mostly just take turns, and lose little by it. */
    bool are_tasks = !bound && series_mean(node_series(seen->node, METRIC_JOB_THREADS, NULL)) <
                                   1.2 * series_mean(node_series(seen->node, METRIC_JOB_PROCESSES, NULL));
    struct code_places crowded;
    code_places_where(&crowded, seen, is_oversubscribed, seen, NULL);
    const struct code_place *place = code_is_judged(seen) ? code_places_heaviest(&crowded, WAIT_NONE) : NULL;
    struct advice advice = {0};
    if (place) {
        finding_say(finding, "They were chiefly in %s.", place_activity(place).text);
        finding_add_code(finding, place, finding->to - finding->from);
        advice = advice_for(place, CASE_CROWDED, cores);
    }
    /* Threads lose much only if they wait for each other, which a profile shows as a parallel runtime's frames. */
    if (!bound && threads < SWARM_A_CORE * cores && (are_tasks || (place && !advice.is_fault)))
        finding->severity = SEVERITY_INFO;
    code_places_free(&crowded);
    if (bound)
        finding_advise(finding, "Let it use all its %.0f cores: drop the binding or the taskset.", seen->cores_allowed);
    else if (*advice.text)
        finding_advise(finding, "%s", advice.text);
    else if (are_tasks)
        finding_advise(finding, "Run %.0f at a time. That saves memory, and time if they wait for each other.", cores);
    else
        finding_advise(finding, "Keep processes times threads at %.0f.", cores);
}

static bool is_serial(const struct slice *slice, const void *context)
{
    (void)context;
    const double *of = slice->of;
    return of[SIGNAL_CORES] >= 0.75 && of[SIGNAL_CORES] + fmax(of[SIGNAL_WAITING], 0) <= 1.3;
}

void find_serial_work(struct node_evidence *seen)
{
    struct stretch stretch = timeline_where(&seen->timeline, is_serial, seen);
    double cores = seen->cores_allowed, percent = percent_of_run(seen, &stretch);
    if (!(cores >= 2) || seen->timeline.working_gpus.count || seen->timeline.has_unread_gpu ||
        percent < MIN_SERIAL_PERCENT)
        return;
    bool takes_turns = stretch.mean[SIGNAL_BUSIEST_THREAD] < 60 && stretch.mean[SIGNAL_SWITCHES] > 100;
    struct finding *finding = finding_add(seen, "The job used one of its %s cores for %s of the run%s.",
                                          format_number(cores).text, format_percent(percent).text,
                                          takes_turns ? ", with several threads or processes taking turns" : "");
    finding_bound(finding, seen, &stretch, stretch.mean[SIGNAL_CORES] / cores);
    /* Much work is serial by nature. Where something else makes it so, another rule warns. */
    bool is_bound = stretch.mean[SIGNAL_USABLE_CORES] < 1.5 &&
                    series_peak(node_series(seen->node, METRIC_JOB_USABLE_CORES, NULL)) < 1.5;
    finding->severity = SEVERITY_INFO;
    finding->evidence.mean_cores = stretch.mean[SIGNAL_CORES];
    finding->evidence.cores_allowed = cores;
    finding->evidence.busiest_thread_percent = stretch.mean[SIGNAL_BUSIEST_THREAD];
    finding_ask_slurm(finding, SLURM_NODE_CPUS, 1);
    const char *otherwise =
        percent >= 80 && seen->under_slurm ? "If it cannot be split, ask for less: " SLURM_CHANGE_WORDS "." : "";
    if (is_bound && !seen->is_launched)
        finding_advise(finding, "It is bound to one core. To use %.0f, drop the taskset or binding first.%s%s",
                       floor(cores), *otherwise ? " " : "", otherwise);
    else if (seen->is_launched && seen->ranks > 1)
        finding_advise(finding, "Only one of a node's %zu ranks worked at a time. Give the others a part of that work.",
                       seen->ranks);
    else if (seen->is_launched)
        finding_advise(finding, "Start %.0f ranks on each node.%s%s", floor(cores), *otherwise ? " " : "", otherwise);
    else
        finding_advise(finding, "%s", otherwise);
}
