#include "analysis/totals/sums.h"

#include "base/text.h"
#include "base/units.h"

#include <math.h>

static void add_figure(struct sums *sums, size_t index, struct figure figure)
{
    struct amount_sum *sum = &sums->of[index];
    enum quality quality = figure_known(figure) ? figure.quality : QUALITY_UNAVAILABLE;
    if (amounts_type()->fields[index].over_rounds == JOIN_LARGEST)
        sum->value = fmax(sum->value, figure.value);
    else if (figure_known(figure))
        sum->value += figure.value;
    if (!sum->runs_by_quality[quality]++)
        sum->first_reasons[quality] = figure_reason(figure);
}

static void add_cost(struct sums *sums, double cost, const char *currency)
{
    ARRAY_EACH (sum, sums->costs) {
        if (text_equal(text_or(sum->currency, ""), currency)) {
            sum->cost.value += cost;
            return;
        }
    }
    *ARRAY_PUSH(sums->costs) = (struct totals_cost){*currency ? xstrdup(currency) : NULL, figure_measured(cost)};
}

void sums_add(struct sums *sums, const struct totals_run *run)
{
    const struct amounts *amounts = &run->amounts;
    sums->runs++;
    sums->rounds += (size_t)run->round_count;
    for (size_t i = 0; i < AMOUNT_COUNT; i++)
        add_figure(sums, i, *amount_at(amounts, i));
    if (figure_known(amounts->cost))
        add_cost(sums, amounts->cost.value, text_or(run->currency, ""));
}

void sums_add_unknown(struct sums *sums, const char *reason)
{
    sums->runs++;
    for (size_t i = 0; i < AMOUNT_COUNT; i++)
        add_figure(sums, i, figure_unavailable("%s", reason));
}

static struct figure total_of(const struct amount_sum *sum, size_t runs)
{
    static const enum quality worst_first[] = {QUALITY_SUSPECT, QUALITY_UNAVAILABLE, QUALITY_PARTIAL,
                                               QUALITY_ESTIMATED};
    const size_t *counts = sum->runs_by_quality;
    if (counts[QUALITY_UNAVAILABLE] == runs)
        return figure_unavailable("%s", runs ? sum->first_reasons[QUALITY_UNAVAILABLE] : "there is no run");
    struct figure total = figure_measured(sum->value);
    for (size_t i = 0; i < COUNT_OF(worst_first); i++) {
        enum quality quality = worst_first[i];
        bool is_unknown = quality == QUALITY_UNAVAILABLE;
        if (counts[quality])
            return figure_label(total, is_unknown ? QUALITY_PARTIAL : quality, "%s in %zu of %zu run%s (%s)",
                                is_unknown ? "unknown" : quality_name(quality), counts[quality], runs, PLURAL(runs),
                                sum->first_reasons[quality]);
    }
    return total;
}

void sums_finish(const struct sums *sums, struct totals_sum *sum)
{
    sum->run_count = (int)sums->runs;
    sum->round_count = (int)sums->rounds;
    for (size_t i = 0; i < AMOUNT_COUNT; i++) {
        struct figure total = total_of(&sums->of[i], sums->runs);
        *amount_at(&sum->amounts, i) =
            sums->why_incomplete ? figure_label(total, QUALITY_PARTIAL, "incomplete (%s)", sums->why_incomplete)
                                 : total;
    }
    ARRAY_EACH (cost, sums->costs)
        *ARRAY_PUSH(sum->costs) =
            (struct totals_cost){text_duplicate(cost->currency), figure_derive(sum->amounts.cost, cost->cost.value)};
    if (sums->costs.count > 1)
        sum->amounts.cost = figure_unavailable("the runs are priced in different currencies");
    else if (sums->costs.count)
        text_set(&sum->currency, sums->costs.items[0].currency);
    object_round(totals_sum_type(), sum);
}

void sums_free(struct sums *sums)
{
    ARRAY_EACH (cost, sums->costs)
        totals_cost_free(cost);
    free(sums->costs.items);
}
