#include "report/compare/findings.h"

#include "analysis/compare/findings.h"
#include "analysis/profile/naming.h"
#include "analysis/rules/rule.h"
#include "base/text.h"
#include "base/units.h"

#include <math.h>

static const char *severity_of(const struct summary_finding *finding)
{
    return text_or(severity_name(finding->severity), severity_name(SEVERITY_INFO));
}

static void add_finding(struct view_list *list, const char *label, const struct compared_finding *entry, bool is_gone)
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
    view_list_add(list, label, tone, buffer_take(&text));
}

/* A new note without advice only says where the time went, which the functions and waits say too. */
void view_add_findings(struct view_list *changed, struct view_list *others, const struct compared_findings *findings)
{
    ARRAY_EACH (entry, findings->gone)
        add_finding(changed, "Gone", entry, true);
    ARRAY_EACH (entry, findings->appeared) {
        bool is_problem = finding_asks_for_change(&entry->finding);
        add_finding(is_problem ? changed : others, is_problem ? "Appeared" : "New note", entry, false);
    }
    ARRAY_EACH (entry, findings->kept)
        add_finding(others, "Kept", entry, false);
    ARRAY_EACH (entry, findings->not_comparable)
        add_finding(others, "Not comparable", entry, false);
}
