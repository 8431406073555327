#include "analysis/totals/sums.h"

#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"

#include <math.h>

#define HOUR_SECONDS 3600.0

const char *const amount_keys[AMOUNT_COUNT] = {"wall_seconds", "cpu_hours", "gpu_hours", "energy_kwh",
                                               "facility_kwh", "co2_grams", "cost",      "gpu_kwh"};

/* The GPUs that the job could use, for as long as it ran. */
static struct figure gpu_hours(const json_t *summary)
{
    struct figure wall = summary_figure_at(summary, "/run/wall_seconds"), list = summary_figure_at(summary, "/gpus");
    double gpus = (double)json_array_size(json_object_get(summary, "gpus"));
    struct figure hours = gpus > 0 ? figure_derive(wall, gpus * wall.value / HOUR_SECONDS) : figure_measured(0);
    if (list.quality == QUALITY_UNAVAILABLE) /* A list is no number, so this means that nothing qualifies it. */
        return hours;
    return gpus > 0 ? figure_label(hours, list.quality, "%s", figure_reason(list))
                    : figure_unavailable("%s", figure_reason(list));
}

static struct figure amount_of(const json_t *summary, enum amount amount, bool has_no_job)
{
    static const struct {
        const char *pointer;
        double unit;
    } sources[AMOUNT_COUNT] = {
        [AMOUNT_WALL_SECONDS] = {"/run/wall_seconds", 1},
        [AMOUNT_CPU_HOURS] = {"/job/cpu_seconds", HOUR_SECONDS},
        [AMOUNT_ENERGY_KWH] = {"/energy/job/joules", JOULES_PER_KWH},
        [AMOUNT_FACILITY_KWH] = {"/energy/job/facility_joules", JOULES_PER_KWH},
        [AMOUNT_CO2_GRAMS] = {"/energy/job/co2_grams", 1},
        [AMOUNT_COST] = {"/energy/job/cost", 1},
        [AMOUNT_GPU_KWH] = {"/energy/job/gpu_joules", JOULES_PER_KWH},
    };
    if (amount == AMOUNT_GPU_HOURS)
        return gpu_hours(summary);
    const char *pointer = sources[amount].pointer;
    struct figure figure = has_no_job && text_starts_with(pointer, "/energy/")
                               ? summary_figure(summary, "/energy/metered/%s", text_basename(pointer))
                               : summary_figure_at(summary, pointer);
    return figure_derive(figure, figure.value / sources[amount].unit);
}

struct amounts amounts_of(const json_t *summary)
{
    /* A recording of the whole machine, or perun's, has no job, and stands for all that its meters showed. */
    bool has_no_job =
        text_equal(json_text_at(summary, "run/mode", ""), "machine") ||
        (json_text_at(summary, "run/source", NULL) && isnan(json_number_at(summary, "energy/job/joules")) &&
         !isnan(json_number_at(summary, "energy/metered/joules")));
    struct amounts amounts;
    for (enum amount amount = 0; amount < AMOUNT_COUNT; amount++)
        amounts.of[amount] = amount_of(summary, amount, has_no_job);
    /* A run that had no GPU leaves the total of the others whole. */
    struct figure hours = amounts.of[AMOUNT_GPU_HOURS];
    if (hours.value == 0 && !figure_known(amounts.of[AMOUNT_GPU_KWH]))
        amounts.of[AMOUNT_GPU_KWH] = hours;
    return amounts;
}

static void add_figure(struct sums *sums, enum amount amount, struct figure figure)
{
    enum quality quality = figure_known(figure) ? figure.quality : QUALITY_UNAVAILABLE;
    sums->of[amount] += figure_known(figure) ? figure.value : 0;
    if (!sums->with_quality[amount][quality]++)
        sums->reasons[amount][quality] = xstrdup(figure_reason(figure));
}

void sums_add(struct sums *sums, const struct amounts *amounts, const char *currency)
{
    sums->runs++;
    for (enum amount amount = 0; amount < AMOUNT_COUNT; amount++)
        add_figure(sums, amount, amounts->of[amount]);
    struct figure cost = amounts->of[AMOUNT_COST];
    if (!figure_known(cost))
        return;
    sums->costs = sums->costs ? sums->costs : json_object();
    json_put(sums->costs, currency, json_real(json_number_value(json_object_get(sums->costs, currency)) + cost.value));
}

void sums_add_unknown(struct sums *sums, const char *reason)
{
    sums->runs++;
    for (enum amount amount = 0; amount < AMOUNT_COUNT; amount++)
        add_figure(sums, amount, figure_unavailable("%s", reason));
}

static struct figure total_of_rows(const struct sums *sums, enum amount amount)
{
    static const enum quality worst_first[] = {QUALITY_SUSPECT, QUALITY_UNAVAILABLE, QUALITY_PARTIAL,
                                               QUALITY_ESTIMATED};
    const size_t *counts = sums->with_quality[amount];
    if (counts[QUALITY_UNAVAILABLE] == sums->runs)
        return figure_unavailable("%s", sums->runs ? sums->reasons[amount][QUALITY_UNAVAILABLE] : "there is no run");
    struct figure total = figure_measured(sums->of[amount]);
    for (size_t i = 0; i < COUNT_OF(worst_first); i++) {
        enum quality quality = worst_first[i];
        bool is_unknown = quality == QUALITY_UNAVAILABLE;
        if (counts[quality])
            return figure_label(total, is_unknown ? QUALITY_PARTIAL : quality, "%s in %zu of %zu run%s (%s)",
                                is_unknown ? "unknown" : quality_name(quality), counts[quality], sums->runs,
                                PLURAL(sums->runs), sums->reasons[amount][quality]);
    }
    return total;
}

static struct figure total_of(const struct sums *sums, enum amount amount)
{
    struct figure total = total_of_rows(sums, amount);
    return sums->why_incomplete ? figure_label(total, QUALITY_PARTIAL, "incomplete (%s)", sums->why_incomplete) : total;
}

static void put_costs(struct section section, const struct sums *sums)
{
    struct figure total = total_of(sums, AMOUNT_COST);
    const char *currency;
    json_t *cost;
    json_child_array(section.object, "costs");
    json_object_foreach (sums->costs, currency, cost) {
        struct section entry = section_append(section, "costs");
        json_put_text(entry.object, "currency", *currency ? currency : NULL);
        section_put(entry, "cost", figure_derive(total, json_number_value(cost)));
    }
    bool is_mixed = json_object_size(sums->costs) > 1;
    section_put(section, "cost", is_mixed ? figure_unavailable("the runs are priced in different currencies") : total);
    json_put_text(section.object, "currency", is_mixed ? NULL : json_text_at(section.object, "costs/0/currency", NULL));
}

void sums_put(struct section section, const struct sums *sums)
{
    json_put_number(section.object, "run_count", (double)sums->runs);
    for (enum amount amount = 0; amount < AMOUNT_COUNT; amount++)
        if (amount != AMOUNT_COST)
            section_put(section, amount_keys[amount], total_of(sums, amount));
    put_costs(section, sums);
}

void sums_free(struct sums *sums)
{
    for (enum amount amount = 0; amount < AMOUNT_COUNT; amount++)
        for (enum quality quality = 0; quality <= QUALITY_UNAVAILABLE; quality++)
            free(sums->reasons[amount][quality]);
    json_decref(sums->costs);
}
