/* The headlines about GPUs: one for each, or one for all where there are many. */
#include "analysis/gpu/totals.h"
#include "base/json.h"
#include "base/text.h"
#include "base/units.h"
#include "model/summary.h"
#include "report/headlines/parts.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define MAX_GPU_LINES 4

/* These are shown where a log has none of use, memory and power. */
static const struct other_reading {
    const char *key;
    struct quantity (*format)(double);
    const char *words;
    bool adds_up;
} other_readings[] = {
    {"joules", format_energy, "", true},
    {"mean_sm_activity_percent", format_percent, " of SMs"},
    {"mean_sm_occupancy_percent", format_percent, " SM occupancy"},
    {"mean_tensor_activity_percent", format_percent, " tensor activity"},
    {"mean_memory_bandwidth_percent", format_percent, " of the memory's bandwidth"},
    {"mean_memory_activity_percent", format_percent, " memory activity"},
    {"pcie_sent_bytes_per_second", format_bytes, "/s sent over PCIe", true},
    {"pcie_received_bytes_per_second", format_bytes, "/s received over PCIe", true},
    {"nvlink_sent_bytes_per_second", format_bytes, "/s sent over NVLink", true},
    {"nvlink_received_bytes_per_second", format_bytes, "/s received over NVLink", true},
    {"mean_temperature_celsius", format_number, " C"},
    {NULL},
};

static const char *short_name(const json_t *gpu)
{
    const char *name = json_text_at(gpu, "name", "");
    return text_starts_with(name, "NVIDIA ") ? name + strlen("NVIDIA ") : name;
}

/* False, and nothing, if it is unknown. */
static bool append_figure(struct headline *line, struct figure figure, struct quantity (*format)(double),
                          const char *after)
{
    if (!figure_known(figure))
        return false;
    headline_separate(line);
    buffer_printf(&line->text, "%s%s", format(headline_show(line, figure)).text, after);
    return true;
}

bool summary_is_of_one_moment(const json_t *summary)
{
    return json_number_at(summary, "run/wall_seconds") == 0 && json_text_at(summary, "run/source", NULL);
}

static const char *use_key(const json_t *summary)
{
    return summary_is_of_one_moment(summary) ? "peak_utilization_percent" : "mean_utilization_percent";
}

static const char *power_key(const json_t *summary)
{
    return summary_is_of_one_moment(summary) ? "peak_watts" : "mean_watts";
}

/* Beside a verdict or a finding with a mean over part of the run, the run's own means say what they cover. */
static const char *busy_words(const json_t *summary)
{
    size_t index;
    json_t *finding;
    bool has_parts = json_array_size(json_object_get(summary, "phases")) > 1;
    json_array_foreach (json_object_get(summary, "findings"), index, finding)
        has_parts |=
            json_number_at(finding, "evidence/affected_seconds") < 0.99 * json_number_at(summary, "run/wall_seconds");
    return summary_is_of_one_moment(summary) ? " busy at that moment" : has_parts ? " busy overall" : " busy";
}

static void append_readings(struct headline *line, const json_t *summary, const json_t *gpu, size_t index)
{
    struct figure use = summary_figure(summary, "/gpus/%zu/%s", index, use_key(summary));
    double total = json_number_at(gpu, "memory_total_bytes");
    size_t before = line->text.size;
    if (json_is_false(json_object_get(gpu, "used_by_job"))) {
        headline_separate(line);
        buffer_add(&line->text, "not used by this job");
    }
    append_figure(line, use, format_percent, busy_words(summary));
    append_figure(line, summary_figure(summary, "/gpus/%zu/mean_sm_activity_percent", index), format_percent,
                  " of SMs");
    for (const char *const *engine = (const char *const[]){"encoder", "decoder", NULL}; *engine; engine++) {
        struct figure percent = summary_figure(summary, "/gpus/%zu/mean_%s_percent", index, *engine);
        if (percent.value >= 1 && append_figure(line, percent, format_percent, " of the "))
            buffer_add(&line->text, *engine);
    }
    if (append_figure(line, summary_figure(summary, "/gpus/%zu/peak_memory_bytes", index), format_bytes, "")) {
        if (total > 0)
            buffer_printf(&line->text, " of %s", format_bytes(total).text);
        else if (json_true_at(gpu, "shares_system_memory"))
            buffer_add(&line->text, " of the system's memory");
    }
    append_figure(line, summary_figure(summary, "/gpus/%zu/%s", index, power_key(summary)), format_power, "");
    if (line->text.size > before)
        return;
    for (const struct other_reading *reading = other_readings; reading->key; reading++)
        append_figure(line, summary_figure(summary, "/gpus/%zu/%s", index, reading->key), reading->format,
                      reading->words);
    if (line->text.size == before) {
        headline_separate(line);
        buffer_printf(&line->text, "no readings, since %s", figure_reason(use));
    }
}

