#include "analysis/ranking.h"
#include "base/sort.h"

#include <math.h>

static int most_valuable_first(const void *a, const void *b)
{
    const struct finding *left = a, *right = b;
    if (left->severity != right->severity)
        return left->severity > right->severity ? -1 : 1;
    if (left->priority != right->priority)
        return left->priority > right->priority ? -1 : 1;
    return compare_numbers(left->from, right->from);
}

/* Returns whether that changed the cause. A mere note explains too little to move up before a warning. */
static bool lift_above(struct finding *cause, const struct finding *symptom)
{
    double priority = symptom->priority + 1e-6;
    if (!rule_explains(cause->rule, symptom->rule) ||
        (cause->severity == SEVERITY_INFO && symptom->severity > SEVERITY_INFO))
        return false;
    bool changes = priority > cause->priority || symptom->severity > cause->severity;
    cause->priority = fmax(cause->priority, priority);
    cause->severity = symptom->severity > cause->severity ? symptom->severity : cause->severity;
    return changes;
}

void findings_rank(struct findings *findings)
{
    /* Each pass follows a chain of causes one step further. The bound ends a chain that is a circle. */
    bool changed = true;
    for (size_t pass = 0; changed && pass < findings->count; pass++) {
        changed = false;
        ARRAY_EACH (cause, *findings)
            ARRAY_EACH (symptom, *findings)
                changed |= lift_above(cause, symptom);
    }
    ARRAY_SORT(*findings, most_valuable_first);
}
