#include "analysis/gate/change_check.h"

#include "analysis/compare/noise.h"
#include "analysis/gate/ruling.h"
#include "base/text.h"

#include <math.h>

struct question {
    const struct limit *limit;
    struct change_evidence evidence;
};

static bool is_over(const struct question *question, enum allowance allowance)
{
    double change = change_with_allowance(&question->evidence, allowance).change;
    return limit_sign(question->limit) * change > question->limit->percent;
}

static struct ruling judge(const struct question *question)
{
    const struct change_evidence *evidence = &question->evidence;
    if (!evidence->has_spread)
        return (struct ruling){is_over(question, ALLOW_NOTHING) ? CHECK_FAILED : CHECK_PASSED, CAUSE_NONE};
    struct change_bounds bounds = change_of_job(evidence);
    double sign = limit_sign(question->limit), limit = question->limit->percent;
    double least = fmin(sign * bounds.low, sign * bounds.high), most = fmax(sign * bounds.low, sign * bounds.high);
    if (sign * bounds.change > limit)
        return least > 0 ? (struct ruling){CHECK_FAILED, CAUSE_NONE} : (struct ruling){CHECK_UNDECIDED, CAUSE_NOISE};
    if (evidence->is_contended && (is_over(question, ALLOW_NOTHING) || is_over(question, ALLOW_FULLY)))
        return (struct ruling){CHECK_UNDECIDED, CAUSE_CONTENTION};
    return most <= limit ? (struct ruling){CHECK_PASSED, CAUSE_NONE} : (struct ruling){CHECK_UNDECIDED, CAUSE_NOISE};
}

/* A side without a spread is taken to have the other's. One that has more rounds already keeps them. */
static struct ruling judge_with_rounds(const void *context, int rounds)
{
    struct question question = *(const struct question *)context;
    for (enum allowance allowance = 0; allowance < ALLOWANCES; allowance++)
        for (enum side side = 0; side < SIDE_NONE; side++) {
            struct sample_mean *sample = &question.evidence.means[allowance][side];
            sample->count = fmax(sample->count, rounds);
        }
    return judge(&question);
}

static void append_change(struct buffer *out, double percent, bool is_estimate)
{
    if (percent == 0)
        buffer_add(out, "it did not change");
    else if (isinf(percent))
        buffer_printf(out, "it %s from 0", percent > 0 ? "rose" : "fell");
    else
        buffer_printf(out, "it %s by %s%s%%", percent > 0 ? "rose" : "fell", is_estimate ? "an estimated " : "",
                      format_number(fabs(percent)).text);
}

static char *reason_for(const struct question *question, struct ruling ruling, struct change_bounds bounds,
                        bool is_estimate)
{
    const struct change_evidence *evidence = &question->evidence;
    struct buffer text = {0};
    append_change(&text, change_with_allowance(evidence, ALLOW_NOTHING).change, is_estimate);
    if (evidence->is_contended) {
        buffer_add(&text, " on a contended machine: ");
        ruling_append_contention(&text, evidence->lost_percent);
    }
    if (ruling.cause == CAUSE_CONTENTION) {
        buffer_printf(&text, ", which could %s %s", is_over(question, ALLOW_NOTHING) ? "explain the" : "hide a",
                      question->limit->direction == DIRECTION_ABOVE ? "rise" : "fall");
        return buffer_take(&text);
    }
    if (evidence->is_contended) {
        buffer_add(&text, "; allowing for that, ");
        append_change(&text, bounds.change, false);
    }
    if (isfinite(bounds.low) && isfinite(bounds.high) && bounds.high - bounds.low >= 0.1)
        buffer_printf(&text, " (between %+.1f%% and %+.1f%%)", bounds.low, bounds.high);
    if (ruling.cause == CAUSE_NOISE)
        buffer_add(&text, limit_sign(question->limit) * bounds.change > question->limit->percent
                              ? ", which is within the spread of the rounds"
                              : ", and the spread of the rounds reaches past the limit");
    return buffer_take(&text);
}

/* Another tool's file cannot be recorded again with rounds, and some figures are kept only for all rounds together. */
static char *hint_of_rounds(const struct change_evidence *evidence, const struct summary *const runs[2])
{
    if (evidence->has_spread || runs[SIDE_CANDIDATE]->run.source || runs[SIDE_CANDIDATE]->rounds.count > 1)
        return NULL;
    struct buffer text = {0};
    buffer_add(&text, "Single runs also differ by chance");
    if (evidence->lost_percent[SIDE_BASELINE] + evidence->lost_percent[SIDE_CANDIDATE] > 0) {
        buffer_add(&text, ", and ");
        ruling_append_contention(&text, evidence->lost_percent);
    }
    buffer_printf(&text, ": record both with --rounds %d to allow for that.", RECOMMENDED_ROUNDS);
    return buffer_take(&text);
}

void check_change(struct compared_check *check, const struct limit *limit, const struct compared_row *row,
                  const struct summary *const runs[2])
{
    struct question question = {limit, change_evidence_of(row, limit->figure, runs, limit->mark)};
    const struct sample_mean *sides = question.evidence.means[ALLOW_NOTHING];
    struct ruling ruling = judge(&question);
    struct change_bounds bounds = change_of_job(&question.evidence);
    /* Only a result can fall below 0. */
    if (limit->figure->place != PLACE_RESULT && bounds.low < -100)
        bounds.low = -100;
    check->change_percent = bounds.change;
    check->low_percent = bounds.low;
    check->high_percent = bounds.high;
    check->reason =
        reason_for(&question, ruling, bounds,
                   row->baseline.quality == QUALITY_ESTIMATED || row->candidate.quality == QUALITY_ESTIMATED);
    check->advice = hint_of_rounds(&question.evidence, runs);
    ruling_set(check, ruling, (int)fmin(sides[0].count, sides[1].count), judge_with_rounds, &question);
}
