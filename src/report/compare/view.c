#include "report/compare/view.h"

#include "analysis/compare/comparison.h"
#include "base/json.h"
#include "base/text.h"
#include "base/units.h"

#include <math.h>
#include <stdio.h>

/* Smaller changes get no colour, since runs differ by that much anyway. */
#define NOTABLE_PERCENT 2.0
/* From tenfold on, a factor is easier to read. */
#define LARGEST_PERCENT 900.0

static struct quantity (*const formatters[])(double) = {
    [COMPARED_SECONDS] = format_duration, [COMPARED_NUMBER] = format_number, [COMPARED_PERCENT] = format_percent,
    [COMPARED_BYTES] = format_bytes,      [COMPARED_JOULES] = format_energy, [COMPARED_GRAMS] = format_mass,
};

/* Takes `text`. */
static void add_item(struct view_list *list, const char *label, const char *tone, char *text)
{
    struct view_item *item = ARRAY_PUSH(list->entries);
    *item = (struct view_item){.text = text, .tone = tone};
    text_copy(item->label, sizeof(item->label), label);
}

static void add_run(struct comparison_view *view, const json_t *side, const char *letter)
{
    struct buffer text = {0};
    const char *name = json_text_at(side, "name", "the job"), *path = json_text_at(side, "path", "");
    const char *problem = json_text_at(side, "problem", NULL), *id = json_text_at(side, "id", NULL);
    buffer_printf(&text, "%s%s%s", name, id ? "/" : "", id ? id : "");
    if (text_ends_with(path, buffer_text(&text)))
        buffer_truncate(&text, 0);
    if (!text.size || !text_equal(path, name))
        buffer_printf(&text, "%s%s", text.size ? " from " : "", path);
    if (json_int_at(side, "rounds", 0) > 1)
        buffer_printf(&text, ", %d rounds", json_int_at(side, "rounds", 0));
    if (problem)
        buffer_printf(&text, ", which %s", problem);
    add_item(&view->runs, letter, problem ? "critical" : "", buffer_take(&text));
}

/* Reasons are long and repeat, so each is a numbered note. */
static void add_remark(struct comparison_view *view, struct buffer *remarks, const char *who, const char *remark,
                       const char *reason)
{
    struct view_list *notes = &view->lists[VIEW_NOTES];
    size_t note = 0;
    while (note < notes->entries.count && !text_equal(notes->entries.items[note].text, reason))
        note++;
    char label[16];
    snprintf(label, sizeof(label), "(%zu)", note + 1);
    if (note == notes->entries.count)
        add_item(notes, label, "", xstrdup(reason));
    buffer_printf(remarks, "%s%s%s %s", remarks->size ? ", " : "", who, remark, label);
}

static char *remarks_of(struct comparison_view *view, const json_t *row)
{
    struct buffer remarks = {0};
    const char *a = json_text_at(row, "baseline/quality", ""), *why_a = json_text_at(row, "baseline/reason", NULL);
    const char *b = json_text_at(row, "candidate/quality", ""), *why_b = json_text_at(row, "candidate/reason", NULL);
    bool are_alike = text_equal(a, b) && text_equal(why_a, why_b);
    if (json_text_at(row, "mismatch", NULL))
        add_remark(view, &remarks, "", "not comparable", json_text_at(row, "mismatch", ""));
    if (why_a)
        add_remark(view, &remarks, are_alike ? "" : "A ", a, why_a);
    if (why_b && !are_alike)
        add_remark(view, &remarks, "B ", b, why_b);
    bool is_noise = json_true_at(row, "within_spread") && json_number_at(row, "change") != 0;
    buffer_printf(&remarks, "%s%s", is_noise && remarks.size ? ", " : "", is_noise ? "within the spread" : "");
    return buffer_take(&remarks);
}

static char *value_of(const struct compared_figure *figure, const json_t *side, const json_t *other)
{
    double deviation = json_number_at(side, "spread/standard_deviation"), amount = json_number_at(side, "value");
    /* Beside 3.28 Wh, 3196 J would look like nearly as much. */
    bool needs_watt_hours =
        figure->unit == COMPARED_JOULES && amount >= 36 && amount < 3600 && json_number_at(other, "value") >= 3600;
    struct quantity value = needs_watt_hours ? format_watt_hours(amount) : formatters[figure->unit](amount);
    return deviation > 0 ? xformat("%s ± %s", value.text, formatters[figure->unit](deviation).text)
                         : xstrdup(value.text);
}

