#include "report/compare/view.h"

#include "analysis/compare/comparison.h"
#include "base/text.h"
#include "base/units.h"
#include "report/compare/checks.h"
#include "report/compare/code.h"
#include "report/compare/differences.h"
#include "report/compare/figures.h"
#include "report/compare/findings.h"

#include <math.h>

#define PASSED_OVER_NAMED 3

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
    view_list_add(&view->sections[VIEW_RUNS].list, letter, problem ? "critical" : "", buffer_take(&text));
}

static void add_choice(struct view_section *section, const struct compared_choice *choice)
{
    if (!choice->exists)
        return;
    struct buffer text = {0};
    size_t count = choice->passed_over.count;
    buffer_printf(&text, "These are the last two runs of %s that succeeded.", choice->job);
    if (count)
        buffer_printf(&text, " %zu later %s passed over: ", count, count == 1 ? "run was" : "runs were");
    for (size_t i = 0; i < count && i < PASSED_OVER_NAMED; i++)
        buffer_printf(&text, "%s%s %s", i ? ", " : "", text_basename(choice->passed_over.items[i].path),
                      choice->passed_over.items[i].problem);
    if (count > PASSED_OVER_NAMED)
        buffer_printf(&text, ", and %zu more", count - PASSED_OVER_NAMED);
    buffer_add(&text, count ? "." : "");
    *ARRAY_PUSH(section->paragraphs) = buffer_take(&text);
}

static void add_notes(struct comparison_view *view, const char *label, const char *tone, const struct name_list *texts)
{
    ARRAY_EACH (text, *texts)
        view_list_add(&view->sections[VIEW_NOTES].list, label, tone, xstrdup(*text));
}

static char *verdict_of(const struct comparison *comparison)
{
    const struct compared_row *time = COMPARISON_ROW(comparison, run.wall_seconds);
    double percent = time->change_percent;
    if (time->doubt || isnan(percent))
        return xstrdup("The times of A and B cannot be compared.");
    struct buffer text = {0};
    if (fabs(percent) < 0.05)
        buffer_add(&text, "B took as long as A");
    else if (percent >= LARGEST_PERCENT)
        buffer_printf(&text, "B took %s times as long as A", format_number(1 + percent / 100).text);
    else
        buffer_printf(&text, "B took %.*f%% %s time than A", fabs(percent) < 100, fabs(percent),
                      percent < 0 ? "less" : "more");
    noise_append_clause(&text, time);
    buffer_add(&text, ".");
    return buffer_take(&text);
}

void comparison_view_make(struct comparison_view *view, const struct comparison *comparison,
                          const struct compared_reports *reports)
{
    static const char *const titles[VIEW_SECTIONS] = {
        [VIEW_CHECKS] = "Checks",
        [VIEW_DIFFERENCES] = "What differed",
        [VIEW_FINDINGS] = "Findings",
        [VIEW_CODE] = "Functions and waits",
        [VIEW_FIGURES] = "Figures",
        [VIEW_NOTES] = "Notes",
        [VIEW_OTHER_FINDINGS] = "Other findings",
    };
    *view = (struct comparison_view){comparison, reports, verdict_of(comparison)};
    struct view_section *sections = view->sections;
    for (size_t i = 0; i < VIEW_SECTIONS; i++)
        sections[i].list.title = titles[i];
    add_run(view, &comparison->baseline, "A");
    add_run(view, &comparison->candidate, "B");
    add_choice(&sections[VIEW_RUNS], &comparison->choice);
    view_add_checks(&sections[VIEW_CHECKS].list, comparison);
    view_add_differences(&sections[VIEW_DIFFERENCES], comparison);
    view_add_findings(&sections[VIEW_FINDINGS].list, &sections[VIEW_OTHER_FINDINGS].list, &comparison->findings);
    if (!sections[VIEW_FINDINGS].list.entries.count)
        sections[VIEW_OTHER_FINDINGS].list.title = titles[VIEW_FINDINGS];
    view_add_code(&sections[VIEW_CODE], comparison);
    view_add_figures(&sections[VIEW_FIGURES], &sections[VIEW_NOTES].list, comparison);
    add_notes(view, "Note", "info", &comparison->notes);
    add_notes(view, "Warning A", "warning", &comparison->baseline.warnings);
    add_notes(view, "Warning B", "warning", &comparison->candidate.warnings);
}

void comparison_view_free(struct comparison_view *view)
{
    free(view->verdict);
    for (size_t i = 0; i < VIEW_SECTIONS; i++)
        view_section_free(&view->sections[i]);
}
