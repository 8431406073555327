#include "report/compare/view.h"

#include "analysis/compare/comparison.h"
#include "analysis/compare/findings.h"
#include "analysis/profile/naming.h"
#include "analysis/rules/rule.h"
#include "base/text.h"
#include "report/compare/checks.h"
#include "report/field_words.h"

#include <math.h>
#include <stdio.h>

/* Smaller changes get no colour, since runs differ by that much anyway. */
#define NOTABLE_PERCENT 2.0
/* From tenfold on, a factor is easier to read. */
#define LARGEST_PERCENT 900.0

static void add_run(struct comparison_view *view, const struct compared_run *side, const char *letter)
{
    struct buffer text = {0};
    const char *name = text_or(side->name, "the job"), *path = side->path;
    const char *problem = side->problem, *id = side->id;
    buffer_printf(&text, "%s%s%s", name, id ? "/" : "", id ? id : "");
    if (text_ends_with(path, buffer_text(&text)))
        buffer_truncate(&text, 0);
    if (!text.size || !text_equal(path, name))
        buffer_printf(&text, "%s%s", text.size ? " from " : "", path);
    if (side->rounds > 1)
        buffer_printf(&text, ", %d rounds", side->rounds);
    if (problem)
        buffer_printf(&text, ", which %s", problem);
    view_list_add(&view->runs, letter, problem ? "critical" : "", buffer_take(&text));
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
        view_list_add(notes, label, "", xstrdup(reason));
    buffer_printf(remarks, "%s%s%s %s", remarks->size ? ", " : "", who, remark, label);
}

static char *remarks_of(struct comparison_view *view, const struct compared_row *row)
{
    struct buffer remarks = {0};
    const struct compared_value *a = &row->baseline, *b = &row->candidate;
    bool are_alike = a->quality == b->quality && text_equal(a->reason, b->reason);
    if (row->mismatch)
        add_remark(view, &remarks, "", "not comparable", row->mismatch);
    if (a->reason)
        add_remark(view, &remarks, are_alike ? "" : "A ", quality_name(a->quality), a->reason);
    if (b->reason && !are_alike)
        add_remark(view, &remarks, "B ", quality_name(b->quality), b->reason);
    const char *noise = noise_remark(row);
    if (noise)
        buffer_printf(&remarks, "%s%s", remarks.size ? ", " : "", noise);
    return buffer_take(&remarks);
}

static char *value_of(enum unit unit, const struct compared_value *side, const struct compared_value *other)
{
    double deviation = side->spread.standard_deviation, amount = side->value;
    /* A hundredth of a core is too coarse to show how two small loads differ. */
    unit = unit == UNIT_CORES ? UNIT_NONE : unit;
    double largest = fmax(fabs(amount), fabs(other->value));
    struct quantity value = unit_quantity_beside(unit, amount, largest, NULL);
    return deviation > 0 ? xformat("%s ± %s", value.text, unit_quantity_beside(unit, deviation, largest, NULL).text)
                         : xstrdup(value.text);
}

static char *change_of(enum unit unit, const struct compared_row *row)
{
    double change = row->change, percent = row->change_percent;
    if (isnan(change) || change == 0)
        return xstrdup(change == 0 ? "same" : "");
    if (unit == UNIT_PERCENT)
        return xformat("%+.1f points", fabs(change) < 0.05 ? 0 : change);
    if (percent >= LARGEST_PERCENT)
        return xformat("%s times", format_number(1 + percent / 100).text);
    return isnan(percent) ? xstrdup("from 0")
                          : xformat("%+.*f%%", fabs(percent) < 100, fabs(percent) < 0.05 ? 0 : percent);
}

static const char *tone_of(const struct compared_figure *figure, const struct compared_row *row)
{
    double percent = row->change_percent;
    if (figure->is_neutral || row->doubt || noise_remark(row) || !(fabs(percent) >= NOTABLE_PERCENT))
        return "";
    return percent < 0 ? "good" : "warning";
}

/* Takes over the label. */
static void add_row(struct comparison_view *view, char *label, const struct compared_figure *figure,
                    const struct compared_row *row)
{
    enum unit unit = compared_field(figure)->unit;
    const struct compared_value *a = &row->baseline, *b = &row->candidate;
    *ARRAY_PUSH(view->rows) = (struct view_row){
        {label, value_of(unit, a, b), value_of(unit, b, a), change_of(unit, row), remarks_of(view, row)},
        tone_of(figure, row)};
}

static bool have_same_value(const struct compared_value *a, const struct compared_value *b)
{
    return value_equal(VALUE_OF(compared_value, a, value), VALUE_OF(compared_value, b, value));
}

static void add_figures(struct comparison_view *view, const struct comparison *comparison)
{
    const struct compared_row *gpus = COMPARISON_ROW(comparison, energy.metered.gpu_joules);
    for (size_t i = 0; i < comparison->figures.count; i++) {
        const struct compared_figure *figure = &compared_figures[i];
        const struct compared_row *row = &comparison->figures.items[i];
        /* In logs, the totals are only the GPUs' energy again. */
        bool repeats_gpus = compared_field(figure)->unit == UNIT_JOULES && row != gpus &&
                            have_same_value(&row->baseline, &gpus->baseline) &&
                            have_same_value(&row->candidate, &gpus->candidate);
        if (!(isnan(row->baseline.value) && isnan(row->candidate.value)) && !repeats_gpus)
            add_row(view, xstrdup(figure->label), figure, row);
    }
}

