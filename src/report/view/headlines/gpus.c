/* The headlines about GPUs: one for each, or one for all where there are many. */
#include "analysis/gpu/totals.h"
#include "base/text.h"
#include "base/units.h"
#include "model/names.h"
#include "report/view/facts.h"
#include "report/view/headlines/parts.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define MAX_GPU_LINES 4

#define GPU(member) offsetof(struct summary_gpu, member)

/* These are shown where a log has none of use, memory and power. */
static const struct other_reading {
    size_t offset;
    struct quantity (*format)(double);
    const char *words;
    bool adds_up;
} other_readings[] = {
    {GPU(joules), format_energy, "", true},
    {GPU(mean_sm_activity_percent), format_percent, " of SMs"},
    {GPU(mean_sm_occupancy_percent), format_percent, " SM occupancy"},
    {GPU(mean_tensor_activity_percent), format_percent, " tensor activity"},
    {GPU(mean_memory_bandwidth_percent), format_percent, " of the memory's bandwidth"},
    {GPU(mean_memory_activity_percent), format_percent, " memory activity"},
    {GPU(pcie_sent_bytes_per_second), format_bytes, "/s sent over PCIe", true},
    {GPU(pcie_received_bytes_per_second), format_bytes, "/s received over PCIe", true},
    {GPU(nvlink_sent_bytes_per_second), format_bytes, "/s sent over NVLink", true},
    {GPU(nvlink_received_bytes_per_second), format_bytes, "/s received over NVLink", true},
    {GPU(mean_temperature_celsius), format_number, " C"},
    {0},
};

static const char *short_name(const struct summary_gpu *gpu)
{
    return gpu_short_name(text_or(gpu->name, ""));
}

/* Returns false, and adds nothing, if the figure is unknown. */
static bool append_figure(struct headline *line, struct figure figure, struct quantity (*format)(double),
                          const char *after)
{
    if (!figure_known(figure))
        return false;
    headline_separate(line);
    buffer_printf(&line->text, "%s%s", format(headline_show(line, figure)).text, after);
    return true;
}

/* Beside a verdict or a finding with a mean over part of the run, the run's own means say what they cover. */
static const char *busy_words(const struct summary *summary)
{
    bool has_parts = summary->phases.count > 1;
    ARRAY_EACH (finding, summary->findings)
        has_parts |= finding->evidence.affected_seconds < 0.99 * summary->run.wall_seconds.value;
    return summary_is_of_one_moment(summary) ? " busy at that moment" : has_parts ? " busy overall" : " busy";
}

static void append_readings(struct headline *line, const struct summary *summary, const struct summary_gpu *gpu)
{
    bool is_moment = summary_is_of_one_moment(summary);
    struct figure use = is_moment ? gpu->peak_utilization_percent : gpu->mean_utilization_percent;
    size_t before = line->text.size;
    if (gpu->used_by_job == ANSWER_NO) {
        headline_separate(line);
        buffer_add(&line->text, "not used by this job");
    }
    append_figure(line, use, format_percent, busy_words(summary));
    append_figure(line, gpu->mean_sm_activity_percent, format_percent, " of SMs");
    if (gpu->mean_encoder_percent.value >= 1)
        append_figure(line, gpu->mean_encoder_percent, format_percent, " of the encoder");
    if (gpu->mean_decoder_percent.value >= 1)
        append_figure(line, gpu->mean_decoder_percent, format_percent, " of the decoder");
    if (figure_known(gpu->peak_memory_bytes)) {
        double most = GPU_TOTALS(summary, peak_memory_bytes).largest.value;
        headline_separate(line);
        buffer_add(&line->text, format_beside(SCALE_BYTES, headline_show(line, gpu->peak_memory_bytes), most).text);
        if (gpu->memory_total_bytes.value > 0)
            buffer_printf(&line->text, " of %s", format_bytes(gpu->memory_total_bytes.value).text);
        else if (gpu->shares_system_memory == ANSWER_YES)
            buffer_add(&line->text, " of the system's memory");
    }
    append_figure(line, is_moment ? gpu->peak_watts : gpu->mean_watts, format_power, "");
    if (line->text.size > before)
        return;
    for (const struct other_reading *reading = other_readings; reading->format; reading++)
        append_figure(line, value_figure(value_at(summary_gpu_type(), gpu, reading->offset)), reading->format,
                      reading->words);
    if (line->text.size == before) {
        headline_separate(line);
        buffer_printf(&line->text, "no readings, since %s", figure_reason(use));
    }
}

