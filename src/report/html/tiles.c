/* The headline figures. */
#include "analysis/gpu/totals.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"
#include "model/summary.h"
#include "report/field_words.h"
#include "report/headlines/headlines.h"
#include "report/html/page.h"
#include "report/html/parts.h"
#include "report/html/table.h"

#include <math.h>

struct tile {
    const char *title;
    const char *unit; /* As a summary's key names it. */
    struct figure figure;
    double share; /* Of what there was to use, or NAN. */
    struct buffer detail;
};

static struct tile wall_tile(const json_t *summary)
{
    struct tile tile = {"Duration", "seconds", summary_figure(summary, "/run/wall_seconds"), NAN};
    double samples = json_number_at(summary, "run/samples");
    if (samples >= 0 && !summary_is_of_totals(summary))
        buffer_printf(&tile.detail, "%.0f sample%s", samples, PLURAL(samples));
    return tile;
}

static struct tile cpu_tile(const json_t *summary)
{
    struct tile tile = {"CPU use", "percent", summary_figure(summary, "/job/cpu_percent")};
    double cores = json_number_at(summary, "job/mean_cores"),
           allowed = json_number_at(summary, "job/cpu_cores_allowed");
    tile.share = tile.figure.value / 100;
    if (cores >= 0 && allowed > 0)
        buffer_printf(&tile.detail, "%s of %s core%s", format_cores(cores).text, format_number(allowed).text,
                      PLURAL(allowed));
    return tile;
}

static struct tile peak_tile(const char *title, struct figure peak, double limit)
{
    struct tile tile = {title, "bytes", peak, limit > 0 ? peak.value / limit : NAN};
    if (tile.share >= 0)
        buffer_printf(&tile.detail, "%s of %s", format_percent(100 * tile.share).text, format_bytes(limit).text);
    return tile;
}

static struct tile memory_tile(const json_t *summary)
{
    return peak_tile("Peak memory", summary_figure(summary, "/job/peak_memory_bytes"),
                     json_number_at(summary, "job/memory_limit_bytes"));
}

static struct tile gpu_tile(const json_t *summary)
{
    bool is_moment = summary_is_of_one_moment(summary);
    struct gpu_totals use =
        old_gpu_own_totals_of(summary, is_moment ? "peak_utilization_percent" : "mean_utilization_percent");
    struct tile tile = {"GPU use", "percent", use.mean, use.mean.value / 100};
    size_t unused = old_gpus_unused_by_job(summary), count = json_array_size(json_object_get(summary, "gpus"));
    bool is_shared = old_gpu_totals_of(summary, "others_mean_utilization_percent").largest.value >= 1;
    if (count == 1)
        buffer_add(&tile.detail, unused      ? "not used by this job"
                                 : is_shared ? "the job's part of a shared card"
                                 : is_moment ? "at that moment"
                                             : "mean of the run");
    else if (unused)
        buffer_printf(&tile.detail, "%zu GPUs, %zu unused", count, unused);
    else if (use.known)
        buffer_printf(&tile.detail, "mean of %zu GPU%s", use.known, PLURAL(use.known));
    if (count > 1)
        buffer_add(&tile.detail, is_shared   ? "\nthe job's part, over the run"
                                 : is_moment ? "\nat that moment"
                                             : "\nover the run");
    return tile;
}

static struct tile gpu_memory_tile(const json_t *summary)
{
    struct gpu_totals peak = old_gpu_own_totals_of(summary, "peak_memory_bytes");
    return peak_tile("Peak GPU memory", peak.largest,
                     summary_figure(summary, "/gpus/%zu/memory_total_bytes", peak.largest_index).value);
}

static struct tile storage_tile(const json_t *summary)
{
    struct figure read = summary_figure(summary, "/job/read_bytes");
    struct figure written = summary_figure(summary, "/job/written_bytes");
    struct tile tile = {"Storage I/O", "bytes", figure_add(read, written), NAN};
    if (figure_known(tile.figure))
        buffer_printf(&tile.detail, "%s read\n%s written", format_bytes(read.value).text,
                      format_bytes(written.value).text);
    return tile;
}

