#include "analysis/compare/comparison.h"

#include "analysis/compare/comparable.h"
#include "analysis/compare/findings.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "model/summary.h"

#include <math.h>

/* People see them as A and B. */
static const char *const sides[] = {"baseline", "candidate"};

static void put_side(json_t *side, const json_t *summary, const char *source)
{
    static const char *const fields[] = {"name", "id", "command", "started", "state", "exit_code", "source"};
    json_put_text(side, "path", source);
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        json_put(side, fields[i], json_deep_copy(json_object_get(json_object_get(summary, "run"), fields[i])));
    json_put_number(side, "rounds", (double)json_array_size(json_object_get(summary, "rounds")));
    json_put_number(side, "gpus", (double)json_array_size(json_object_get(summary, "gpus")));
    json_put(side, "problem", comparable_problem(summary));
    json_array_extend(json_child_array(side, "warnings"), json_object_get(summary, "warnings"));
}

static void put_value(json_t *side, const struct compared_value *value)
{
    json_put_number(side, "value", value->figure.value);
    json_put_text(side, "quality", quality_name(value->figure.quality));
    json_put_text(side, "reason", value->figure.quality == QUALITY_MEASURED ? NULL : figure_reason(value->figure));
    json_put(side, "spread", NULL);
    if (value->rounds < 2)
        return;
    json_t *spread = json_child_object(side, "spread");
    json_put_number(spread, "rounds", (double)value->rounds);
    json_put_number(spread, "minimum", value->minimum);
    json_put_number(spread, "maximum", value->maximum);
    json_put_number(spread, "standard_deviation", value->deviation);
}

/* Why the figure cannot be judged, or NULL. */
static json_t *doubt_about(const json_t *row)
{
    static const char *const usable[] = {"measured", "estimated", NULL};
    for (int i = 0; i < 2; i++) {
        const json_t *side = json_object_get(row, sides[i]);
        const char *quality = json_text_at(side, "quality", "");
        if (!text_is_one_of(quality, usable) || isnan(json_number_at(side, "value")))
            return json_textf("it is %s in %c: %s", quality, 'A' + i, json_text_at(side, "reason", ""));
    }
    return json_text_at(row, "mismatch", NULL) ? json_copy(json_object_get(row, "mismatch")) : NULL;
}

/* The figure can lie at another place in the candidate. `obstacle` is why the two runs are not comparable, or NULL. */
static void put_figure(json_t *row, const struct compared_figure *figure, const struct compared_figure *in_candidate,
                       const json_t *baseline, const json_t *candidate, json_t *obstacle)
{
    struct compared_value a = compared_value_of(figure, baseline), b = compared_value_of(in_candidate, candidate);
    double change = b.figure.value - a.figure.value;
    put_value(json_child_object(row, "baseline"), &a);
    put_value(json_child_object(row, "candidate"), &b);
    json_put_number(row, "change", change);
    json_put_number(row, "change_percent", change == 0 ? 0 : 100 * change / a.figure.value);
    json_put(row, "within_spread",
             a.rounds > 1 && b.rounds > 1 ? json_boolean(a.minimum <= b.maximum && b.minimum <= a.maximum) : NULL);
    char *mismatch = isnan(change) ? NULL : compared_mismatch(figure, baseline, candidate);
    json_put(row, "mismatch", obstacle && !isnan(change) ? json_copy(obstacle) : json_text(mismatch));
    json_put(row, "doubt", obstacle ? json_copy(obstacle) : doubt_about(row));
    free(mismatch);
}

static void put_mark(json_t *rows, const char *list, const char *name, const json_t *baseline, const json_t *candidate)
{
    json_t *row = json_pack("{so}", "name", json_text(name));
    json_t *obstacle = comparable_marks_obstacle(baseline, candidate);
    json_array_append_new(rows, row);
    for (const struct compared_figure *kind = compared_marks; kind->key; kind++) {
        if (!text_equal(kind->key, list))
            continue;
        struct compared_figure a = *kind, b = *kind;
        char *in_a =
            xformat("/%s/%zu/%s", list, json_position_of(json_object_get(baseline, list), "name", name), kind->pointer);
        char *in_b = xformat("/%s/%zu/%s", list, json_position_of(json_object_get(candidate, list), "name", name),
                             kind->pointer);
        a.pointer = in_a;
        b.pointer = in_b;
        put_figure(json_child_object(row, kind->pointer), &a, &b, baseline, candidate, obstacle);
        free(in_a);
        free(in_b);
    }
    json_decref(obstacle);
}

