#include "report/view/findings.h"

#include "base/listing.h"
#include "base/text.h"
#include "report/field_words.h"

#include <math.h>

#define WHOLE_RUN_SHARE 0.995

/* The findings are those of one round. */
static double judged_seconds(const struct summary *summary)
{
    ARRAY_EACH (round, summary->rounds)
        if (round->round == summary->run.round)
            return round->wall_seconds.value;
    return summary->run.wall_seconds.value;
}

static void append_gain(struct buffer *out, double seconds, double joules, double cost, const char *currency)
{
    struct name_list gains = {0};
    if (seconds > 0)
        name_list_add(&gains, format_duration(seconds).text);
    if (joules > 0)
        name_list_add(&gains, format_energy(joules).text);
    if (cost > 0)
        name_list_add(&gains, unit_quantity(UNIT_MONEY, cost, text_or(currency, "in cost")).text);
    listing_append_names(out, &gains, gains.count);
    name_list_free(&gains);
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
        .id = text_or(finding->id, "finding"),
        .statement = text_or(finding->summary, ""),
        .advice = finding->advice,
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
    /* A gain whose only bound is the whole run says nothing. */
    if (!(finding->max_gain_seconds >= WHOLE_RUN_SHARE * judged_seconds(summary))) {
        append_gain(&view->gain, finding->max_gain_seconds, finding->max_gain_joules, finding->max_gain_cost, currency);
        append_gain(&view->brief_gain, finding->max_gain_seconds, NAN, currency ? finding->max_gain_cost : NAN,
                    currency);
    }
    add_evidence(view, &finding->evidence, currency);
}

void finding_view_free(struct finding_view *view)
{
    buffer_free(&view->span);
    buffer_free(&view->hosts);
    buffer_free(&view->gain);
    buffer_free(&view->brief_gain);
    ARRAY_EACH (item, view->evidence)
        buffer_free(&item->text);
    free(view->evidence.items);
}
