#include "report/compare/checks.h"

#include "base/text.h"

#include <math.h>

#define NOTABLE_POINTS 2.0

enum doubt {
    DOUBT_NONE,
    DOUBT_SPREAD,
    DOUBT_CONTENTION, /* It may be all of the change. */
    DOUBT_SIZE,       /* There is a change, but contention has made it look like another. */
};

void view_add_checks(struct view_list *list, const struct comparison *comparison)
{
    static const char *const demands[][2] = {[DIRECTION_ABOVE] = {"may rise by", "may be at most"},
                                             [DIRECTION_BELOW] = {"may fall by", "must be at least"}};
    const char *last_advice = NULL;
    ARRAY_EACH (check, comparison->checks) {
        bool is_red = check->verdict == CHECK_FAILED || check->cause == CAUSE_CANNOT_CHECK;
        bool advises = check->advice && !text_equal(check->advice, last_advice);
        const char *label = check_verdict_choices()->items[check->verdict].label;
        view_list_add(list, check->cause == CAUSE_CANNOT_CHECK ? "Not checked" : label,
                      is_red                           ? "critical"
                      : check->verdict == CHECK_PASSED ? "good"
                                                       : "warning",
                      xformat("%s %s %s; %s%s%s", check->key, demands[check->direction][isnan(check->limit_percent)],
                              check->limit, check->reason, advises ? ". " : "", advises ? check->advice : ""));
        last_advice = text_or(check->advice, last_advice);
    }
}

static enum doubt doubt_of(const struct compared_row *row)
{
    bool is_moved = fabs(row->change_percent - row->uncontended_change_percent) >= NOTABLE_POINTS;
    if (row->within_spread != ANSWER_YES)
        return is_moved || row->change * row->uncontended_change_percent <= 0 ? DOUBT_SIZE : DOUBT_NONE;
    bool is_within_bounds = !(row->change_percent < row->low_percent || row->change_percent > row->high_percent);
    return row->change == 0 ? DOUBT_NONE : is_moved && !is_within_bounds ? DOUBT_CONTENTION : DOUBT_SPREAD;
}

bool noise_explains(const struct compared_row *row)
{
    return row->within_spread == ANSWER_YES || row->change * row->uncontended_change_percent < 0;
}

void noise_append_remark(struct buffer *remarks, const struct compared_row *row)
{
    enum doubt doubt = doubt_of(row);
    if (doubt == DOUBT_NONE)
        return;
    buffer_add(remarks, remarks->size ? ", " : "");
    if (doubt == DOUBT_SIZE)
        buffer_printf(remarks, "%+.0f%% without contention", row->uncontended_change_percent);
    else
        buffer_add(remarks, doubt == DOUBT_SPREAD ? "within the spread" : "may be contention");
}

void noise_append_clause(struct buffer *sentence, const struct compared_row *row)
{
    enum doubt doubt = doubt_of(row);
    double percent = row->uncontended_change_percent;
    if (doubt == DOUBT_SIZE)
        buffer_printf(sentence, ", or about %.0f%% %s once other work on the machine is allowed for", fabs(percent),
                      percent < 0 ? "less" : "more");
    else if (doubt != DOUBT_NONE)
        buffer_printf(sentence, ", which %s",
                      doubt == DOUBT_SPREAD ? "is within the spread of the rounds"
                                            : "other work on the machine may explain");
}
