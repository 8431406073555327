#include "analysis/gate/value_check.h"

#include "analysis/compare/readings.h"
#include "analysis/gate/ruling.h"

#include <math.h>

struct question {
    const struct limit *limit;
    struct round_readings readings;
    double lost_percent;
};

static bool is_over(const struct limit *limit, double value)
{
    return limit_sign(limit) * (value - limit->value) > 0;
}

static struct sample_mean mean_with(const struct question *question, enum allowance allowance)
{
    return round_readings_mean(&question->readings, question->limit->figure->contention, allowance);
}

/* Where all rounds lie on one side of the limit they need no test, just as a single run needs none. */
static enum check_verdict verdict_with(const struct question *question, enum allowance allowance, int rounds)
{
    const struct limit *limit = question->limit;
    size_t over = 0;
    ARRAY_EACH (reading, question->readings.each)
        over += is_over(limit, round_reading_allowed(reading, limit->figure->contention, allowance));
    if (over == 0 || over == question->readings.each.count)
        return over ? CHECK_FAILED : CHECK_PASSED;
    struct sample_mean sample = mean_with(question, allowance);
    sample.count = rounds;
    double margin = limit_sign(limit) * student_margin(sample);
    return is_over(limit, sample.mean - margin)   ? CHECK_FAILED
           : is_over(limit, sample.mean + margin) ? CHECK_UNDECIDED
                                                  : CHECK_PASSED;
}

static struct ruling judge_with_rounds(const void *context, int rounds)
{
    const struct question *question = context;
    enum allowance allowance = question->lost_percent > 0 ? ALLOW_FULLY : ALLOW_NOTHING;
    enum check_verdict verdict = verdict_with(question, ALLOW_NOTHING, rounds);
    if (verdict != CHECK_UNDECIDED && verdict == verdict_with(question, allowance, rounds))
        return (struct ruling){verdict, CAUSE_NONE};
    bool means_agree = is_over(question->limit, mean_with(question, ALLOW_NOTHING).mean) ==
                       is_over(question->limit, mean_with(question, allowance).mean);
    return (struct ruling){CHECK_UNDECIDED, means_agree ? CAUSE_NOISE : CAUSE_CONTENTION};
}

/* A result gets the digits that tell it from the limit. */
static struct quantity value_words(const struct limit *limit, double value)
{
    return limit->figure->place == PLACE_RESULT ? format_result_beside(value, limit->value)
                                                : limit_quantity(limit, value);
}

static void append_reason(struct buffer *out, const struct compared_check *check, const struct question *question)
{
    const struct limit *limit = question->limit;
    buffer_add(out, value_words(limit, check->value).text);
    if (check->low < check->high)
        buffer_printf(out, " (between %s and %s)", value_words(limit, check->low).text,
                      value_words(limit, check->high).text);
    /* The value itself may round to the limit. */
    if (check->verdict == CHECK_FAILED)
        buffer_printf(out, ", which is %s too %s", limit_quantity(limit, fabs(check->value - limit->value)).text,
                      limit->direction == DIRECTION_ABOVE ? "much" : "little");
    if (check->verdict != CHECK_PASSED && question->lost_percent > 0) {
        buffer_add(out, ", on a contended machine: ");
        ruling_append_contention(out, (double[]){[SIDE_CANDIDATE] = question->lost_percent});
        buffer_printf(out, "; without that, it may have been %s",
                      limit_quantity(limit, mean_with(question, ALLOW_FULLY).mean).text);
    }
    if (check->cause == CAUSE_NOISE)
        buffer_add(out, ", and the limit is within the spread of the rounds");
}

void check_value(struct compared_check *check, const struct limit *limit, const struct compared_value *value,
                 const struct summary *run)
{
    /* A job runs out of memory in its largest round, whatever the mean. */
    bool is_largest_round = compared_field(limit->figure)->over_rounds == JOIN_LARGEST && value->spread.exists;
    struct question question = {limit, round_readings_of(limit->figure, run, limit->mark, value->value)};
    if (is_largest_round) {
        question.readings.each.count = 1;
        question.readings.each.items->value = value->spread.maximum;
    }
    if (question.readings.each.count > 1)
        question.lost_percent = round_readings_lost_percent(&question.readings, limit->figure->contention);
    struct sample_mean sample = mean_with(&question, ALLOW_NOTHING);
    double margin = student_margin(sample);
    check->value = sample.mean;
    check->low = limit->figure->place != PLACE_RESULT && margin > sample.mean ? 0 : sample.mean - margin;
    check->high = sample.mean + margin;
    ruling_set(check, judge_with_rounds(&question, (int)sample.count), (int)sample.count, judge_with_rounds, &question);

    struct buffer text = {0};
    buffer_add(&text, is_largest_round   ? "the largest round has "
                      : sample.count > 1 ? "the mean round has "
                                         : "it is ");
    buffer_add(&text, value->quality == QUALITY_ESTIMATED ? "an estimated " : "");
    append_reason(&text, check, &question);
    check->reason = buffer_take(&text);
    free(question.readings.each.items);
}