static char *change_of(const struct compared_figure *figure, const json_t *row)
{
    double change = json_number_at(row, "change"), percent = json_number_at(row, "change_percent");
    if (isnan(change) || change == 0)
        return xstrdup(change == 0 ? "same" : "");
    if (figure->unit == COMPARED_PERCENT)
        return xformat("%+.1f points", fabs(change) < 0.05 ? 0 : change);
    if (percent >= LARGEST_PERCENT)
        return xformat("%s times", format_number(1 + percent / 100).text);
    return isnan(percent) ? xstrdup("from 0")
                          : xformat("%+.*f%%", fabs(percent) < 100, fabs(percent) < 0.05 ? 0 : percent);
}

static bool is_sound(const json_t *row)
{
    return !json_text_at(row, "doubt", NULL);
}

static const char *tone_of(const struct compared_figure *figure, const json_t *row)
{
    double percent = json_number_at(row, "change_percent");
    /* Busier cores or GPUs are neither good nor bad in themselves. */
    bool is_a_cost = figure->unit != COMPARED_PERCENT && !text_equal(figure->key, "mean_cores") &&
                     !text_equal(figure->pointer, "per_second");
    if (!is_a_cost || !is_sound(row) || json_true_at(row, "within_spread") || !(fabs(percent) >= NOTABLE_PERCENT))
        return "";
    return percent < 0 ? "good" : "warning";
}

/* Takes over the label. */
static void add_row(struct comparison_view *view, char *label, const struct compared_figure *figure, const json_t *row)
{
    const json_t *a = json_object_get(row, "baseline"), *b = json_object_get(row, "candidate");
    *ARRAY_PUSH(view->rows) = (struct view_row){
        {label, value_of(figure, a, b), value_of(figure, b, a), change_of(figure, row), remarks_of(view, row)},
        tone_of(figure, row)};
}

static void add_rows(struct comparison_view *view, const json_t *comparison)
{
    *ARRAY_PUSH(view->rows) =
        (struct view_row){{xstrdup(""), xstrdup("A"), xstrdup("B"), xstrdup("Change"), xstrdup("")}, ""};
    const json_t *figures = json_object_get(comparison, "figures");
    for (const struct compared_figure *figure = compared_figures; figure->key; figure++) {
        const json_t *row = json_object_get(figures, figure->key);
        double a = json_number_at(row, "baseline/value"), b = json_number_at(row, "candidate/value");
        /* In logs, the totals are only the GPUs' energy again. */
        bool repeats_gpus = figure->unit == COMPARED_JOULES && !text_equal(figure->key, "gpu_joules") &&
                            json_equal(json_at(row, "baseline/value"), json_at(figures, "gpu_joules/baseline/value")) &&
                            json_equal(json_at(row, "candidate/value"), json_at(figures, "gpu_joules/candidate/value"));
        if ((isnan(a) && isnan(b)) || repeats_gpus)
            continue;
        add_row(view, xstrdup(figure->label), figure, row);
    }
    for (const struct compared_figure *kind = compared_marks; kind->key; kind++) {
        size_t index;
        json_t *mark;
        json_array_foreach (json_object_get(comparison, kind->key), index, mark) {
            char *label = xformat("%s, %s", json_text_at(mark, "name", ""), kind->label);
            text_make_printable(label);
            add_row(view, label, kind, json_object_get(mark, kind->pointer));
        }
    }
}

static void add_texts(struct view_list *list, const char *label, const char *tone, const json_t *texts)
{
    for (size_t i = 0; i < json_array_size(texts); i++)
        add_item(list, label, tone, xstrdup(json_text_at(json_array_get(texts, i), "", "")));
}

