#include "analysis/gate/checks.h"

#include "base/text.h"
#include "base/units.h"

#include <math.h>

static char *describe_change(const struct compared_row *row)
{
    double percent = row->change_percent;
    bool is_estimate = row->baseline.quality == QUALITY_ESTIMATED || row->candidate.quality == QUALITY_ESTIMATED;
    if (isnan(percent))
        return xstrdup("it rose from 0");
    if (percent == 0)
        return xstrdup("it did not change");
    return xformat("it %s by %s%s%%%s", percent > 0 ? "rose" : "fell", is_estimate ? "an estimated " : "",
                   format_number(fabs(percent)).text,
                   row->within_spread == ANSWER_YES ? ", within the spread of the rounds" : "");
}

void comparison_check(struct comparison *comparison, const struct compared_figure *figure, double percent)
{
    const struct compared_row *row = &comparison->figures.items[figure - compared_figures];
    /* The change is rounded, so that a rise of exactly the limit passes. */
    bool passes = !row->doubt && row->change_percent <= percent;
    *ARRAY_PUSH(comparison->checks) = (struct compared_check){
        .key = xstrdup(figure->key),
        .limit_percent = round_for_storage(percent),
        .verdict = row->doubt ? CHECK_UNDECIDED
                   : passes   ? CHECK_PASSED
                              : CHECK_FAILED,
        .reason = row->doubt ? xstrdup(row->doubt) : describe_change(row),
    };
    comparison->passed = answer_of(passes && comparison->passed != ANSWER_NO);
}