static void put_marks(json_t *comparison, const char *list, const json_t *baseline, const json_t *candidate)
{
    json_t *rows = json_child_array(comparison, list), *item;
    const json_t *summaries[] = {baseline, candidate};
    size_t index;
    for (size_t side = 0; side < COUNT_OF(summaries); side++)
        json_array_foreach (json_object_get(summaries[side], list), index, item)
            if (!json_item_with(rows, "name", json_text_at(item, "name", "")))
                put_mark(rows, list, json_text_at(item, "name", ""), baseline, candidate);
}

static bool counts_its_gpus(const json_t *summary)
{
    return !summary_is_of_totals(summary) || !json_object_get(json_object_get(summary, "quality"), "/gpus");
}

static void put_notes(json_t *comparison, const json_t *baseline, const json_t *candidate)
{
    json_t *notes = json_child_array(comparison, "notes");
    const json_t *a = json_object_get(comparison, "baseline"), *b = json_object_get(comparison, "candidate");
    bool has_totals = summary_is_of_totals(baseline) || summary_is_of_totals(candidate);
    if (summary_is_of_totals(baseline) != summary_is_of_totals(candidate))
        json_array_append_new(notes, json_textf("%s has only CodeCarbon's totals, which can show no findings.",
                                                summary_is_of_totals(baseline) ? "A" : "B"));
    if (!has_totals && !json_text_at(a, "source", NULL) != !json_text_at(b, "source", NULL))
        json_array_append_new(notes, json_textf("%s is a log: its time is what the log covers, and it can show only "
                                                "the findings about GPUs.",
                                                json_text_at(a, "source", NULL) ? "A" : "B"));
    if (json_int_at(a, "rounds", 0) > 1 || json_int_at(b, "rounds", 0) > 1)
        json_array_append_new(notes, json_text("Figures are means per round, with the standard deviation."));
    if (counts_its_gpus(baseline) && counts_its_gpus(candidate) &&
        json_int_at(a, "gpus", 0) != json_int_at(b, "gpus", 0))
        json_array_append_new(notes, json_textf("The number of GPUs differs: A has %d, and B has %d.",
                                                json_int_at(a, "gpus", 0), json_int_at(b, "gpus", 0)));
}

json_t *comparison_make(const json_t *baseline, const json_t *candidate, char *const *sources)
{
    json_t *comparison = json_pack("{si}", "schema", COMPARISON_SCHEMA);
    put_side(json_child_object(comparison, "baseline"), baseline, sources[0]);
    put_side(json_child_object(comparison, "candidate"), candidate, sources[1]);
    json_t *figures = json_child_object(comparison, "figures");
    json_t *obstacle = comparable_runs_obstacle(baseline, candidate);
    for (const struct compared_figure *figure = compared_figures; figure->key; figure++)
        put_figure(json_child_object(figures, figure->key), figure, figure, baseline, candidate, obstacle);
    json_decref(obstacle);
    compared_findings_put(json_child_object(comparison, "findings"), baseline, candidate);
    put_marks(comparison, "regions", baseline, candidate);
    put_marks(comparison, "counts", baseline, candidate);
    put_notes(comparison, baseline, candidate);
    json_child_array(comparison, "checks");
    json_put(comparison, "passed", NULL);
    return comparison;
}

static json_t *describe_change(const json_t *row)
{
    double percent = json_number_at(row, "change_percent");
    bool is_estimate = text_equal(json_text_at(row, "baseline/quality", ""), "estimated") ||
                       text_equal(json_text_at(row, "candidate/quality", ""), "estimated");
    if (isnan(percent))
        return json_text("it rose from 0");
    if (percent == 0)
        return json_text("it did not change");
    return json_textf("it %s by %s%s%%%s", percent > 0 ? "rose" : "fell", is_estimate ? "an estimated " : "",
                      format_number(fabs(percent)).text,
                      json_true_at(row, "within_spread") ? ", within the spread of the rounds" : "");
}

void comparison_check(json_t *comparison, const struct compared_figure *figure, double percent)
{
    const json_t *row = json_object_get(json_object_get(comparison, "figures"), figure->key);
    const char *doubt = json_text_at(row, "doubt", NULL);
    json_t *check = json_object();
    /* The change is rounded, so that a rise of exactly the limit passes. */
    bool passes = !doubt && json_number_at(row, "change_percent") <= percent;
    json_put_text(check, "key", figure->key);
    json_put_number(check, "limit_percent", percent);
    json_put_text(check, "verdict", doubt ? "undecided" : passes ? "passed" : "failed");
    json_put(check, "reason", doubt ? json_text(doubt) : describe_change(row));
    json_array_append_new(json_object_get(comparison, "checks"), check);
    json_put(comparison, "passed", json_boolean(passes && !json_is_false(json_object_get(comparison, "passed"))));
}
