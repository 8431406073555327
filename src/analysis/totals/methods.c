#include "analysis/totals/methods.h"

#include "analysis/factor_words.h"
#include "base/text.h"
#include "base/units.h"
#include "model/names.h"

#include <stdio.h>

#define MAX_NAMED 6
#define FEWEST_HOURS 0.1
#define FEWEST_KWH 0.01

struct counted_phrase {
    const char *text;
    size_t count;
};

/* Phrases keep the order in which they first came. */
struct tally {
    struct counted_phrase *items;
    size_t count, capacity;
    struct text_index places;
};

enum topic {
    TOPIC_VERSIONS,
    TOPIC_CODECARBON_VERSIONS,
    TOPIC_PROGRAMS,
    TOPIC_MACHINES,
    TOPIC_GPUS,
    TOPIC_METERS,
    TOPIC_MODELS,
    TOPIC_FACTORS,
    TOPIC_COUNT,
};

/* This says what a run's energy stands for. */
enum energy_scope {
    ENERGY_OF_JOB,
    ENERGY_OF_METERS,
    ENERGY_OF_CODECARBON,
    ENERGY_SCOPES,
};

struct methods {
    struct tally of[TOPIC_COUNT];
    size_t runs, runs_of_only_gpus;
    size_t runs_by_scope[ENERGY_SCOPES], metered_runs_by_scope[ENERGY_SCOPES];
    /* A run mostly has the factors of the one before it, and their words are slow to make. */
    struct summary_factors last_factors;
    struct buffer last_factor_words;
};

struct methods *methods_new(void)
{
    struct methods *methods = xcalloc(1, sizeof(*methods));
    summary_factors_init(&methods->last_factors);
    return methods;
}

void methods_free(struct methods *methods)
{
    for (size_t i = 0; i < TOPIC_COUNT; i++) {
        free(methods->of[i].items);
        text_index_free(&methods->of[i].places);
    }
    summary_factors_free(&methods->last_factors);
    buffer_free(&methods->last_factor_words);
    free(methods);
}

static void count_phrase(struct tally *tally, const char *text)
{
    if (!text || !*text)
        return;
    size_t place = text_index_add(&tally->places, text, tally->count);
    if (place == tally->count)
        *ARRAY_PUSH(*tally) = (struct counted_phrase){text_index_intern(&tally->places, text)};
    tally->items[place].count++;
}

static void count_machine(struct tally *machines, const struct host_record *system)
{
    struct buffer words = {0};
    if (!(system->cpu_count > 0))
        return;
    buffer_printf(&words, "%s (%.0f logical CPU%s", text_or(system->cpu_model, "an unnamed processor"),
                  system->cpu_count, PLURAL(system->cpu_count));
    if (system->memory_total_bytes > 0)
        buffer_printf(&words, ", %s of memory", format_bytes(system->memory_total_bytes).text);
    buffer_add(&words, ")");
    count_phrase(machines, words.data);
    buffer_free(&words);
}

static const char *program_words(const char *source)
{
    static const char *const programs[][2] = {
        {SOURCE_SMI_LOG, "nvidia-smi"},
        {SOURCE_SMI_SCREENS, "nvidia-smi"},
        {SOURCE_DMON_LOG, "nvidia-smi dmon"},
        {SOURCE_PMON_LOG, "nvidia-smi pmon"},
        {SOURCE_DCGMI_LOG, "dcgmi dmon"},
        {SOURCE_TEGRASTATS_LOG, "tegrastats"},
        {SOURCE_OTHER_GPU_LOG, "a logger of GPU readings"},
        {SOURCE_PERUN, "perun"},
        {SOURCE_ANALYZER, "workload-analyzer"},
    };
    return text_look_up(source, programs, COUNT_OF(programs), source);
}

