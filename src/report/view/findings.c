#include "report/view/findings.h"

#include "analysis/compare/findings.h"
#include "analysis/rules/rule.h"
#include "base/text.h"
#include "report/field_words.h"
#include "report/view/gain.h"
#include "report/view/profile_words.h"

static void add_code(struct finding_view *view, const struct summary_code *code)
{
    struct code_item *item = ARRAY_PUSH(view->code);
    /* A finding names a program that has none of the user's code in brackets. */
    if (!code->library && code->program && text_starts_with(text_or(code->function, "["), "["))
        buffer_add(&item->name, code->program);
    else
        profile_append_call(&item->name, code->library, text_or(code->function, "[unknown]"));
    profile_append_source(&item->source, code->file, code->line);
    item->share = format_whole(code->percent, "%", "");
}

static void append_wait(struct buffer *out, const struct finding_wait *wait)
{
    if (!wait->exists || wait->kind == WAIT_NONE)
        return;
    buffer_add(out, wait_kind_choices()->items[wait->kind].label);
    if (wait->target)
        buffer_printf(out, " (%s)", wait->target);
}

static bool names_hot_function(const struct summary_finding *earlier, const struct summary_finding *finding)
{
    return rule_of(finding)->id == RULE_HOT_FUNCTION && earlier->code.count && finding->code.count &&
           !findings_blame_other_code(finding, earlier);
}

/* A note without advice adds nothing to an earlier finding that explains it, or that names its function too. */
static bool is_explained(const struct summary *summary, const struct summary_finding *finding)
{
    for (const struct summary_finding *earlier = summary->findings.items; earlier < finding; earlier++)
        if (rule_explains(rule_of(earlier), rule_of(finding)) || names_hot_function(earlier, finding))
            return !finding_asks_for_change(finding);
    return false;
}

static void add_evidence(struct finding_view *view, const struct evidence *evidence, const char *currency)
{
    FIELD_EACH (field, evidence_type()) {
        struct value value = {field, (void *)evidence};
        if (!value_has_words(value))
            continue;
        struct evidence_item *item = ARRAY_PUSH(view->evidence);
        item->label = field->label;
        value_append_words(&item->text, value, currency);
    }
}

void finding_view_make(struct finding_view *view, const struct summary *summary, const struct summary_finding *finding)
{
    const char *currency = summary->run.factors.price_unit;
    *view = (struct finding_view){
        .index = (size_t)(finding - summary->findings.items),
        .id = text_or(finding->id, "finding"),
        .statement = text_or(finding->summary, ""),
        .advice = *text_or(finding->advice, "") ? finding->advice : NULL,
        .is_explained = is_explained(summary, finding),
        .severity = finding->severity == SEVERITY_UNKNOWN ? SEVERITY_INFO : finding->severity,
        .is_note = finding->severity == SEVERITY_INFO,
        .start_seconds = finding->start_seconds,
        .end_seconds = finding->end_seconds,
    };
    if (finding->end_seconds >= finding->start_seconds)
        buffer_printf(&view->span, "%s to %s", format_duration(finding->start_seconds).text,
                      format_duration(finding->end_seconds).text);
    if (summary->nodes.count > 1)
        value_append_words(&view->hosts, VALUE_OF(summary_finding, finding, hosts), NULL);
    gain_append(&view->gain, summary, finding, GAIN_FULL);
    gain_append(&view->brief_gain, summary, finding, GAIN_BRIEF);
    ARRAY_EACH (code, finding->code)
        add_code(view, code);
    append_wait(&view->wait, &finding->wait);
    add_evidence(view, &finding->evidence, currency);
}

void finding_view_free(struct finding_view *view)
{
    buffer_free(&view->span);
    buffer_free(&view->hosts);
    buffer_free(&view->gain);
    buffer_free(&view->brief_gain);
    buffer_free(&view->wait);
    ARRAY_EACH (item, view->code) {
        buffer_free(&item->name);
        buffer_free(&item->source);
    }
    free(view->code.items);
    ARRAY_EACH (item, view->evidence)
        buffer_free(&item->text);
    free(view->evidence.items);
}