bool gpu_shares_its_index(const json_t *summary, size_t place)
{
    size_t index;
    json_t *gpus = json_object_get(summary, "gpus"), *gpu = json_array_get(gpus, place), *other;
    json_array_foreach (gpus, index, other)
        if (index != place && json_equal(json_object_get(gpu, "index"), json_object_get(other, "index")) &&
            json_equal(json_object_get(gpu, "host"), json_object_get(other, "host")))
            return true;
    return false;
}

/* The means of a node that ended early are of its own time. */
static void append_host(struct headline *line, const json_t *summary, const json_t *gpu)
{
    size_t index;
    json_t *node;
    double seconds = NAN;
    buffer_printf(&line->text, "on %s", json_text_at(gpu, "host", "?"));
    json_array_foreach (json_object_get(summary, "nodes"), index, node)
        if (json_equal(json_object_get(node, "host"), json_object_get(gpu, "host")))
            seconds = fmax(seconds, json_number_at(node, "wall_seconds"));
    if (seconds < 0.99 * json_number_at(summary, "run/wall_seconds") &&
        !json_array_size(json_object_get(summary, "rounds")))
        buffer_printf(&line->text, " for %s", format_duration(seconds).text);
}

static void add_one(struct headlines *lines, const json_t *summary, size_t index)
{
    const json_t *gpu = json_array_get(json_object_get(summary, "gpus"), index);
    char label[24];
    snprintf(label, sizeof(label), "GPU %d", json_int_at(gpu, "index", (int)index));
    struct headline *line = headlines_add(lines, label);
    if (json_array_size(json_object_get(summary, "nodes")) > 1)
        append_host(line, summary, gpu);
    const char *identity = json_text_at(gpu, "pci_bus_id", json_text_at(gpu, "uuid", NULL));
    if (identity && gpu_shares_its_index(summary, index))
        buffer_printf(&line->text, "%sat %s", line->text.size ? " " : "", identity);
    append_readings(line, summary, gpu, index);
    if (json_true_at(gpu, "used_by_others") && json_true_at(gpu, "used_by_job") &&
        !(json_number_at(gpu, "others_mean_utilization_percent") < 1))
        buffer_add(&line->text, ", shared with others");
    if (*short_name(gpu))
        buffer_printf(&line->text, " (%s)", short_name(gpu));
}

static void add_all(struct headlines *lines, const json_t *summary, size_t count)
{
    struct headline *line = headlines_add(lines, "GPUs");
    struct gpu_totals use = old_gpu_totals_of(summary, use_key(summary));
    struct figure memory = old_gpu_totals_of(summary, "peak_memory_bytes").largest;
    size_t unused = old_gpus_unused_by_job(summary);
    buffer_printf(&line->text, "%zu GPUs", count);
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
    append_figure(line,
                  summary_is_of_one_moment(summary) ? old_gpu_totals_of(summary, "peak_watts").sum
                                                    : headline_power_of_gpus(summary),
                  format_power, " in all");
    if (line->text.size > before)
        return;
    for (const struct other_reading *reading = other_readings; reading->key; reading++) {
        struct gpu_totals totals = old_gpu_totals_of(summary, reading->key);
        if (append_figure(line, reading->adds_up ? totals.sum : totals.mean, reading->format, reading->words))
            buffer_add(&line->text, reading->adds_up ? " in all" : " on average");
    }
}

void headlines_add_gpus(struct headlines *lines, const json_t *summary)
{
    size_t count = json_array_size(json_object_get(summary, "gpus"));
    if (count > MAX_GPU_LINES)
        add_all(lines, summary, count);
    else
        for (size_t i = 0; i < count; i++)
            add_one(lines, summary, i);
}