static const char *meter_words(const char *sensor)
{
    static const char *const meters[][2] = {
        {SENSOR_NAME_RAPL, "the processors' RAPL counters"},
        {SENSOR_NAME_RAPL_PERF, "the processors' RAPL counters"},
        {SENSOR_NAME_CRAY, "the nodes' Cray pm_counters"},
        {SENSOR_NAME_ACPI, "ACPI power meters, whose readings were summed over time"},
    };
    return text_look_up(sensor, meters, COUNT_OF(meters), sensor);
}

/* Only a recording of a job has what it takes to work out the job's share. */
static enum energy_scope energy_scope_of(const struct summary_run *run)
{
    if (run->mode == MODE_TOTALS)
        return ENERGY_OF_CODECARBON;
    return run->source || run->mode == MODE_MACHINE ? ENERGY_OF_METERS : ENERGY_OF_JOB;
}

static void count_meters(struct methods *methods, const struct summary *summary)
{
    size_t meters = 0, gpus = 0;
    ARRAY_EACH (node, summary->nodes) {
        ARRAY_EACH (sensor, node->meters)
            count_phrase(&methods->of[TOPIC_METERS], meter_words(*sensor));
        meters += node->meters.count;
    }
    ARRAY_EACH (gpu, summary->gpus)
        gpus += figure_known(gpu->joules);
    if (gpus)
        count_phrase(&methods->of[TOPIC_METERS], "the GPUs' own meters");
    methods->metered_runs_by_scope[energy_scope_of(&summary->run)] += meters || gpus;
    methods->runs_of_only_gpus += gpus && !meters && summary->energy.model == ENERGY_MODEL_NONE;
}

static bool factors_equal(const struct summary_factors *a, const struct summary_factors *b)
{
    FIELD_EACH (field, summary_factors_type())
        if (!value_equal((struct value){field, (void *)a}, (struct value){field, (void *)b}))
            return false;
    return true;
}

static void count_factors(struct methods *methods, const struct summary *summary)
{
    if (!factors_equal(&summary->run.factors, &methods->last_factors)) {
        summary_factors_free(&methods->last_factors);
        summary_factors_copy(&methods->last_factors, &summary->run.factors);
        buffer_truncate(&methods->last_factor_words, 0);
        factors_append_fully(&methods->last_factor_words, summary);
    }
    count_phrase(&methods->of[TOPIC_FACTORS], methods->last_factor_words.data);
    if (summary->energy.model == ENERGY_MODEL_NONE)
        return;
    struct buffer model = {0};
    factors_append_model(&model, summary);
    count_phrase(&methods->of[TOPIC_MODELS], model.data);
    buffer_free(&model);
}

void methods_add(struct methods *methods, const struct summary *summary)
{
    const struct summary_run *run = &summary->run;
    methods->runs++;
    methods->runs_by_scope[energy_scope_of(run)]++;
    if (run->mode == MODE_TOTALS)
        count_phrase(&methods->of[TOPIC_CODECARBON_VERSIONS], tags_get(&run->tags, "codecarbon_version"));
    else if (run->source)
        count_phrase(&methods->of[TOPIC_PROGRAMS], program_words(run->source));
    else
        count_phrase(&methods->of[TOPIC_VERSIONS], run->version);
    if (run->mode != MODE_TOTALS)
        count_meters(methods, summary);
    count_factors(methods, summary);
    ARRAY_EACH (node, summary->nodes)
        count_machine(&methods->of[TOPIC_MACHINES], &node->system);
    ARRAY_EACH (gpu, summary->gpus)
        count_phrase(&methods->of[TOPIC_GPUS], text_or(gpu->name, "unnamed"));
}

/* Adds nothing if the tally has no phrase. */
static void append_list(struct buffer *out, const struct tally *tally, const char *before, const char *after)
{
    for (size_t i = 0; i < tally->count && i < MAX_NAMED; i++)
        buffer_printf(out, "%s%s", !i ? before : i + 1 == tally->count ? " and " : ", ", tally->items[i].text);
    if (tally->count > MAX_NAMED)
        buffer_printf(out, " and %zu more", tally->count - MAX_NAMED);
    buffer_add(out, tally->count ? after : "");
}