static void add_finding(struct view_list *list, const char *label, const json_t *finding)
{
    const char *severity = json_text_at(finding, "severity", "info");
    const char *before = json_text_at(finding, "baseline/severity", severity);
    double gain = json_number_at(finding, "max_gain_seconds");
    double gain_before = json_number_at(finding, "baseline/max_gain_seconds");
    bool is_gone = text_equal(label, "Gone"),
         is_of_baseline = text_equal(json_text_at(finding, "only_in", ""), "baseline");
    const char *obstacle = json_text_at(finding, "reason", NULL);
    struct buffer text = {0};
    if (obstacle)
        buffer_printf(&text, "Only in %s, but %s: ", is_of_baseline ? "A" : "B", obstacle);
    buffer_printf(&text, "%s (%s", json_text_at(finding, "id", "?"), severity);
    if (!text_equal(before, severity))
        buffer_printf(&text, ", was %s", before);
    if (gain > 0)
        buffer_printf(&text, "; up to %s to gain", format_duration(gain).text);
    if (gain > 0 && gain_before > 0 && gain_before != gain)
        buffer_printf(&text, ", was %s", format_duration(gain_before).text);
    buffer_printf(&text, "): %s", json_text_at(finding, "summary", ""));
    if (!is_gone && !is_of_baseline && json_text_at(finding, "advice", NULL))
        buffer_printf(&text, " %s", json_text_at(finding, "advice", ""));
    const char *tone = text_equal(severity, "critical")  ? "critical"
                       : text_equal(severity, "warning") ? "warning"
                                                         : "info";
    add_item(list, label, is_gone ? "good" : is_of_baseline ? "" : tone, buffer_take(&text));
}

static void add_findings(struct view_list *list, const char *label, const json_t *findings)
{
    for (size_t i = 0; i < json_array_size(findings); i++)
        add_finding(list, label, json_array_get(findings, i));
}

static void add_checks(struct view_list *list, const json_t *checks)
{
    size_t index;
    json_t *check;
    json_array_foreach (checks, index, check) {
        const char *verdict = json_text_at(check, "verdict", "");
        bool passed = text_equal(verdict, "passed");
        add_item(list,
                 passed                          ? "Passed"
                 : text_equal(verdict, "failed") ? "Failed"
                                                 : "Undecided",
                 passed ? "good" : "critical",
                 xformat("%s may rise by %g%%; %s", json_text_at(check, "key", ""),
                         json_number_at(check, "limit_percent"), json_text_at(check, "reason", "")));
    }
}

static char *verdict_of(const json_t *comparison)
{
    const json_t *time = json_at(comparison, "figures/wall_seconds");
    double percent = json_number_at(time, "change_percent");
    if (!is_sound(time) || isnan(percent))
        return xstrdup("The times of A and B cannot be compared.");
    if (fabs(percent) < 0.05)
        return xstrdup("B took as long as A.");
    if (percent >= LARGEST_PERCENT)
        return xformat("B took %s times as long as A.", format_number(1 + percent / 100).text);
    return xformat("B took %.*f%% %s time than A%s.", fabs(percent) < 100, fabs(percent), percent < 0 ? "less" : "more",
                   json_true_at(time, "within_spread") ? ", which is within the spread of the rounds" : "");
}

void comparison_view_make(struct comparison_view *view, const json_t *comparison)
{
    *view = (struct comparison_view){
        .comparison = comparison,
        .verdict = verdict_of(comparison),
        .lists = {[VIEW_NOTES] = {"Notes"}, [VIEW_FINDINGS] = {"Findings"}, [VIEW_CHECKS] = {"Checks"}}};
    add_run(view, json_object_get(comparison, "baseline"), "A");
    add_run(view, json_object_get(comparison, "candidate"), "B");
    add_rows(view, comparison);
    add_texts(&view->lists[VIEW_NOTES], "Note", "info", json_object_get(comparison, "notes"));
    add_texts(&view->lists[VIEW_NOTES], "Warning A", "warning", json_at(comparison, "baseline/warnings"));
    add_texts(&view->lists[VIEW_NOTES], "Warning B", "warning", json_at(comparison, "candidate/warnings"));
    add_findings(&view->lists[VIEW_FINDINGS], "Appeared", json_at(comparison, "findings/appeared"));
    add_findings(&view->lists[VIEW_FINDINGS], "Gone", json_at(comparison, "findings/gone"));
    add_findings(&view->lists[VIEW_FINDINGS], "Kept", json_at(comparison, "findings/kept"));
    add_findings(&view->lists[VIEW_FINDINGS], "Not comparable", json_at(comparison, "findings/not_comparable"));
    add_checks(&view->lists[VIEW_CHECKS], json_object_get(comparison, "checks"));
}

static void free_list(struct view_list *list)
{
    ARRAY_EACH (item, list->entries)
        free(item->text);
    free(list->entries.items);
}

void comparison_view_free(struct comparison_view *view)
{
    free(view->verdict);
    free_list(&view->runs);
    for (size_t i = 0; i < VIEW_LISTS; i++)
        free_list(&view->lists[i]);
    ARRAY_EACH (row, view->rows)
        for (size_t i = 0; i < VIEW_COLUMNS; i++)
            free(row->cells[i]);
    free(view->rows.items);
}