static struct tile energy_tile(const json_t *summary)
{
    bool is_log = json_text_at(summary, "run/source", NULL);
    const char *kind = is_log ? "metered" : "job";
    bool is_of_gpus =
        is_log && json_array_size(json_object_get(summary, "gpus")) &&
        json_equal(json_at(summary, "energy/metered/joules"), json_at(summary, "energy/metered/gpu_joules"));
    struct tile tile = {is_of_gpus ? "GPU energy" : "Energy", "joules",
                        summary_figure(summary, "/energy/%s/%s", kind, is_of_gpus ? "gpu_joules" : "joules"), NAN};
    double grams = summary_figure(summary, "/energy/%s/co2_grams", kind).value;
    double cost = summary_figure(summary, "/energy/%s/cost", kind).value;
    if (!isnan(grams))
        buffer_printf(&tile.detail, "%s of CO₂", format_mass(grams).text);
    if (!isnan(cost))
        buffer_printf(&tile.detail, "\ncost %s", field_quantity(summary, "cost", cost).text);
    return tile;
}

static struct tile power_tile(const json_t *summary)
{
    struct tile tile = {"GPU power", "watts", old_gpu_totals_of(summary, "peak_watts").sum, NAN};
    buffer_add(&tile.detail, "at that moment");
    return tile;
}

static void append_tile(struct buffer *out, struct tile tile)
{
    bool known = isfinite(tile.figure.value);
    buffer_printf(out, "<div class=\"tile\"><h3>%s</h3><strong%s>%s</strong>", tile.title,
                  known ? "" : " class=\"muted\"", field_quantity(NULL, tile.unit, tile.figure.value).text);
    if (tile.share >= 0)
        buffer_printf(out, "<div class=\"bar\"><div style=\"width:%.1f%%\"></div></div>", 100 * fmin(tile.share, 1));
    if (known)
        html_append_between(out, "<p>", buffer_text(&tile.detail), "</p>");
    else
        buffer_add(out, "<p><a href=\"#quality\">Why?</a></p>");
    html_append_trust(out, tile.figure);
    buffer_add(out, "</div>\n");
    buffer_free(&tile.detail);
}

static struct tile machine_cpu_tile(const json_t *summary)
{
    struct figure use = summary_figure(summary, "/nodes/0/machine/cpu_percent");
    struct tile tile = {"CPU use", "percent", use, use.value / 100};
    buffer_add(&tile.detail, "of the whole machine");
    return tile;
}

static struct tile shared_memory_tile(const json_t *summary)
{
    return peak_tile("Peak shared memory", summary_figure(summary, "/nodes/0/machine/peak_memory_bytes"),
                     json_number_at(summary, "nodes/0/system/memory_total_bytes"));
}

void html_append_tiles(struct buffer *out, const json_t *summary)
{
    bool has_job = !json_text_at(summary, "run/source", NULL);
    bool is_of_one_chip = !has_job && json_array_size(json_object_get(summary, "nodes")) == 1 &&
                          json_true_at(summary, "gpus/0/shares_system_memory");
    buffer_add(out, "<section class=\"tiles\">\n");
    append_tile(out, wall_tile(summary));
    if (json_array_size(json_object_get(summary, "gpus")) && !summary_is_of_totals(summary)) {
        append_tile(out, gpu_tile(summary));
        append_tile(out, is_of_one_chip ? shared_memory_tile(summary) : gpu_memory_tile(summary));
    }
    if (is_of_one_chip)
        append_tile(out, machine_cpu_tile(summary));
    if (has_job) {
        append_tile(out, cpu_tile(summary));
        append_tile(out, memory_tile(summary));
        append_tile(out, storage_tile(summary));
    }
    bool shows_power = summary_is_of_one_moment(summary) && old_gpu_totals_of(summary, "peak_watts").known;
    append_tile(out, shows_power ? power_tile(summary) : energy_tile(summary));
    buffer_add(out, "</section>\n");
}