/* Gives the number of runs after each phrase that does not hold for all. */
static void append_cases(struct buffer *out, const struct tally *tally, const char *before, size_t runs)
{
    for (size_t i = 0; i < tally->count && i < MAX_NAMED; i++) {
        buffer_printf(out, "%s%s", i ? "; and " : before, tally->items[i].text);
        if (tally->items[i].count != runs)
            buffer_printf(out, ", in %zu of the runs", tally->items[i].count);
    }
    buffer_add(out, tally->count > MAX_NAMED ? "; and others in the rest." : tally->count ? "." : "");
}

static const char *bound_of(struct figure figure)
{
    return figure.quality == QUALITY_PARTIAL ? "at least " : "";
}

/* Papers give hours, which do not suit a short benchmark. */
static void append_hours(struct buffer *out, struct figure hours, const char *device)
{
    if (hours.value >= FEWEST_HOURS)
        buffer_printf(out, "%s%s %s-hours", bound_of(hours), format_number(hours.value).text, device);
    else
        buffer_printf(out, "%s%s of %s time", bound_of(hours), format_duration(hours.value * HOUR_SECONDS).text,
                      device);
}

static struct quantity format_kwh(double kwh)
{
    struct quantity out = format_energy(kwh * JOULES_PER_KWH);
    if (kwh >= FEWEST_KWH)
        snprintf(out.text, sizeof(out.text), "%.32s kWh", format_number(kwh).text);
    return out;
}

static void append_time(struct buffer *out, const struct totals_sum *total)
{
    struct figure wall = total->amounts.wall_seconds, cpu = total->amounts.cpu_hours, gpu = total->amounts.gpu_hours;
    if (!figure_known(wall))
        return;
    buffer_printf(out, " The total run time was %s%s", bound_of(wall), format_duration(wall.value).text);
    if (figure_known(cpu)) {
        buffer_add(out, ", with ");
        append_hours(out, cpu, "CPU");
        buffer_add(out, " used");
    }
    if (gpu.value > 0) {
        buffer_add(out, figure_known(cpu) ? " and " : ", with ");
        append_hours(out, gpu, "GPU");
        buffer_add(out, " held");
    }
    buffer_add(out, ".");
}

static void append_results(struct buffer *out, const struct totals_sum *total)
{
    struct figure energy = total->amounts.facility_kwh, co2 = total->amounts.co2_grams;
    if (!figure_known(energy)) {
        buffer_printf(out, " The energy is unknown: %s.", figure_reason(energy));
        return;
    }
    buffer_printf(out, " This gives an estimated %s and %s of CO2", format_kwh(energy.value).text,
                  format_mass(co2.value).text);
    for (size_t i = 0; i < total->costs.count; i++) {
        struct figure cost = total->costs.items[i].cost;
        const char *currency = text_or(total->costs.items[i].currency, "");
        bool is_tiny = cost.value > 0 && cost.value < LEAST_COST && cost.quality != QUALITY_PARTIAL;
        const char *bound = is_tiny ? "less than " : i ? "" : bound_of(cost);
        buffer_printf(out, "%s%s%s%s%s", i ? " plus " : ", at a cost of ", bound,
                      format_number(is_tiny ? LEAST_COST : cost.value).text, *currency ? " " : "", currency);
    }
    buffer_add(out, ".");
    struct figure gpus = total->amounts.gpu_kwh;
    if (gpus.value > 0)
        buffer_printf(out, " The GPUs alone used %s%s, before overhead and PUE.", bound_of(gpus),
                      format_kwh(gpus.value).text);
    if (energy.quality >= QUALITY_PARTIAL)
        buffer_printf(out, " These figures are %s, since the energy is %s.",
                      energy.quality == QUALITY_PARTIAL ? "lower bounds" : "doubtful", figure_reason(energy));
}

