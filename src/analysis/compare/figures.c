#include "analysis/compare/figures.h"

#include "analysis/gpu/totals.h"
#include "analysis/rounds.h"
#include "analysis/spread.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"
#include "model/summary.h"

#include <math.h>
#include <string.h>

/* A factor that is worked out from a file's rounded figures differs by this much from run to run. */
#define FACTOR_ROUNDING 1e-4

const struct compared_figure compared_figures[] = {
    {"wall_seconds", "Time", "/run/wall_seconds", COMPARED_SECONDS},
    {"cpu_seconds", "CPU time", "/job/cpu_seconds", COMPARED_SECONDS},
    {"mean_cores", "Cores busy", "/job/mean_cores", COMPARED_NUMBER, COMPARED_LEVEL},
    {"peak_memory_bytes", "Peak memory", "/job/peak_memory_bytes", COMPARED_BYTES, COMPARED_LEVEL},
    {"read_bytes", "Read", "/job/read_bytes", COMPARED_BYTES},
    {"written_bytes", "Written", "/job/written_bytes", COMPARED_BYTES},
    {"gpu_utilization_percent", "GPU use", "mean_utilization_percent", COMPARED_PERCENT, COMPARED_MEAN_OF_GPUS},
    {"gpu_peak_memory_bytes", "GPU memory", "peak_memory_bytes", COMPARED_BYTES, COMPARED_LARGEST_OF_GPUS},
    {"gpu_joules", "GPU energy", "/energy/metered/gpu_joules", COMPARED_JOULES},
    {"joules", "Job's energy", "/energy/job/joules", COMPARED_JOULES},
    {"metered_joules", "All metered", "/energy/metered/joules", COMPARED_JOULES},
    {"co2_grams",
     "CO2",
     "/energy/job/co2_grams",
     COMPARED_GRAMS,
     COMPARED_TOTAL,
     {"pue", "power_overhead", "emissions_factor"}},
    {"cost",
     "Cost",
     "/energy/job/cost",
     COMPARED_NUMBER,
     COMPARED_TOTAL,
     {"pue", "power_overhead", "price_factor", "price_unit", "gpu_hour_price"}},
    {NULL},
};

const struct compared_figure compared_marks[] = {
    {"regions", "time", "seconds", COMPARED_SECONDS},
    {"regions", "energy", "job_joules", COMPARED_JOULES},
    {"counts", "a second", "per_second", COMPARED_NUMBER, COMPARED_LEVEL},
    {"counts", "energy for each", "job_joules_per_unit", COMPARED_JOULES, COMPARED_LEVEL},
    {NULL},
};

const struct compared_figure *compared_figure_find(const char *name)
{
    char *pointer = xformat("/%s", name + (*name == '/'));
    for (char *dot = pointer; (dot = strchr(dot, '.'));)
        *dot = '/';
    const struct compared_figure *figure = compared_figures;
    while (figure->key && !text_equal(figure->key, name) && !text_equal(figure->pointer, pointer))
        figure++;
    free(pointer);
    return figure->key ? figure : NULL;
}

/* For a figure that the summary has only for all rounds together. */
static struct figure of_whole_rounds(struct figure figure, const json_t *summary)
{
    size_t rounds = json_array_size(json_object_get(summary, "rounds"));
    for (size_t i = 0; i < rounds && figure_known(figure); i++)
        if (!old_round_succeeded(summary, i))
            return figure_unavailable("it is known only together with a round that failed or was interrupted");
    return figure;
}

