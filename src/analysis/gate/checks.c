#include "analysis/gate/checks.h"

#include "analysis/compare/comparable.h"
#include "analysis/compare/comparison.h"
#include "analysis/gate/change_check.h"
#include "analysis/gate/keys.h"
#include "analysis/gate/value_check.h"
#include "base/text.h"

#include <math.h>

/* Says why the check cannot be made, or returns NULL. A limit on B's value needs nothing of A. */
static char *obstacle_to(const struct limit *limit, const struct compared_row *row, const struct summary *const runs[2])
{
    bool needs_both = isnan(limit->value);
    char *obstacle = needs_both ? comparable_runs_obstacle(runs) : comparable_side_obstacle(runs, SIDE_CANDIDATE);
    if (!obstacle)
        obstacle = key_missing_mark(limit->figure, limit->mark, runs[SIDE_CANDIDATE], SIDE_CANDIDATE);
    if (!obstacle && needs_both)
        obstacle = key_missing_mark(limit->figure, limit->mark, runs[SIDE_BASELINE], SIDE_BASELINE);
    if (!obstacle)
        obstacle = needs_both ? text_duplicate(row->doubt) : compared_value_doubt(&row->candidate, SIDE_CANDIDATE);
    return obstacle;
}

void comparison_check(struct comparison *comparison, const struct limit *limit, const struct summary *const runs[2])
{
    struct compared_check *check = compared_check_init(ARRAY_PUSH(comparison->checks));
    check->key = xstrdup(limit->key);
    check->direction = limit->direction;
    check->limit = xstrdup(limit->amount);
    check->limit_percent = limit->percent;
    check->limit_value = limit->value;

    struct compared_row row;
    comparison_make_row(&row, limit->figure, runs, limit->mark);
    if ((check->reason = obstacle_to(limit, &row, runs))) {
        check->verdict = CHECK_UNDECIDED;
        check->cause = CAUSE_CANNOT_CHECK;
    } else if (isnan(limit->value)) {
        check_change(check, limit, &row, runs);
    } else {
        check_value(check, limit, &row.candidate, runs[SIDE_CANDIDATE]);
    }
    compared_row_free(&row);
    object_round(compared_check_type(), check);

    if (check->verdict == CHECK_FAILED || check->cause == CAUSE_CANNOT_CHECK)
        comparison->passed = ANSWER_NO;
    else if (comparison->checks.count == 1 || comparison->passed == ANSWER_YES)
        comparison->passed = check->verdict == CHECK_PASSED ? ANSWER_YES : ANSWER_UNKNOWN;
}
