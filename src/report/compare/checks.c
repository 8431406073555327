#include "report/compare/checks.h"

#include "base/text.h"

void view_add_checks(struct view_list *list, const struct comparison *comparison)
{
    ARRAY_EACH (check, comparison->checks)
        view_list_add(list, check_verdict_choices()->items[check->verdict].label,
                      check->verdict == CHECK_PASSED ? "good" : "critical",
                      xformat("%s may rise by %g%%; %s", check->key, check->limit_percent, check->reason));
}

const char *noise_remark(const struct compared_row *row)
{
    return row->within_spread == ANSWER_YES && row->change != 0 ? "within the spread" : NULL;
}

const char *noise_clause(const struct compared_row *row)
{
    return noise_remark(row) ? ", which is within the spread of the rounds" : "";
}
