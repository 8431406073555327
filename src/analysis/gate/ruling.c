#include "analysis/gate/ruling.h"

#include "base/text.h"
#include "base/units.h"

#include <math.h>

void ruling_set(struct compared_check *check, struct ruling ruling, int rounds, ruling_with_rounds *judge,
                const void *context)
{
    check->verdict = ruling.verdict;
    check->cause = ruling.cause;
    if (ruling.cause == CAUSE_CONTENTION)
        text_set(&check->advice, "More rounds would not settle it, but a quiet machine would.");
    if (ruling.cause != CAUSE_NOISE)
        return;
    while (++rounds <= MOST_SENSIBLE_ROUNDS && judge(context, rounds).verdict == CHECK_UNDECIDED) {
    }
    if (rounds > MOST_SENSIBLE_ROUNDS) {
        text_setf(&check->advice, "Not even %d rounds would settle it: widen the limit, or make the job steadier.",
                  MOST_SENSIBLE_ROUNDS);
        return;
    }
    check->rounds_needed = rounds;
    text_setf(&check->advice, "About %d rounds%s would settle it.", rounds,
              isnan(check->limit_percent) ? "" : " of each");
}

void ruling_append_contention(struct buffer *out, const double lost_percent[2])
{
    bool is_first = true;
    for (enum side side = 0; side < SIDE_NONE; side++) {
        if (lost_percent[side] == 0)
            continue;
        buffer_printf(out, "%s %s of %c's%s", is_first ? "other work took up to" : " and",
                      format_percent(lost_percent[side]).text, side_letter(side), is_first ? " time" : "");
        is_first = false;
    }
}
