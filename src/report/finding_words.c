#include "report/finding_words.h"

#include "base/json.h"
#include "base/text.h"
#include "report/field_words.h"

#define WHOLE_RUN_SHARE 0.995

bool finding_append_span(struct buffer *out, const json_t *finding)
{
    double start = json_number_at(finding, "start_seconds"), end = json_number_at(finding, "end_seconds");
    if (!(end >= start))
        return false;
    buffer_printf(out, "%s to %s", format_duration(start).text, format_duration(end).text);
    return true;
}

/* Findings are those of one round. */
static double judged_seconds(const json_t *summary)
{
    size_t index;
    json_t *round;
    json_array_foreach (json_object_get(summary, "rounds"), index, round)
        if (json_equal(json_object_get(round, "round"), json_at(summary, "run/round")))
            return json_number_at(round, "wall_seconds");
    return json_number_at(summary, "run/wall_seconds");
}

static bool append_gains(struct buffer *out, const json_t *summary, const json_t *finding, const char *const *keys)
{
    if (json_number_at(finding, "max_gain_seconds") >= WHOLE_RUN_SHARE * judged_seconds(summary))
        return false;
    size_t count = 0, left = 0;
    for (const char *const *key = keys; *key; key++)
        left += json_number_at(finding, *key) > 0;
    for (const char *const *key = keys; *key; key++) {
        double gain = json_number_at(finding, *key);
        if (!(gain > 0))
            continue;
        bool lacks_unit = text_ends_with(*key, "cost") && !json_text_at(summary, "run/factors/price_unit", NULL);
        left--;
        buffer_printf(out, "%s%s%s",
                      count++ == 0 ? ""
                      : left       ? ", "
                                   : " and ",
                      field_quantity(summary, *key, gain).text, lacks_unit ? " in cost" : "");
    }
    return count > 0;
}

bool finding_append_gain(struct buffer *out, const json_t *summary, const json_t *finding)
{
    return append_gains(out, summary, finding,
                        (const char *[]){"max_gain_seconds", "max_gain_joules", "max_gain_cost", NULL});
}

bool finding_append_brief_gain(struct buffer *out, const json_t *summary, const json_t *finding)
{
    const char *cost = json_text_at(summary, "run/factors/price_unit", NULL) ? "max_gain_cost" : NULL;
    return append_gains(out, summary, finding, (const char *[]){"max_gain_seconds", cost, NULL});
}
