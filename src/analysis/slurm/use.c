#include "analysis/slurm/use.h"

#include "base/text.h"

static struct figure peak_cpus(const struct summary *summary)
{
    struct figure peak = summary->resource_utilization.peak_cpu;
    double cpus = peak.value / 100 * summary->job.cpu_cores_allowed.value;
    return figure_derive(peak, isnan(cpus) ? NAN : fmax(cpus, summary->job.mean_cores.value));
}

/* Files in /dev/shm count against the request too, and only the cgroup shows them. */
static struct figure memory_on(const struct summary_node *node)
{
    struct figure peak = node->job.peak_memory_bytes;
    return figure_derive(peak, fmax(peak.value, node->job.peak_cgroup_memory_bytes));
}

struct figure slurm_node_memory_used(const struct slurm_job *job)
{
    struct figure most = figure_none("there is no recording");
    ARRAY_EACH (node, job->summary->nodes)
        most = figure_larger(most, memory_on(node));
    return most;
}

double slurm_tasks_sharing_peak(const struct slurm_job *job)
{
    double most_of_task = 0;
    if (job->ranks == job->tasks)
        ARRAY_EACH (node, job->summary->nodes)
            most_of_task = fmax(most_of_task, memory_on(node).value / fmax((double)node->ranks.count, 1));
    return most_of_task > 0 ? slurm_node_memory_used(job).value / most_of_task : INFINITY;
}

/* Slurm counts each MIG slice as a GPU. */
static double count_given(const struct summary_gpu *gpu)
{
    return fmax((double)gpu->mig_slices.count, 1);
}

/* The job may have used any of a card's slices, unless its memory shows which. */
static double count_used(const struct summary_gpu *gpu)
{
    double used = 0;
    if (gpu->used_by_job == ANSWER_NO)
        return 0;
    ARRAY_EACH (slice, gpu->mig_slices)
        used += slice->job_peak_memory_bytes.value != 0;
    return used ? used : count_given(gpu);
}

double slurm_most_gpus_on_node(const struct slurm_job *job)
{
    struct text_index hosts = {0};
    double most = 0, *counts = xcalloc(job->summary->gpus.count, sizeof(double));
    for (size_t i = 0; i < job->summary->gpus.count; i++) {
        const struct summary_gpu *gpu = &job->summary->gpus.items[i];
        double *count = &counts[text_index_add(&hosts, text_or(gpu->host, ""), i)];
        *count += count_used(gpu);
        most = fmax(most, *count);
    }
    text_index_free(&hosts);
    free(counts);
    return most;
}

static struct figure gpus_used(const struct slurm_job *job)
{
    struct figure used = figure_measured(0);
    double read = 0;
    ARRAY_EACH (gpu, job->summary->gpus) {
        used.value += count_used(gpu);
        read += count_given(gpu);
        if (gpu->used_by_job == ANSWER_UNKNOWN)
            used = figure_label(used, QUALITY_PARTIAL, "it is unknown whose processes ran on some of the GPUs");
    }
    if (job->gpus > 0 && !job->summary->gpus.count)
        return figure_unavailable("no GPU could be read");
    return read < job->gpus ? figure_label(used, QUALITY_PARTIAL, "not every GPU was read") : used;
}

void slurm_put_use(struct slurm_amounts *used, const struct slurm_job *job)
{
    used->nodes = figure_measured((double)job->summary->nodes.count);
    used->cpus = peak_cpus(job->summary);
    used->node_memory_bytes = slurm_node_memory_used(job);
    used->gpus = gpus_used(job);
    used->seconds = figure_derive(job->summary->run.wall_seconds, slurm_job_seconds(job));
    if (isnan(job->seconds_before))
        used->seconds =
            figure_label(used->seconds, QUALITY_PARTIAL, "it is unknown how long the job ran before this command");
}
