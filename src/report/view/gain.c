#include "report/view/gain.h"

#include "analysis/rules/rule.h"
#include "base/listing.h"
#include "base/text.h"
#include "report/field_words.h"

#include <math.h>

#define WHOLE_RUN_SHARE 0.995
#define LEAST_SECONDS 0.1
#define LEAST_JOULES (0.1 * HOUR_SECONDS)
#define LEAST_COST 0.01
#define TENTHS_BELOW_SECONDS 10

/* The findings are those of one round. */
static double judged_seconds(const struct summary *summary)
{
    ARRAY_EACH (round, summary->rounds)
        if (round->round == summary->run.round)
            return round->wall_seconds.value;
    return summary->run.wall_seconds.value;
}

/* A forecast gets one digit, or a half more from 1 to 2, in the unit that suits it. It never passes the bound. */
static void append_roughly(struct buffer *out, double seconds, double bound)
{
    static const struct time_unit {
        double from, seconds;
        const char *name;
    } units[] = {
        {2 * DAY_SECONDS, DAY_SECONDS, "days"}, {HOUR_SECONDS, HOUR_SECONDS, "h"}, {60, 60, "min"}, {0, 1, "s"}};
    const struct time_unit *unit = units;
    while (seconds < unit->from)
        unit++;
    double amount = seconds / unit->seconds, step = pow(10, floor(log10(amount)));
    step /= amount < 2 * step ? 2 : 1;
    double rounded = step * round(amount / step);
    buffer_printf(out, "about %g %s", rounded * unit->seconds > bound ? step * floor(amount / step) : rounded,
                  unit->name);
}

static struct name_list bounds_of(const struct summary *summary, const struct summary_finding *finding,
                                  enum gain_detail detail)
{
    const char *currency = summary->run.factors.price_unit;
    double seconds = finding->max_gain_seconds;
    struct name_list bounds = {0};
    /* A gain whose only bound is the whole run says nothing. */
    if (seconds >= WHOLE_RUN_SHARE * judged_seconds(summary))
        return bounds;
    if (seconds >= TENTHS_BELOW_SECONDS)
        name_list_add(&bounds, format_duration(seconds).text);
    else if (seconds >= LEAST_SECONDS)
        *ARRAY_PUSH(bounds) = xformat("%g s", ceil(round_for_storage(10 * seconds)) / 10);
    if (finding->max_gain_joules >= LEAST_JOULES && detail == GAIN_FULL)
        name_list_add(&bounds, format_energy(finding->max_gain_joules).text);
    if (finding->max_gain_cost >= LEAST_COST && (currency || detail == GAIN_FULL))
        name_list_add(&bounds, unit_quantity(UNIT_MONEY, finding->max_gain_cost, text_or(currency, "in cost")).text);
    return bounds;
}

void gain_append(struct buffer *out, const struct summary *summary, const struct summary_finding *finding,
                 enum gain_detail detail)
{
    if (!finding_asks_for_change(finding))
        return;
    bool runs = summary->run.state == RUN_RUNNING;
    bool is_likely = finding->likely_gain_seconds >= LEAST_SECONDS;
    struct name_list bounds = bounds_of(summary, finding, detail);
    if (is_likely) {
        buffer_add(out, runs ? "So far, a fix would have saved " : "Should save ");
        append_roughly(out, finding->likely_gain_seconds, finding->max_gain_seconds);
        buffer_add(out, bounds.count ? "; at most " : "");
    } else if (bounds.count) {
        buffer_add(out, runs ? "So far, a fix would have saved " : "Saves ");
        buffer_add(out, detail == GAIN_BRIEF ? "up to " : "at most ");
    }
    listing_append_names(out, &bounds, bounds.count);
    name_list_free(&bounds);
}
