#include "analysis/ranking.h"
#include "base/sort.h"

#include <math.h>
#include <string.h>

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

static bool gives_way(const struct finding *finding, const struct finding *later)
{
    return finding->rule->blames_others && !later->rule->blames_others && later->severity > SEVERITY_INFO &&
           later->code.count && !rule_explains(finding->rule, later->rule);
}

/* A busy machine must not hide the job's own fault. */
static void put_own_faults_first(struct findings *findings)
{
    for (size_t i = 0; i < findings->count; i++) {
        for (size_t k = i + 1; k < findings->count; k++) {
            struct finding *items = findings->items, later = items[k];
            if (!gives_way(&items[i], &later))
                continue;
            memmove(items + i + 1, items + i, (k - i) * sizeof(*items));
            items[i++] = later;
        }
    }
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
    put_own_faults_first(findings);
}