const char *methods_energy_words(const struct methods *methods)
{
    bool has_whole = methods->runs_by_scope[ENERGY_OF_METERS],
         has_stated = methods->runs_by_scope[ENERGY_OF_CODECARBON];
    if (!methods->runs_by_scope[ENERGY_OF_JOB])
        return !has_whole   ? "CodeCarbon's figure"
               : has_stated ? "all that was metered or CodeCarbon's figure"
                            : "all that was metered";
    if (has_whole)
        return has_stated ? "the jobs' own share, all that was metered or CodeCarbon's figure"
                          : "the jobs' own share or all that was metered";
    return has_stated ? "the jobs' own share or CodeCarbon's figure" : "the jobs' own share";
}

/* `left` counts the runs that are still to be named. */
static void append_tool(struct buffer *out, const char *tool, size_t count, size_t runs, size_t *left)
{
    if (count)
        buffer_printf(out, "%s%zu run%s with %s",
                      *left == runs    ? "We measured "
                      : *left == count ? " and "
                                       : ", ",
                      count, PLURAL(count), tool);
    *left -= count;
}

static void append_tools(struct buffer *out, const struct methods *methods)
{
    size_t runs = methods->runs, stated = methods->runs_by_scope[ENERGY_OF_CODECARBON], own = runs - stated,
           left = runs;
    ARRAY_EACH (program, methods->of[TOPIC_PROGRAMS])
        own -= program->count;
    append_tool(out, "jobmeter", own, runs, &left);
    append_list(out, &methods->of[TOPIC_VERSIONS], " ", "");
    ARRAY_EACH (program, methods->of[TOPIC_PROGRAMS])
        append_tool(out, program->text, program->count, runs, &left);
    append_tool(out, "CodeCarbon", stated, runs, &left);
    append_list(out, &methods->of[TOPIC_CODECARBON_VERSIONS], " ", "");
}

/* The sentence has no full stop yet. It holds for `count` runs. */
static void append_sentence(struct buffer *out, const char *sentence, size_t count, size_t runs)
{
    if (count && count < runs)
        buffer_printf(out, " %s, in %zu of the runs.", sentence, count);
    else if (count)
        buffer_printf(out, " %s.", sentence);
}

static void append_meters(struct buffer *out, const struct methods *methods)
{
    size_t runs = methods->runs;
    append_list(out, &methods->of[TOPIC_METERS], " Energy was read from ", ".");
    append_sentence(
        out, "Each job's share of it was estimated from its part in the machine's CPU time, memory and GPU processes",
        methods->metered_runs_by_scope[ENERGY_OF_JOB], runs);
    append_sentence(out, "All of it was counted, with any other work on the metered hardware",
                    methods->metered_runs_by_scope[ENERGY_OF_METERS], runs);
    append_sentence(out, "The energy of processors and memory is not included", methods->runs_of_only_gpus, runs);
}

char *methods_paragraph(const struct methods *methods, const struct totals_sum *total)
{
    size_t runs = methods->runs;
    struct buffer out = {0};
    append_tools(&out, methods);
    append_list(&out, &methods->of[TOPIC_MACHINES], " on ", "");
    append_list(&out, &methods->of[TOPIC_GPUS], ", with ", " GPUs");
    buffer_add(&out, ".");
    append_time(&out, total);
    append_meters(&out, methods);
    append_cases(&out, &methods->of[TOPIC_MODELS],
                 " For lack of a meter, the energy of processors and memory was estimated with ", runs);
    if (methods->runs_by_scope[ENERGY_OF_CODECARBON])
        buffer_add(&out, " CodeCarbon assumes a power for the memory, and for processors whose meters it cannot read. "
                         "Its figures include any other work on the metered hardware.");
    append_cases(&out, &methods->of[TOPIC_FACTORS], " We assumed ", runs);
    append_results(&out, total);
    return buffer_take(&out);
}
