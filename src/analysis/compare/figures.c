#include "analysis/compare/figures.h"

#include "analysis/gpu/totals.h"
#include "analysis/spread.h"
#include "base/text.h"

#include <string.h>

#define OF_RUN(member) PLACE_SUMMARY, offsetof(struct summary, member), #member
#define OF_EACH_ROUND(member) OF_RUN(member), offsetof(struct summary_round, member)
#define OF_GPUS(member) PLACE_GPU, offsetof(struct summary_gpu, member)
#define OWN_OF_GPUS(member) OF_GPUS(member), .own_offset = offsetof(struct summary_gpu, job_##member)
#define OF_REGION(member, label) #member, label, PLACE_REGION, offsetof(struct summary_region, member)
#define OF_COUNT(member, label) #member, label, PLACE_COUNT, offsetof(struct summary_count, member)
#define JOB_ENERGY .energy = SUM_OF_JOB_ENERGY, .contention = CONTENTION_MAY_PROLONG
#define FACTOR(member) offsetof(struct summary, run.factors.member)

/* One row here makes a field comparable: in every format, in the help, and for --fail-above. */
const struct compared_figure compared_figures[] = {
    {"wall_seconds", "Time", OF_RUN(run.wall_seconds), offsetof(struct summary_round, wall_seconds),
     .contention = CONTENTION_PROLONGS},
    {"cpu_seconds", "CPU time", OF_EACH_ROUND(job.cpu_seconds), .contention = CONTENTION_ADDS_SPINNING},
    {"mean_cores", "Cores busy", OF_EACH_ROUND(job.mean_cores), .contention = CONTENTION_SLOWS, .is_neutral = true},
    {"peak_memory_bytes", "Peak memory", OF_EACH_ROUND(job.peak_memory_bytes)},
    {"memory_growth_bytes", "Memory growth", OF_EACH_ROUND(job.memory_growth_bytes)},
    {"read_bytes", "Read", OF_EACH_ROUND(job.read_bytes)},
    {"written_bytes", "Written", OF_EACH_ROUND(job.written_bytes)},
    {"gpu_utilization_percent", "GPU use", OWN_OF_GPUS(mean_utilization_percent),
     .offset_in_round = offsetof(struct summary_round, mean_gpu_percent), .contention = CONTENTION_SLOWS,
     .is_neutral = true},
    {"gpu_peak_memory_bytes", "GPU memory", OWN_OF_GPUS(peak_memory_bytes)},
    {"gpu_joules", "GPU energy", OF_EACH_ROUND(energy.metered.gpu_joules), .contention = CONTENTION_MAY_PROLONG},
    {"joules", "Job's energy", OF_EACH_ROUND(energy.job.joules), JOB_ENERGY},
    {"metered_joules", "All metered", OF_EACH_ROUND(energy.metered.joules), .energy = SUM_OF_METERED_ENERGY,
     .contention = CONTENTION_MAY_PROLONG},
    {"co2_grams", "CO2", OF_EACH_ROUND(energy.job.co2_grams), JOB_ENERGY,
     .factors = {FACTOR(pue), FACTOR(power_overhead), FACTOR(emissions_factor)}},
    {"cost", "Cost", OF_EACH_ROUND(energy.job.cost), JOB_ENERGY,
     .factors = {FACTOR(pue), FACTOR(power_overhead), FACTOR(price_factor), FACTOR(price_unit),
                 FACTOR(gpu_hour_price)}},
    {NULL},
};

const struct compared_figure compared_region_figures[] = {
    {OF_REGION(seconds, "time"), .contention = CONTENTION_PROLONGS},
    {OF_REGION(job_joules, "energy"), JOB_ENERGY},
    {NULL},
};

const struct compared_figure compared_count_figures[] = {
    {OF_COUNT(per_second, "a second"), .contention = CONTENTION_SLOWS, .is_throughput = true},
    {OF_COUNT(job_joules_per_unit, "energy for each"), JOB_ENERGY},
    {NULL},
};

const struct compared_figure compared_result_figures[] = {
    {"value", "result", PLACE_RESULT, offsetof(struct summary_result, value), .is_neutral = true},
    {NULL},
};

const struct compared_figure *compared_figure_find(const char *name)
{
    char *path = xstrdup(name + (*name == '/'));
    for (char *slash = path; (slash = strchr(slash, '/'));)
        *slash = '.';
    const struct compared_figure *figure = compared_figures;
    while (figure->key && !text_equal(figure->key, name) && !text_equal(figure->path, path))
        figure++;
    free(path);
    return figure->key ? figure : NULL;
}

static const struct object_type *type_of(enum compared_place place)
{
    const struct object_type *const types[] = {[PLACE_SUMMARY] = summary_type(),
                                               [PLACE_GPU] = summary_gpu_type(),
                                               [PLACE_REGION] = summary_region_type(),
                                               [PLACE_COUNT] = summary_count_type(),
                                               [PLACE_RESULT] = summary_result_type()};
    return types[place];
}

const struct field *compared_field(const struct compared_figure *figure)
{
    return field_at(type_of(figure->place), figure->offset);
}

/* The struct of each kind of mark starts with its name. */
struct marks {
    const void *items;
    size_t count, size;
};

