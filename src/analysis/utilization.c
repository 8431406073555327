#include "analysis/utilization.h"

#include "analysis/gpu/totals.h"

#include <math.h>

/* CPU counters move in steps, so a peak is taken over at least this long. */
#define PEAK_WINDOW_SECONDS 0.5

static struct figure peak_cpu(const struct series *cores, double interval, const struct summary *summary,
                              struct figure mean)
{
    double wall = summary->run.wall_seconds.value, peak = NAN;
    int windows = wall > 0 ? (int)fmax(fmin(wall / PEAK_WINDOW_SECONDS, SERIES_BUCKETS), 1) : 0;
    double width = wall / fmax(windows, 1);
    /* In a long run a window holds many samples, each long enough to count. But ranks' peaks need not coincide. */
    bool takes_samples = width > 2 * interval && interval >= PEAK_WINDOW_SECONDS && summary->ranks.count <= 1;
    for (int i = 0; i < windows; i++) {
        struct stats stats = series_between(cores, i * width, (i + 1) * width);
        peak = fmax(peak, fmax(takes_samples ? stats.maximum : stats.mean, 0));
    }
    return figure_derive(mean, fmin(fmax(100 * peak / summary->job.cpu_cores_allowed.value, mean.value), 100));
}

void utilization_set(struct summary *summary, const struct series *cores, double interval)
{
    struct figure cpu = summary->job.cpu_percent, memory = summary->job.mean_memory_bytes;
    cpu = figure_derive(cpu, fmin(cpu.value, 100));
    memory = figure_derive(memory, 100 * memory.value / summary->job.memory_limit_bytes.value);
    struct figure gpu = GPU_TOTALS(summary, mean_utilization_percent).mean;
    struct figure peak_gpu = GPU_TOTALS(summary, peak_utilization_percent).largest;
    /* The GPUs of a node that is missing are not even listed. */
    if (summary->missing_ranks.count) {
        gpu = figure_label(gpu, QUALITY_PARTIAL, "%s", figure_reason(cpu));
        peak_gpu = figure_label(peak_gpu, QUALITY_PARTIAL, "%s", figure_reason(cpu));
    }

    const struct figure means[] = {cpu, gpu, memory};
    struct figure sum = figure_none("no mean is known");
    double least = NAN, most = NAN, count = 0;
    for (size_t i = 0; i < COUNT_OF(means); i++) {
        if (figure_known(means[i])) {
            sum = figure_add(sum, means[i]);
            least = fmin(least, means[i].value);
            most = fmax(most, means[i].value);
            count++;
        }
    }
    struct summary_utilization *use = &summary->resource_utilization;
    use->avg_cpu_utilization = cpu;
    use->avg_gpu_utilization = gpu;
    use->avg_memory_utilization = memory;
    use->peak_cpu = peak_cpu(cores, interval, summary, cpu);
    use->peak_gpu = peak_gpu;
    use->peak_memory = summary->job.peak_memory_percent;
    use->utilization_balance = figure_derive(sum, most > 0 ? least / most : 1);
    use->resource_efficiency = figure_derive(sum, sum.value / (100 * fmax(count, 1)));
}