/* The means of a node that ended early are of its own time. */
static void append_host(struct headline *line, const struct summary *summary, const struct summary_gpu *gpu)
{
    double seconds = NAN;
    buffer_printf(&line->text, "on %s", text_or(gpu->host, "?"));
    ARRAY_EACH (node, summary->nodes)
        if (text_equal(node->host, gpu->host))
            seconds = fmax(seconds, node->wall_seconds.value);
    if (seconds < 0.99 * summary->run.wall_seconds.value && !summary->rounds.count)
        buffer_printf(&line->text, " for %s", format_duration(seconds).text);
}

static void add_one(struct headlines *lines, const struct summary *summary, const struct summary_gpu *gpu)
{
    char label[24];
    snprintf(label, sizeof(label), "GPU %d", integer_or(gpu->index, (int)(gpu - summary->gpus.items)));
    struct headline *line = headlines_add(lines, label, DROP_NEVER);
    if (summary->nodes.count > 1)
        append_host(line, summary, gpu);
    const char *identity = text_or(gpu->pci_bus_id, gpu->uuid);
    if (identity && gpu_shares_its_index(summary, gpu))
        buffer_printf(&line->text, "%sat %s", line->text.size ? " " : "", identity);
    append_readings(line, summary, gpu);
    if (gpu->used_by_others == ANSWER_YES && gpu->used_by_job == ANSWER_YES &&
        !(gpu->others_mean_utilization_percent.value < 1))
        buffer_add(&line->text, ", shared with others");
    if (*short_name(gpu))
        buffer_printf(&line->text, " (%s)", short_name(gpu));
}

static void add_all(struct headlines *lines, const struct summary *summary)
{
    struct headline *line = headlines_add(lines, "GPUs", DROP_NEVER);
    bool is_moment = summary_is_of_one_moment(summary);
    struct gpu_totals use =
        is_moment ? GPU_TOTALS(summary, peak_utilization_percent) : GPU_TOTALS(summary, mean_utilization_percent);
    struct figure memory = GPU_TOTALS(summary, peak_memory_bytes).largest;
    size_t unused = gpus_unused_by_job(summary);
    buffer_printf(&line->text, "%zu GPUs", summary->gpus.count);
    if (unused)
        buffer_printf(&line->text, " (%zu not used by this job)", unused);
    size_t before = line->text.size;
    double most = headline_show(line, use.largest);
    if (round(most) > round(use.least))
        buffer_printf(&line->text, ", %s to %s%s", format_percent(use.least).text, format_percent(most).text,
                      busy_words(summary));
    else if (!isnan(most))
        buffer_printf(&line->text, ", each %s%s", format_percent(most).text, busy_words(summary));
    if (figure_known(memory))
        buffer_printf(&line->text, ", up to %s on one", format_bytes(headline_show(line, memory)).text);
    append_figure(line, is_moment ? GPU_TOTALS(summary, peak_watts).sum : mean_power_of_gpus(summary), format_power,
                  " in all");
    if (line->text.size > before)
        return;
    for (const struct other_reading *reading = other_readings; reading->format; reading++) {
        struct gpu_totals totals = gpu_totals_of(summary, field_at(summary_gpu_type(), reading->offset));
        if (append_figure(line, reading->adds_up ? totals.sum : totals.mean, reading->format, reading->words))
            buffer_add(&line->text, reading->adds_up ? " in all" : " on average");
    }
}

void headlines_add_gpus(struct headlines *lines, const struct summary *summary)
{
    if (summary->gpus.count > (job_used_none_of_the_gpus(summary) ? 1 : MAX_GPU_LINES))
        add_all(lines, summary);
    else
        ARRAY_EACH (gpu, summary->gpus)
            add_one(lines, summary, gpu);
}
