/* The recommendations: a line on each of four topics whatever the run was like, and then every finding. */
#include "analysis/gpu/device.h"
#include "base/text.h"
#include "base/units.h"
#include "compat/analyzer/analyzer.h"
#include "model/summary.h"
#include "report/text.h"

#include <math.h>

typedef void gpu_sentence(struct buffer *out, const struct summary *summary, const struct summary_gpu *gpu);

/* Says why the figure is unknown, and returns whether it is. */
static bool explain_if_unknown(struct buffer *out, struct figure figure)
{
    if (!figure_known(figure))
        buffer_printf(out, "is unknown, since %s", figure_reason(figure));
    return !figure_known(figure);
}

static void append_quality(struct buffer *out, struct figure figure)
{
    if (figure.quality != QUALITY_MEASURED)
        buffer_printf(out, " [%s: %s]", quality_name(figure.quality), figure_reason(figure));
}

static void describe_memory_size(struct buffer *out, const struct summary *summary, const struct summary_gpu *gpu)
{
    struct figure peak = gpu->peak_memory_bytes;
    double total = gpu->memory_total_bytes.value;
    if (explain_if_unknown(out, peak))
        return;
    buffer_printf(out, "peaked at %s", format_bytes(peak.value).text);
    if (total > 0)
        buffer_printf(out, " of %s (%s)", format_bytes(total).text, format_percent(100 * peak.value / total).text);
    append_quality(out, peak);
    if (!(total > 0) || peak.quality != QUALITY_MEASURED || gpu->used_by_job == ANSWER_NO)
        return;
    double card = gpu_smaller_card_gib(peak.value, total);
    if (isnan(card))
        buffer_add(out, "; no smaller card holds that with a fifth to spare");
    else
        buffer_printf(out, "; a card of %.0f GB holds that with a fifth to spare", card);
    if (integer_or(summary->run.exit_code, 0) || summary->run.state == RUN_INTERRUPTED)
        buffer_add(out, ". The job was cut short, so it may need more");
}

static void describe_compute_use(struct buffer *out, const struct summary *summary, const struct summary_gpu *gpu)
{
    (void)summary;
    struct figure use = gpu->mean_utilization_percent;
    double fullness = gpu->mean_sm_activity_percent.value;
    if (explain_if_unknown(out, use))
        return;
    buffer_printf(out, "was busy %s of the time", format_percent(use.value).text);
    append_quality(out, use);
    if (!isnan(fullness))
        buffer_printf(out, ", with work on %s of its multiprocessors", format_percent(fullness).text);
    if (gpu->used_by_job == ANSWER_NO)
        buffer_add(out, ", but not for this job");
}

static void describe_bandwidth(struct buffer *out, const struct summary *summary, const struct summary_gpu *gpu)
{
    (void)summary;
    struct figure figure = gpu->mean_memory_bandwidth_percent;
    if (figure_known(figure))
        buffer_printf(out, "moved %s of what its memory can", format_percent(figure.value).text);
    else if (!explain_if_unknown(out, figure = gpu->mean_memory_activity_percent))
        buffer_printf(out, "accessed its memory %s of the time", format_percent(figure.value).text);
    if (figure_known(figure))
        append_quality(out, figure);
}

static void append_gpu_topic(struct buffer *out, const struct summary *summary, const char *topic,
                             gpu_sentence *describe)
{
    char *start = xformat("  %-18s ", topic);
    ARRAY_EACH (gpu, summary->gpus) {
        struct buffer text = {0};
        buffer_printf(&text, "GPU %d ", integer_or(gpu->index, 0));
        describe(&text, summary, gpu);
        buffer_add(&text, ".");
        text_append_wrapped(out, start, buffer_text(&text));
        buffer_free(&text);
    }
    if (!summary->gpus.count)
        text_append_wrapped(out, start, "No GPU was found for this job.");
    free(start);
}

static void append_system(struct buffer *out, const struct summary *summary)
{
    const struct summary_job *job = &summary->job;
    const struct summary_machine *machine = summary->nodes.count ? &summary->nodes.items[0].machine : NULL;
    double received = machine ? machine->network_received_bytes.value : NAN;
    double sent = machine ? machine->network_sent_bytes.value : NAN;
    struct buffer text = {0};
    buffer_printf(&text, "The job used %s of its cores and at most %s of memory (%s), read %s and wrote %s.",
                  format_percent(job->cpu_percent.value).text, format_bytes(job->peak_memory_bytes.value).text,
                  format_percent(job->peak_memory_percent.value).text, format_bytes(job->read_bytes.value).text,
                  format_bytes(job->written_bytes.value).text);
    if (!isnan(received + sent))
        buffer_printf(&text, " The machine received %s and sent %s.", format_bytes(received).text,
                      format_bytes(sent).text);
    text_append_wrapped(out, "  System resources:  ", buffer_text(&text));
    buffer_free(&text);
}

void analyzer_recommend(struct buffer *out, const struct summary *summary)
{
    buffer_add(out, "Recommendations\n");
    append_gpu_topic(out, summary, "GPU memory size:", describe_memory_size);
    append_gpu_topic(out, summary, "GPU compute use:", describe_compute_use);
    append_gpu_topic(out, summary, "Memory bandwidth:", describe_bandwidth);
    append_system(out, summary);
    buffer_add(out, "\n");
    text_row(out, "Verdict", text_or(summary->verdict, ""));
    ARRAY_EACH (finding, summary->findings)
        text_finding(out, finding, summary);
}
