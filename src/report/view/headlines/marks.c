/* The headlines about rounds, results, regions and counts. */
#include "analysis/spread.h"
#include "base/text.h"
#include "report/field_words.h"
#include "report/view/headlines/parts.h"

#define MAX_NAMED 3
#define MAX_NAMED_RESULTS 5

static void append_spread(struct headline *line, const struct summary_spread *spread, enum unit unit)
{
    double largest = spread->maximum.value;
    if (!figure_known(spread->deviation)) {
        buffer_add(&line->text, unit_quantity(unit, spread->mean.value, NULL).text);
        return;
    }
    buffer_printf(&line->text, "%s ± %s (%s to %s)", unit_quantity_beside(unit, spread->mean.value, largest, NULL).text,
                  unit_quantity_beside(unit, spread->deviation.value, largest, NULL).text,
                  unit_quantity_beside(unit, spread->minimum.value, largest, NULL).text,
                  unit_quantity_beside(unit, largest, largest, NULL).text);
}

void headlines_add_rounds(struct headlines *lines, const struct summary *summary)
{
    const struct round_statistics *statistics = &summary->round_statistics;
    int count = integer_or(statistics->count, 0);
    if (count == 0)
        return;
    struct headline *line = headlines_add(lines, "Rounds", DROP_NEVER);
    bool is_metered = figure_known(statistics->metered_joules.mean);
    size_t all = summary->rounds.count;
    buffer_printf(&line->text, "%d%s, each ", count, (size_t)count < all ? " that succeeded" : "");
    append_spread(line, &statistics->wall_seconds, UNIT_SECONDS);
    if (is_metered || figure_known(statistics->job_joules.mean)) {
        buffer_add(&line->text, is_metered ? " and a metered " : " and an estimated ");
        append_spread(line, is_metered ? &statistics->metered_joules : &statistics->job_joules, UNIT_JOULES);
    }
    if (all > 1)
        buffer_printf(&line->text, ". The figures below are of all %zu together", all);
    if (all > 1 && summary->findings.count)
        buffer_printf(&line->text, ", the findings of round %d", integer_or(summary->run.round, 0));
}

/* The job's estimate stands in where nothing is metered. A tilde marks what is not measured. */
static void append_energy(struct headline *line, struct figure metered, struct figure job, const char *after)
{
    struct figure joules = figure_known(metered) ? metered : job;
    if (figure_known(joules))
        buffer_printf(&line->text, ", %s%s%s", joules.quality == QUALITY_MEASURED ? "" : "~",
                      format_energy(joules.value).text, after);
}

static void append_region(struct headline *line, const struct summary_region *region)
{
    buffer_printf(&line->text, "%s: %s", text_or(region->name, "?"),
                  format_duration(headline_show(line, region->seconds)).text);
    if (figure_known(region->calls))
        buffer_printf(&line->text, " in %.0f call%s", region->calls.value, PLURAL(region->calls.value));
    append_energy(line, region->joules, region->job_joules, "");
    if (region->mean_gpu_percent.value >= 0)
        buffer_printf(&line->text, ", GPU %s busy", format_percent(region->mean_gpu_percent.value).text);
}

static void append_count(struct headline *line, const struct summary_count *count)
{
    buffer_printf(&line->text, "%s: %s, %s a second", text_or(count->name, "?"),
                  format_number(headline_show(line, count->total)).text, format_number(count->per_second.value).text);
    if (count->region)
        buffer_printf(&line->text, " in %s", count->region);
    append_energy(line, count->joules_per_unit, count->job_joules_per_unit, " each");
}

static void append_range_of_rounds(struct headline *line, const struct summary *summary, const char *name)
{
    struct value_spread values = value_spread_empty();
    ARRAY_EACH (round, summary->rounds)
        ARRAY_EACH (result, round->results)
            if (round_succeeded(summary, round) && text_equal(result->name, name) && figure_known(result->value))
                value_spread_add(&values, result->value.value);
    if (values.minimum < values.maximum)
        buffer_printf(&line->text, ", the mean of %zu rounds (%s to %s)", values.count,
                      format_result_beside(values.minimum, values.maximum).text,
                      format_result_beside(values.maximum, values.minimum).text);
    else if (values.count > 1)
        buffer_printf(&line->text, " in each of %zu rounds", values.count);
}

static void append_result(struct headline *line, const struct summary *summary, const struct summary_result *result)
{
    buffer_printf(&line->text, "%s: %s", text_or(result->name, "?"),
                  format_result(headline_show(line, result->value)).text);
    if (figure_known(result->value))
        append_range_of_rounds(line, summary, result->name);
    else if (!result->value.is_unset)
        buffer_printf(&line->text, " (%s)", figure_reason(result->value));
}

static void append_rest(struct headlines *lines, size_t count, size_t named)
{
    if (count > named)
        buffer_printf(&lines->items[lines->count - 1].text, "; %zu more in the full report", count - named);
}

/* The line "Results" gives the report's path, so these results go by another word. */
void headlines_add_marks(struct headlines *lines, const struct summary *summary)
{
    for (size_t i = 0; i < summary->results.count && i < MAX_NAMED_RESULTS; i++)
        append_result(headlines_add(lines, i ? "" : "Scores", i ? DROP_FURTHER_MARKS : DROP_NEVER), summary,
                      &summary->results.items[i]);
    append_rest(lines, summary->results.count, MAX_NAMED_RESULTS);
    for (size_t i = 0; i < summary->regions.count && i < MAX_NAMED; i++)
        append_region(headlines_add(lines, i ? "" : "Regions", i ? DROP_FURTHER_MARKS : DROP_REGIONS),
                      &summary->regions.items[i]);
    append_rest(lines, summary->regions.count, MAX_NAMED);
    for (size_t i = 0; i < summary->counts.count && i < MAX_NAMED; i++)
        append_count(headlines_add(lines, i ? "" : "Counts", i ? DROP_FURTHER_MARKS : DROP_COUNTS),
                     &summary->counts.items[i]);
    append_rest(lines, summary->counts.count, MAX_NAMED);
}