#define MARKS_IN(list) ((struct marks){(list).items, (list).count, sizeof(*(list).items)})
#define MARKS_OF(owner, place)                             \
    ((place) == PLACE_REGION  ? MARKS_IN((owner)->regions) \
     : (place) == PLACE_COUNT ? MARKS_IN((owner)->counts)  \
                              : MARKS_IN((owner)->results))

static char *const *mark_at(struct marks marks, size_t index)
{
    return (char *const *)((const char *)marks.items + index * marks.size);
}

const void *compared_mark_find(enum compared_place place, const struct summary *summary,
                               const struct summary_round *round, const char *mark)
{
    struct marks marks = round ? MARKS_OF(round, place) : MARKS_OF(summary, place);
    for (size_t i = 0; i < marks.count; i++)
        if (text_equal(text_or(*mark_at(marks, i), ""), mark))
            return (const void *)mark_at(marks, i);
    return NULL;
}

const char *compared_mark_name(enum compared_place place, const struct summary *summary, size_t index)
{
    struct marks marks = MARKS_OF(summary, place);
    return index < marks.count ? text_or(*mark_at(marks, index), "") : NULL;
}

static struct figure figure_of_gpus(const struct compared_figure *figure, const struct summary *summary)
{
    const struct field *field = compared_field(figure);
    struct gpu_totals gpus =
        gpu_own_totals_of(summary, field, figure->own_offset ? field_at(summary_gpu_type(), figure->own_offset) : NULL);
    return field->over_rounds == JOIN_SUM ? gpus.sum : field->over_rounds == JOIN_MEAN ? gpus.mean : gpus.largest;
}

static struct figure figure_of_run(const struct compared_figure *figure, const struct summary *summary,
                                   const char *mark)
{
    if (figure->place == PLACE_SUMMARY)
        return value_figure(value_at(summary_type(), summary, figure->offset));
    if (figure->place == PLACE_GPU)
        return figure_of_gpus(figure, summary);
    const void *found = compared_mark_find(figure->place, summary, NULL, mark);
    return found ? value_figure(value_at(type_of(figure->place), found, figure->offset)) : figure_unset();
}

bool compared_figure_is_by_round(const struct compared_figure *figure, const struct summary *summary, const char *mark)
{
    ARRAY_EACH (round, summary->rounds)
        if (mark && compared_mark_find(figure->place, summary, round, mark))
            return true;
    /* A round has the use of whole cards, which is not the job's own where others use them too. */
    return figure->offset_in_round &&
           (figure->place != PLACE_GPU ||
            figure_of_gpus(figure, summary).value == gpu_totals_of(summary, compared_field(figure)).mean.value);
}

struct figure compared_figure_in_round(const struct compared_figure *figure, const struct summary *summary,
                                       const struct summary_round *round, const char *mark)
{
    if (!mark)
        return value_figure(value_at(summary_round_type(), round, figure->offset_in_round));
    const void *found = compared_mark_find(figure->place, summary, round, mark);
    if (found)
        return value_figure(value_at(type_of(figure->place), found, figure->offset));
    /* A round that never entered a region has spent nothing in it. */
    return compared_field(figure)->over_rounds == JOIN_SUM ? figure_measured(0)
                                                           : figure_unavailable("a round lacks it");
}

/* The summary has this figure only for all rounds together. */
static struct figure share_of_a_round(struct figure whole, enum join join, const struct summary *summary)
{
    ARRAY_EACH (round, summary->rounds)
        if (figure_known(whole) && !round_succeeded(summary, round))
            return figure_unavailable("it is known only together with a round that failed or was interrupted");
    return figure_derive(whole, join == JOIN_SUM ? whole.value / (double)summary->rounds.count : whole.value);
}

static struct figure figure_of_mean_round(const struct compared_figure *figure, const struct summary *summary,
                                          const char *mark, struct figure whole, struct value_spread *values)
{
    struct figure sum = figure_none("");
    bool is_by_round = compared_figure_is_by_round(figure, summary, mark);
    ARRAY_EACH (round, summary->rounds) {
        if (!is_by_round || !round_succeeded(summary, round))
            continue;
        struct figure one = compared_figure_in_round(figure, summary, round, mark);
        sum = figure_add(sum, one);
        if (figure_known(one))
            value_spread_add(values, one.value);
    }
    if (values->count) {
        struct figure mean = figure_derive(sum, values->mean);
        return figure_known(whole) ? figure_no_better_than(mean, whole) : mean;
    }
    enum join join = compared_field(figure)->over_rounds;
    return figure->place == PLACE_GPU && join == JOIN_LARGEST ? whole : share_of_a_round(whole, join, summary);
}

void compared_value_read(struct compared_value *value, const struct compared_figure *figure,
                         const struct summary *summary, const char *mark)
{
    struct value_spread values = value_spread_empty();
    struct figure result = figure_of_run(figure, summary, mark);
    if (summary->rounds.count)
        result = figure_of_mean_round(figure, summary, mark, result, &values);
    value->value = result.value;
    value->quality = result.quality;
    text_set(&value->reason, result.quality == QUALITY_MEASURED ? NULL : figure_reason(result));
    if (values.count > 1)
        value->spread = (struct compared_spread){true, (int)values.count, values.minimum, values.maximum,
                                                 value_spread_deviation(&values)};
}
