/* The recommendations: a line on each of four topics whatever the run was like, and then every finding. */
#include "analysis/gpu/figures.h"
#include "base/json.h"
#include "base/text.h"
#include "base/units.h"
#include "compat/analyzer/analyzer.h"
#include "model/summary.h"
#include "report/text.h"

#include <math.h>

typedef void gpu_sentence(struct buffer *out, const json_t *summary, size_t gpu);

static struct figure gpu_figure(const json_t *summary, size_t gpu, const char *key)
{
    return summary_figure(summary, "/gpus/%zu/%s", gpu, key);
}

/* Returns whether it is known, and otherwise says why not. */
static bool begin_with(struct buffer *out, struct figure figure)
{
    if (!figure_known(figure))
        buffer_printf(out, "is unknown, since %s", figure_reason(figure));
    return figure_known(figure);
}

static void append_quality(struct buffer *out, struct figure figure)
{
    if (figure.quality != QUALITY_MEASURED)
        buffer_printf(out, " [%s: %s]", quality_name(figure.quality), figure_reason(figure));
}

static void tell_memory_size(struct buffer *out, const json_t *summary, size_t gpu)
{
    struct figure peak = gpu_figure(summary, gpu, "peak_memory_bytes");
    double total = gpu_figure(summary, gpu, "memory_total_bytes").value;
    if (!begin_with(out, peak))
        return;
    buffer_printf(out, "peaked at %s", format_bytes(peak.value).text);
    if (total > 0)
        buffer_printf(out, " of %s (%s)", format_bytes(total).text, format_percent(100 * peak.value / total).text);
    append_quality(out, peak);
    const json_t *entry = json_array_get(json_object_get(summary, "gpus"), gpu);
    if (!(total > 0) || peak.quality != QUALITY_MEASURED || json_is_false(json_object_get(entry, "used_by_job")))
        return;
    double card = gpu_smaller_card_gib(peak.value, total);
    if (isnan(card))
        buffer_add(out, "; no smaller card holds that with a fifth to spare");
    else
        buffer_printf(out, "; a card of %.0f GB holds that with a fifth to spare", card);
    if (json_int_at(summary, "run/exit_code", 0) || text_equal(json_text_at(summary, "run/state", ""), "interrupted"))
        buffer_add(out, ". The job was cut short, so it may need more");
}

static void tell_compute_use(struct buffer *out, const json_t *summary, size_t gpu)
{
    struct figure use = gpu_figure(summary, gpu, "mean_utilization_percent");
    double fullness = gpu_figure(summary, gpu, "mean_sm_activity_percent").value;
    if (!begin_with(out, use))
        return;
    buffer_printf(out, "was busy %s of the time", format_percent(use.value).text);
    append_quality(out, use);
    if (!isnan(fullness))
        buffer_printf(out, ", with work on %s of its multiprocessors", format_percent(fullness).text);
    if (json_is_false(json_object_get(json_array_get(json_object_get(summary, "gpus"), gpu), "used_by_job")))
        buffer_add(out, ", but not for this job");
}

static void tell_bandwidth(struct buffer *out, const json_t *summary, size_t gpu)
{
    struct figure figure = gpu_figure(summary, gpu, "mean_memory_bandwidth_percent");
    if (figure_known(figure))
        buffer_printf(out, "moved %s of what its memory can", format_percent(figure.value).text);
    else if (begin_with(out, figure = gpu_figure(summary, gpu, "mean_memory_activity_percent")))
        buffer_printf(out, "accessed its memory %s of the time", format_percent(figure.value).text);
    if (figure_known(figure))
        append_quality(out, figure);
}

static void append_gpu_topic(struct buffer *out, const json_t *summary, const char *topic, gpu_sentence *tell)
{
    size_t index;
    json_t *gpu;
    char *start = xformat("  %-18s ", topic);
    json_array_foreach (json_object_get(summary, "gpus"), index, gpu) {
        struct buffer text = {0};
        buffer_printf(&text, "GPU %d ", json_int_at(gpu, "index", 0));
        tell(&text, summary, index);
        buffer_add(&text, ".");
        text_append_wrapped(out, start, buffer_text(&text));
        buffer_free(&text);
    }
    if (!index)
        text_append_wrapped(out, start, "No GPU was found for this job.");
    free(start);
}

static void append_system(struct buffer *out, const json_t *summary)
{
    const json_t *job = json_object_get(summary, "job"), *machine = json_at(summary, "nodes/0/machine");
    double received = json_number_at(machine, "network_received_bytes"),
           sent = json_number_at(machine, "network_sent_bytes");
    struct buffer text = {0};
    buffer_printf(&text, "The job used %s of its cores and at most %s of memory (%s), read %s and wrote %s.",
                  format_percent(json_number_at(job, "cpu_percent")).text,
                  format_bytes(json_number_at(job, "peak_memory_bytes")).text,
                  format_percent(json_number_at(job, "peak_memory_percent")).text,
                  format_bytes(json_number_at(job, "read_bytes")).text,
                  format_bytes(json_number_at(job, "written_bytes")).text);
    if (!isnan(received + sent))
        buffer_printf(&text, " The machine received %s and sent %s.", format_bytes(received).text,
                      format_bytes(sent).text);
    text_append_wrapped(out, "  System resources:  ", buffer_text(&text));
    buffer_free(&text);
}

void analyzer_recommend(struct buffer *out, const json_t *summary)
{
    size_t index;
    json_t *finding;
    buffer_add(out, "Recommendations\n");
    append_gpu_topic(out, summary, "GPU memory size:", tell_memory_size);
    append_gpu_topic(out, summary, "GPU compute use:", tell_compute_use);
    append_gpu_topic(out, summary, "Memory bandwidth:", tell_bandwidth);
    append_system(out, summary);
    buffer_add(out, "\n");
    text_row(out, "Verdict", json_text_at(summary, "verdict", ""));
    json_array_foreach (json_object_get(summary, "findings"), index, finding)
        text_finding(out, finding, summary);
}