struct compared_value compared_value_of(const struct compared_figure *figure, const json_t *summary)
{
    if (figure->kind >= COMPARED_MEAN_OF_GPUS) {
        struct gpu_totals gpus = old_gpu_own_totals_of(summary, figure->pointer);
        return (struct compared_value){figure->kind == COMPARED_MEAN_OF_GPUS ? of_whole_rounds(gpus.mean, summary)
                                                                             : gpus.largest};
    }
    struct compared_value value = {summary_figure(summary, "%s", figure->pointer), 0, NAN, NAN};
    size_t rounds = json_array_size(json_object_get(summary, "rounds"));
    const char *in_round = figure->pointer + (text_starts_with(figure->pointer, "/run/") ? strlen("/run") : 0);
    struct figure sum = figure_none("");
    struct value_spread values = value_spread_empty();
    for (size_t i = 0; i < rounds; i++) {
        if (!old_round_succeeded(summary, i))
            continue;
        struct figure one = summary_figure(summary, "/rounds/%zu%s", i, in_round);
        sum = figure_add(sum, one);
        if (figure_known(one))
            value_spread_add(&values, one.value);
    }
    if (values.count) {
        value.rounds = values.count;
        value.minimum = values.minimum;
        value.maximum = values.maximum;
        sum = figure_derive(sum, values.mean);
        value.figure = figure_known(value.figure)
                           ? figure_label(sum, value.figure.quality, "%s", figure_reason(value.figure))
                           : sum;
        value.deviation = value_spread_deviation(&values);
    } else if (rounds) {
        double parts = figure->kind == COMPARED_TOTAL ? (double)rounds : 1;
        value.figure = of_whole_rounds(figure_derive(value.figure, value.figure.value / parts), summary);
    }
    return value;
}

static bool has(const json_t *summary, const char *kind, const char *part)
{
    return figure_known(summary_figure(summary, "/energy/%s/%s_joules", kind, part));
}

/* "modelled CPU + modelled memory + metered GPU". */
static char *energy_basis(const json_t *summary, const char *kind)
{
    static const char *const parts[][2] = {{"cpu", "CPU"}, {"dram", "memory"}, {"gpu", "GPU"}};
    struct buffer basis = {0};
    if (summary_is_of_totals(summary))
        return xstrdup("what CodeCarbon counts");
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (has(summary, kind, parts[i][0]))
            buffer_printf(&basis, "%s%s %s", basis.size ? " + " : "",
                          has(summary, "metered", parts[i][0]) ? "metered" : "modelled", parts[i][1]);
    if (!basis.size)
        buffer_add(&basis, "parts that it does not name");
    return buffer_take(&basis);
}

static char *factor_mismatch(const char *const *factors, const json_t *baseline, const json_t *candidate)
{
    for (; *factors; factors++) {
        const json_t *a = json_object_get(json_at(baseline, "run/factors"), *factors);
        const json_t *b = json_object_get(json_at(candidate, "run/factors"), *factors);
        bool are_numbers = json_is_number(a) && json_is_number(b);
        if (a && b &&
            (are_numbers ? fabs(json_number_value(a) - json_number_value(b)) > FACTOR_ROUNDING * json_number_value(a)
                         : !json_equal(a, b)))
            return xformat("A and B were worked out with different values of %s", *factors);
    }
    return NULL;
}

static char *energy_mismatch(const char *kind, const json_t *baseline, const json_t *candidate)
{
    char *a = energy_basis(baseline, kind), *b = energy_basis(candidate, kind), *mismatch = NULL;
    if (!text_equal(a, b))
        mismatch = xformat("the energy covers %s in A, but %s in B", a, b);
    else if (strstr(a, "modelled"))
        mismatch = factor_mismatch((const char *const[]){"core_watts", "memory_watts", NULL}, baseline, candidate);
    free(a);
    free(b);
    return mismatch;
}

char *compared_mismatch(const struct compared_figure *figure, const json_t *baseline, const json_t *candidate)
{
    char *mismatch = NULL;
    if (text_starts_with(figure->pointer, "/energy/job/") || strstr(figure->pointer, "/job_joules"))
        mismatch = energy_mismatch("job", baseline, candidate);
    else if (text_equal(figure->pointer, "/energy/metered/joules"))
        mismatch = energy_mismatch("metered", baseline, candidate);
    return mismatch ? mismatch : factor_mismatch(figure->factors, baseline, candidate);
}
