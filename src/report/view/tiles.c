#include "report/view/tiles.h"

#include "analysis/gpu/totals.h"
#include "report/field_words.h"
#include "report/view/facts.h"

#include <math.h>

static struct tile *add(struct tiles *tiles, const char *title, enum unit unit, struct figure figure)
{
    struct tile *tile = ARRAY_PUSH(*tiles);
    *tile = (struct tile){title, figure, unit_quantity(unit, figure.value, NULL),
                          unit == UNIT_PERCENT ? figure.value / 100 : NAN};
    return tile;
}

static void add_duration(struct tiles *tiles, const struct summary_run *run)
{
    struct tile *tile = add(tiles, "Duration", UNIT_SECONDS, run->wall_seconds);
    if (run->samples.value >= 0 && run->mode != MODE_TOTALS)
        buffer_printf(&tile->detail, "%.0f reading%s", run->samples.value, PLURAL(run->samples.value));
}

static void add_cpu(struct tiles *tiles, const struct summary_job *job)
{
    struct tile *tile = add(tiles, "CPU use", UNIT_PERCENT, job->cpu_percent);
    double cores = job->mean_cores.value, allowed = job->cpu_cores_allowed.value;
    if (cores >= 0 && allowed > 0)
        buffer_printf(&tile->detail, "%s of %s core%s", format_cores(cores).text, format_number(allowed).text,
                      PLURAL(allowed));
}

static void add_peak(struct tiles *tiles, const char *title, struct figure peak, double limit)
{
    struct tile *tile = add(tiles, title, UNIT_BYTES, peak);
    tile->share = limit > 0 ? peak.value / limit : NAN;
    if (tile->share >= 0)
        buffer_printf(&tile->detail, "%s of %s", format_percent(100 * peak.value / limit).text,
                      format_bytes(limit).text);
}

static void add_gpu_use(struct tiles *tiles, const struct summary *summary)
{
    bool is_moment = summary_is_of_one_moment(summary);
    struct gpu_totals use =
        is_moment ? GPU_TOTALS(summary, peak_utilization_percent) : GPU_OWN_TOTALS(summary, mean_utilization_percent);
    struct tile *tile = add(tiles, "GPU use", UNIT_PERCENT, use.mean);
    size_t unused = gpus_unused_by_job(summary), count = summary->gpus.count;
    bool is_shared = GPU_TOTALS(summary, others_mean_utilization_percent).largest.value >= 1;
    if (count == 1)
        buffer_add(&tile->detail, unused      ? "not used by this job"
                                  : is_shared ? "the job's part of a shared card"
                                  : is_moment ? "at that moment"
                                              : "mean of the run");
    else if (unused)
        buffer_printf(&tile->detail, "%zu GPUs, %zu unused", count, unused);
    else if (use.known)
        buffer_printf(&tile->detail, "mean of %zu GPU%s", use.known, PLURAL(use.known));
    if (count > 1)
        buffer_add(&tile->detail, is_shared   ? "\nthe job's part, over the run"
                                  : is_moment ? "\nat that moment"
                                              : "\nover the run");
}

static void add_gpu_memory(struct tiles *tiles, const struct summary *summary)
{
    struct gpu_totals peak = GPU_OWN_TOTALS(summary, peak_memory_bytes);
    add_peak(tiles, "Peak GPU memory", peak.largest, summary->gpus.items[peak.largest_index].memory_total_bytes.value);
}

static void add_storage(struct tiles *tiles, const struct summary_job *job)
{
    struct tile *tile = add(tiles, "Storage I/O", UNIT_BYTES, figure_add(job->read_bytes, job->written_bytes));
    buffer_printf(&tile->detail, "%s read\n%s written", format_bytes(job->read_bytes.value).text,
                  format_bytes(job->written_bytes.value).text);
}

static void add_energy(struct tiles *tiles, const struct summary *summary)
{
    const struct energy_figures *energy = summary->run.source ? &summary->energy.metered : &summary->energy.job;
    bool is_of_gpus = summary->run.source && summary->gpus.count &&
                      (figure_known(energy->joules) ? energy->joules.value == energy->gpu_joules.value
                                                    : !figure_known(energy->gpu_joules));
    struct tile *tile =
        add(tiles, is_of_gpus ? "GPU energy" : "Energy", UNIT_JOULES, is_of_gpus ? energy->gpu_joules : energy->joules);
    if (figure_known(energy->co2_grams))
        buffer_printf(&tile->detail, "%s of CO₂", format_mass(energy->co2_grams.value).text);
    if (figure_known(energy->cost))
        buffer_printf(&tile->detail, "\ncost %s",
                      unit_quantity(UNIT_MONEY, energy->cost.value, summary->run.factors.price_unit).text);
}

struct tiles tiles_of(const struct summary *summary)
{
    const struct summary_node *node = summary_first_node(summary);
    bool has_job = !summary->run.source;
    bool is_of_one_chip = !has_job && summary->nodes.count == 1 && summary->gpus.count &&
                          summary->gpus.items[0].shares_system_memory == ANSWER_YES;
    struct tiles tiles = {0};
    add_duration(&tiles, &summary->run);
    if (summary->gpus.count && summary->run.mode != MODE_TOTALS) {
        add_gpu_use(&tiles, summary);
        if (is_of_one_chip)
            add_peak(&tiles, "Peak shared memory", node->machine.peak_memory_bytes, node->system.memory_total_bytes);
        else
            add_gpu_memory(&tiles, summary);
    }
    if (is_of_one_chip)
        buffer_add(&add(&tiles, "CPU use", UNIT_PERCENT, node->machine.cpu_percent)->detail, "of the whole machine");
    if (has_job) {
        add_cpu(&tiles, &summary->job);
        add_peak(&tiles, "Peak memory", summary->job.peak_memory_bytes, summary->job.memory_limit_bytes.value);
        if (figure_known(summary->job.memory_growth_bytes))
            buffer_add(&add(&tiles, "Memory growth", UNIT_BYTES, summary->job.memory_growth_bytes)->detail,
                       "from the start to the peak");
        add_storage(&tiles, &summary->job);
    }
    struct gpu_totals watts = GPU_TOTALS(summary, peak_watts);
    if (summary_is_of_one_moment(summary) && watts.known)
        buffer_add(&add(&tiles, "GPU power", UNIT_WATTS, watts.sum)->detail, "at that moment");
    else
        add_energy(&tiles, summary);
    return tiles;
}

void tiles_free(struct tiles *tiles)
{
    ARRAY_EACH (tile, *tiles)
        buffer_free(&tile->detail);
    free(tiles->items);
}