static void add_marks(struct comparison_view *view, const struct compared_figure *figures,
                      const struct compared_mark *marks, size_t count)
{
    for (size_t i = 0; figures[i].key; i++) {
        for (size_t mark = 0; mark < count; mark++) {
            char *label = xformat("%s, %s", marks[mark].name, figures[i].label);
            text_make_printable(label);
            add_row(view, label, &figures[i], &marks[mark].figures.items[i]);
        }
    }
}

static void add_notes(struct comparison_view *view, const char *label, const char *tone, const struct name_list *texts)
{
    ARRAY_EACH (text, *texts)
        view_list_add(&view->lists[VIEW_NOTES], label, tone, xstrdup(*text));
}

static const char *severity_of(const struct summary_finding *finding)
{
    return text_or(severity_name(finding->severity), severity_name(SEVERITY_INFO));
}

static void add_finding(struct comparison_view *view, const char *label, const struct compared_finding *entry,
                        bool is_gone)
{
    const struct summary_finding *finding = &entry->finding, *before = &entry->baseline.finding;
    bool is_problem = finding_asks_for_change(finding);
    double gain = is_problem ? finding->max_gain_seconds : NAN, gain_before = before->max_gain_seconds;
    bool is_of_baseline = entry->only_in == SIDE_BASELINE;
    struct buffer text = {0};
    if (entry->reason)
        buffer_printf(&text, "Only in %c, but %s: ", side_letter(entry->only_in), entry->reason);
    buffer_printf(&text, "%s (%s", text_or(finding->id, "?"), severity_of(finding));
    if (before->severity != SEVERITY_UNKNOWN && before->severity != finding->severity)
        buffer_printf(&text, ", was %s", severity_of(before));
    if (findings_blame_other_code(finding, before)) {
        label = "Moved";
        buffer_add(&text, ", was in ");
        profile_append_function(&text, text_or(before->code.items->function, "[unknown]"));
    }
    if (gain > 0)
        buffer_printf(&text, "; up to %s to gain", format_duration(gain).text);
    if (gain > 0 && gain_before > 0 && gain_before != gain)
        buffer_printf(&text, ", was %s", format_duration(gain_before).text);
    buffer_printf(&text, "): %s", text_or(finding->summary, ""));
    if (!is_gone && !is_of_baseline && *text_or(finding->advice, ""))
        buffer_printf(&text, " %s", finding->advice);
    const char *tone = !is_problem || is_of_baseline ? "" : is_gone ? "good" : severity_of(finding);
    view_list_add(&view->lists[VIEW_FINDINGS], label, tone, buffer_take(&text));
}

static void add_findings(struct comparison_view *view, const struct compared_findings *findings)
{
    ARRAY_EACH (entry, findings->appeared)
        add_finding(view, finding_asks_for_change(&entry->finding) ? "Appeared" : "New note", entry, false);
    ARRAY_EACH (entry, findings->gone)
        add_finding(view, "Gone", entry, true);
    ARRAY_EACH (entry, findings->kept)
        add_finding(view, "Kept", entry, false);
    ARRAY_EACH (entry, findings->not_comparable)
        add_finding(view, "Not comparable", entry, false);
}

static char *verdict_of(const struct comparison *comparison)
{
    const struct compared_row *time = COMPARISON_ROW(comparison, run.wall_seconds);
    double percent = time->change_percent;
    if (time->doubt || isnan(percent))
        return xstrdup("The times of A and B cannot be compared.");
    if (fabs(percent) < 0.05)
        return xstrdup("B took as long as A.");
    if (percent >= LARGEST_PERCENT)
        return xformat("B took %s times as long as A.", format_number(1 + percent / 100).text);
    return xformat("B took %.*f%% %s time than A%s.", fabs(percent) < 100, fabs(percent), percent < 0 ? "less" : "more",
                   noise_clause(time));
}

void comparison_view_make(struct comparison_view *view, const struct comparison *comparison)
{
    *view = (struct comparison_view){
        .comparison = comparison,
        .verdict = verdict_of(comparison),
        .lists = {[VIEW_NOTES] = {"Notes"}, [VIEW_FINDINGS] = {"Findings"}, [VIEW_CHECKS] = {"Checks"}}};
    add_run(view, &comparison->baseline, "A");
    add_run(view, &comparison->candidate, "B");
    *ARRAY_PUSH(view->rows) =
        (struct view_row){{xstrdup(""), xstrdup("A"), xstrdup("B"), xstrdup("Change"), xstrdup("")}, ""};
    add_figures(view, comparison);
    add_marks(view, compared_region_figures, comparison->regions.items, comparison->regions.count);
    add_marks(view, compared_count_figures, comparison->counts.items, comparison->counts.count);
    add_marks(view, compared_result_figures, comparison->results.items, comparison->results.count);
    add_notes(view, "Note", "info", &comparison->notes);
    add_notes(view, "Warning A", "warning", &comparison->baseline.warnings);
    add_notes(view, "Warning B", "warning", &comparison->candidate.warnings);
    add_findings(view, &comparison->findings);
    view_add_checks(&view->lists[VIEW_CHECKS], comparison);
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
