#include "analysis/lost_cpu.h"

#include <math.h>

/* The kernel counts a wait only when it ends, so shorter slices would show more threads than there were. */
#define SHORTEST_SLICE_SECONDS 0.5
#define MAX_SLICES 100
#define LEAST_SEEN_SHARE 0.9

static double total_between(const struct node *node, enum metric_id metric, double from, double to)
{
    return fmax(node_sum_between(node, metric, from, to).mean * (to - from), 0);
}

/* Threads beyond the job's cores wait for the job itself. `wait_factor` makes up for the threads that were not seen. */
static double lost_until(const struct node *node, double end, double cores, double wait_factor)
{
    int slices = (int)fmax(fmin(end / SHORTEST_SLICE_SECONDS, MAX_SLICES), 1);
    double lost = 0, length = end / slices;
    for (int i = 0; i < slices; i++) {
        double from = i * length, to = from + length;
        double usable = fmin(cores, node_sum_between(node, METRIC_JOB_USABLE_CORES, from, to).maximum);
        double unused = usable * length - total_between(node, METRIC_JOB_CPU, from, to);
        lost += fmax(fmin(wait_factor * total_between(node, METRIC_JOB_CPU_WAIT, from, to), unused), 0);
    }
    return lost;
}

/* A thread's wait is last read at the last sample that finds it alive. */
static double last_sight_of_threads(const struct node *node)
{
    double last = 0;
    size_t cursor = 0;
    for (const struct series *threads; (threads = node_next_series(node, METRIC_JOB_RUNNABLE, &cursor));)
        last = fmax(last, threads->last_time);
    return last > 0 ? fmin(last, node->seconds) : node->seconds;
}

struct figure lost_cpu_of_node(const struct node *node, const struct ranks *ranks, const struct summary_job *job)
{
    double cpu = job->cpu_seconds.value, cores = job->cpu_cores_allowed.value, seen_cpu = 0;
    if (!figure_known(job->cpu_wait_seconds) || !figure_known(job->cpu_seconds))
        return figure_known(job->cpu_seconds) ? job->cpu_wait_seconds : job->cpu_seconds;
    ARRAY_EACH (rank, *ranks)
        seen_cpu += rank->remainder->sampled_cpu_seconds;
    double end = last_sight_of_threads(node), cpu_until_end = total_between(node, METRIC_JOB_CPU, 0, end);
    double wait_factor = seen_cpu > 0 ? fmax(cpu_until_end / seen_cpu, 1) : 1;
    double lost = lost_until(node, end, cores, wait_factor);

    /* After that, the threads are taken to have been ready as much as they were just before. */
    double recent = fmax(end - fmax(SHORTEST_SLICE_SECONDS, node->seconds - end), 0), rest = node->seconds - end;
    double recent_wait = wait_factor * total_between(node, METRIC_JOB_CPU_WAIT, recent, end);
    double ready = fmin((total_between(node, METRIC_JOB_CPU, recent, end) + recent_wait) / (end - recent), cores);
    /* A job that has only gone to sleep has lost nothing, so it loses at most twice as fast as before. */
    lost += fmax(fmin(ready * rest - (cpu - cpu_until_end), 2 * recent_wait * rest / (end - recent)), 0);

    double busy = node_total(node, METRIC_CPU_BUSY), stolen = node_total(node, METRIC_CPU_STEAL);
    lost =
        fmax(fmin(lost, busy + fmax(stolen, 0) - cpu), 0) + (stolen > 0 && busy > 0 ? stolen * fmin(cpu / busy, 1) : 0);
    struct figure figure = figure_derive(job->cpu_seconds, lost);
    return lost > 0 && wait_factor > 1 / LEAST_SEEN_SHARE
               ? figure_label(figure, QUALITY_ESTIMATED,
                              "threads that ended between samples are taken to have waited like the others")
               : figure;
}

/* What the node lost beyond the waits that were seen is shared out by CPU time. */
double lost_cpu_of_region(const struct summary_job *job, double seconds, double cpu_seconds, double wait_seconds)
{
    double lost = job->cpu_lost_seconds.value, unseen = fmax(lost - job->cpu_wait_seconds.value, 0);
    double unused = job->cpu_cores_allowed.value * seconds - cpu_seconds;
    /* Whatever it waited beyond its unused cores, it waited for its own threads. */
    double most = unused < 0 ? 0 : fmin(lost, unused);
    return fmin(wait_seconds + (cpu_seconds > 0 ? unseen * cpu_seconds / job->cpu_seconds.value : 0), most);
}
