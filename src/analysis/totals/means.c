#include "analysis/totals/means.h"

#include "base/text.h"

#include <math.h>

void mean_add(struct mean *mean, struct figure value)
{
    if (!figure_known(value))
        return;
    if (!mean->spread.count)
        mean->spread = value_spread_empty();
    value_spread_add(&mean->spread, value.value);
    mean->worst = figure_no_better_than(mean->worst, value);
}

struct figure mean_value(const struct mean *mean)
{
    return mean->spread.count ? figure_derive(mean->worst, mean->spread.mean)
                              : figure_unavailable("none that succeeded has it");
}

double mean_deviation(const struct mean *mean)
{
    return mean->spread.count ? value_spread_deviation(&mean->spread) : NAN;
}

struct round_means *round_means_of(const struct summary *summary)
{
    if (summary->rounds.count < 2)
        return NULL;
    struct round_means *rounds = xcalloc(1, sizeof(*rounds));
    struct mean means[AMOUNT_COUNT] = {0};
    ARRAY_EACH (round, summary->rounds) {
        if (!round_succeeded(summary, round))
            continue;
        struct amounts amounts = amounts_of_round(summary, round);
        for (size_t i = 0; i < AMOUNT_COUNT; i++)
            mean_add(&means[i], *amount_at(&amounts, i));
        rounds->count++;
    }
    for (size_t i = 0; i < AMOUNT_COUNT; i++) {
        struct figure mean = mean_value(&means[i]);
        bool is_of_some = figure_known(mean) && means[i].spread.count < (size_t)rounds->count;
        *amount_at(&rounds->mean, i) = is_of_some ? figure_label(mean, QUALITY_ESTIMATED, "some rounds lack it") : mean;
        rounds->deviations[i] = mean_deviation(&means[i]);
    }
    return rounds;
}

static struct mean result_over_rounds(const struct summary *summary, const char *name)
{
    struct mean mean = {0};
    ARRAY_EACH (round, summary->rounds)
        ARRAY_EACH (result, round->results)
            if (text_equal(result->name, name) && round_succeeded(summary, round))
                mean_add(&mean, result->value);
    return mean;
}

void means_add_results(struct totals_run *run, const struct summary *summary)
{
    /* There can be very many runs, so none gets room to spare. */
    run->results.items = summary->results.count ? xcalloc(summary->results.count, sizeof(*run->results.items)) : NULL;
    run->results.capacity = summary->results.count;
    ARRAY_EACH (result, summary->results) {
        if (!result->name)
            continue;
        struct mean rounds = result_over_rounds(summary, result->name);
        run->results.items[run->results.count++] =
            (struct totals_result){xstrdup(result->name), result->value, mean_deviation(&rounds),
                                   rounds.spread.count ? (int)rounds.spread.count : 1};
    }
}
