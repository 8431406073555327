/* The headlines about rounds, regions and counts. */
#include "base/json.h"
#include "base/units.h"
#include "model/summary.h"
#include "report/headlines/parts.h"

#include <math.h>

#define MAX_NAMED 3

static void append_spread(struct headline *line, const json_t *statistics, const char *key,
                          struct quantity (*format)(double))
{
    const json_t *spread = json_object_get(statistics, key);
    double deviation = json_number_at(spread, "deviation");
    buffer_add(&line->text, format(json_number_at(spread, "mean")).text);
    if (!isnan(deviation))
        buffer_printf(&line->text, " ± %s (%s to %s)", format(deviation).text,
                      format(json_number_at(spread, "minimum")).text, format(json_number_at(spread, "maximum")).text);
}

bool headline_shown_round(struct buffer *out, const json_t *summary)
{
    size_t count = json_array_size(json_object_get(summary, "rounds"));
    if (count > 1)
        buffer_printf(out, "The charts and findings are those of round %d of %zu.",
                      json_int_at(summary, "run/round", 0), count);
    return count > 1;
}

void headlines_add_rounds(struct headlines *lines, const json_t *summary)
{
    const json_t *statistics = json_object_get(summary, "round_statistics");
    int count = json_int_at(statistics, "count", 0);
    if (count == 0)
        return;
    struct headline *line = headlines_add(lines, "Rounds");
    bool is_metered = !isnan(json_number_at(statistics, "metered_joules/mean"));
    size_t all = json_array_size(json_object_get(summary, "rounds"));
    buffer_printf(&line->text, "%d%s, each ", count, (size_t)count < all ? " that succeeded" : "");
    append_spread(line, statistics, "wall_seconds", format_duration);
    if (is_metered || !isnan(json_number_at(statistics, "job_joules/mean"))) {
        buffer_add(&line->text, is_metered ? " and a metered " : " and an estimated ");
        append_spread(line, statistics, is_metered ? "metered_joules" : "job_joules", format_energy);
    }
    if (all > 1)
        buffer_printf(&line->text, ". The figures below are of all %zu together", all);
    if (all > 1 && json_array_size(json_object_get(summary, "findings")))
        buffer_printf(&line->text, ", the findings of round %d", json_int_at(summary, "run/round", 0));
}

/* The metered energy where there is any, and else the job's estimate. A tilde marks what is not measured. */
static void append_energy(struct headline *line, const json_t *summary, const char *list, size_t index, const char *key,
                          const char *after)
{
    struct figure joules = summary_figure(summary, "/%s/%zu/%s", list, index, key);
    if (!figure_known(joules))
        joules = summary_figure(summary, "/%s/%zu/job_%s", list, index, key);
    if (figure_known(joules))
        buffer_printf(&line->text, ", %s%s%s", joules.quality == QUALITY_MEASURED ? "" : "~",
                      format_energy(joules.value).text, after);
}

static void append_rest(struct headline *line, size_t count)
{
    if (count > MAX_NAMED)
        buffer_printf(&line->text, "; %zu more in the full report", count - MAX_NAMED);
}

void headlines_add_marks(struct headlines *lines, const json_t *summary)
{
    const json_t *regions = json_object_get(summary, "regions"), *counts = json_object_get(summary, "counts");
    struct headline *line = NULL;
    for (size_t i = 0; i < json_array_size(regions) && i < MAX_NAMED; i++) {
        const json_t *region = json_array_get(regions, i);
        double calls = json_number_at(region, "calls");
        line = headlines_add(lines, i ? "" : "Regions");
        buffer_printf(&line->text, "%s: %s in %.0f call%s", json_text_at(region, "name", "?"),
                      format_duration(headline_show(line, summary_figure(summary, "/regions/%zu/seconds", i))).text,
                      calls, PLURAL(calls));
        append_energy(line, summary, "regions", i, "joules", "");
        if (json_number_at(region, "mean_gpu_percent") >= 0)
            buffer_printf(&line->text, ", GPU %s busy",
                          format_percent(json_number_at(region, "mean_gpu_percent")).text);
    }
    if (line)
        append_rest(line, json_array_size(regions));
    for (size_t i = 0; i < json_array_size(counts) && i < MAX_NAMED; i++) {
        const json_t *count = json_array_get(counts, i);
        line = headlines_add(lines, i ? "" : "Counts");
        buffer_printf(&line->text, "%s: %s, %s a second", json_text_at(count, "name", "?"),
                      format_number(headline_show(line, summary_figure(summary, "/counts/%zu/total", i))).text,
                      format_number(json_number_at(count, "per_second")).text);
        append_energy(line, summary, "counts", i, "joules_per_unit", " each");
    }
    if (line)
        append_rest(line, json_array_size(counts));
}
