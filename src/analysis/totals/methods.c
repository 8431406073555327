#include "analysis/totals/methods.h"

#include "analysis/factor_words.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "model/summary.h"

#include <math.h>
#include <string.h>

#define MAX_NAMED 6

/* The notes are topics, each an object that counts the runs by phrase. */
static void note(json_t *notes, const char *topic, const char *phrase)
{
    json_t *phrases = json_child_object(notes, topic);
    json_t *count = phrase ? json_object_get(phrases, phrase) : NULL;
    if (count)
        json_integer_set(count, json_integer_value(count) + 1);
    else if (phrase && *phrase)
        json_put(phrases, phrase, json_integer(1));
}

static void note_words(json_t *notes, const char *topic, void (*append)(struct buffer *, const json_t *),
                       const json_t *of)
{
    struct buffer words = {0};
    append(&words, of);
    note(notes, topic, buffer_text(&words));
    buffer_free(&words);
}

static void append_machine(struct buffer *out, const json_t *system)
{
    double cpus = json_number_at(system, "cpu_count"), memory = json_number_at(system, "memory_total_bytes");
    if (!(cpus > 0))
        return;
    buffer_printf(out, "%s (%.0f logical CPU%s", json_text_at(system, "cpu_model", "an unnamed processor"), cpus,
                  PLURAL(cpus));
    if (memory > 0)
        buffer_printf(out, ", %s of memory", format_bytes(memory).text);
    buffer_add(out, ")");
}

static const char *meter_words(const char *sensor)
{
    if (text_starts_with(sensor, "rapl"))
        return "the processors' RAPL counters";
    if (text_equal(sensor, "cray"))
        return "the nodes' Cray pm_counters";
    return text_equal(sensor, "acpi") ? "ACPI power meters, whose readings were summed over time" : sensor;
}

/* A source is a program's name and a word for its output, as in "dcgmi dmon log". */
static void append_program(struct buffer *out, const json_t *summary)
{
    const char *source = json_text_at(summary, "run/source", ""), *last_word = strrchr(source, ' ');
    if (text_equal(source, "GPU log"))
        buffer_add(out, "a logger of GPU readings");
    else
        buffer_append(out, source, last_word ? (size_t)(last_word - source) : strlen(source));
}

/* Only a recording of a job has what it takes to work out the job's share. */
static const char *energy_kind(const json_t *summary)
{
    if (summary_is_of_totals(summary))
        return "stated";
    return json_text_at(summary, "run/source", NULL) || text_equal(json_text_at(summary, "run/mode", ""), "machine")
               ? "whole"
               : "shared";
}

static void note_meters(json_t *notes, const json_t *summary)
{
    size_t index, inner, meters = 0, gpus = 0;
    json_t *item, *sensor;
    json_array_foreach (json_object_get(summary, "nodes"), index, item) {
        json_array_foreach (json_object_get(item, "meters"), inner, sensor)
            note(notes, "meters", meter_words(json_text_at(sensor, "", "")));
        meters += json_array_size(json_object_get(item, "meters"));
    }
    json_array_foreach (json_object_get(summary, "gpus"), index, item)
        gpus += json_is_number(json_object_get(item, "joules"));
    if (gpus)
        note(notes, "meters", "the GPUs' own meters");
    if (meters || gpus)
        note(notes, "metered", energy_kind(summary));
    if (gpus && !meters && !json_text_at(summary, "energy/model", NULL))
        note(notes, "metered", "only_gpus");
}

/* A run mostly has the factors of the one before it, and their words are slow to make. */
static void note_factors(json_t *notes, const json_t *summary)
{
    json_t *factors = json_at(summary, "run/factors");
    if (!json_equal(factors, json_object_get(notes, "last_factors"))) {
        struct buffer words = {0};
        old_factors_append_fully(&words, summary);
        json_put(notes, "last_factors", json_incref(factors));
        json_put_text(notes, "last_factor_words", buffer_text(&words));
        buffer_free(&words);
    }
    note(notes, "factors", json_text_at(notes, "last_factor_words", NULL));
}

void methods_note(json_t *notes, const json_t *summary)
{
    size_t index;
    json_t *item;
    note(notes, "energy", energy_kind(summary));
    if (summary_is_of_totals(summary)) {
        note(notes, "stated_versions", json_text_at(summary, "run/tags/codecarbon_version", NULL));
    } else {
        if (!json_text_at(summary, "run/source", NULL))
            note(notes, "versions", json_text_at(summary, "run/version", NULL));
        note_words(notes, "programs", append_program, summary);
        note_meters(notes, summary);
    }
    note_factors(notes, summary);
    if (json_text_at(summary, "energy/model", NULL))
        note_words(notes, "models", old_factors_append_model, summary);
    json_array_foreach (json_object_get(summary, "nodes"), index, item)
        note_words(notes, "machines", append_machine, json_object_get(item, "system"));
    json_array_foreach (json_object_get(summary, "gpus"), index, item)
        note(notes, "gpus", json_text_at(item, "name", "unnamed"));
}

static size_t count_at(const json_t *notes, const char *path)
{
    return (size_t)json_int_at(notes, path, 0);
}

/* Adds nothing if the topic has no phrase. */
static void append_list(struct buffer *out, const json_t *notes, const char *topic, const char *before,
                        const char *after)
{
    json_t *phrases = json_object_get(notes, topic), *unused;
    size_t count = json_object_size(phrases), named = 0;
    const char *phrase;
    json_object_foreach (phrases, phrase, unused) {
        if (named < MAX_NAMED)
            buffer_printf(out, "%s%s", !named ? before : named + 1 == count ? " and " : ", ", phrase);
        named++;
    }
    if (count > MAX_NAMED)
        buffer_printf(out, " and %zu more", count - MAX_NAMED);
    buffer_add(out, count ? after : "");
}

/* The same, with the number of runs after each phrase that does not hold for all. */
static void append_cases(struct buffer *out, const json_t *notes, const char *topic, const char *before, size_t runs)
{
    json_t *phrases = json_object_get(notes, topic), *count;
    size_t named = 0;
    const char *phrase;
    json_object_foreach (phrases, phrase, count) {
        if (named == MAX_NAMED) {
            buffer_add(out, "; and others in the rest");
            break;
        }
        buffer_printf(out, "%s%s", named++ ? "; and " : before, phrase);
        if ((size_t)json_integer_value(count) != runs)
            buffer_printf(out, ", in %lld of the runs", json_integer_value(count));
    }
    buffer_add(out, named ? "." : "");
}

static const char *bound_of(struct figure figure)
{
    return figure.quality == QUALITY_PARTIAL ? "at least " : "";
}

static void append_time(struct buffer *out, const json_t *table)
{
    struct figure wall = summary_figure(table, "/total/wall_seconds"), cpu = summary_figure(table, "/total/cpu_hours");
    struct figure gpu = summary_figure(table, "/total/gpu_hours");
    if (!figure_known(wall))
        return;
    buffer_printf(out, " The total run time was %s%s", bound_of(wall), format_duration(wall.value).text);
    if (figure_known(cpu))
        buffer_printf(out, ", with %s%s CPU-hours used", bound_of(cpu), format_number(cpu.value).text);
    if (gpu.value > 0)
        buffer_printf(out, "%s %s%s GPU-hours held", figure_known(cpu) ? " and" : ", with", bound_of(gpu),
                      format_number(gpu.value).text);
    buffer_add(out, ".");
}

static void append_results(struct buffer *out, const json_t *table)
{
    struct figure energy = summary_figure(table, "/total/facility_kwh"),
                  co2 = summary_figure(table, "/total/co2_grams");
    if (!figure_known(energy)) {
        buffer_printf(out, " The energy is unknown: %s.", figure_reason(energy));
        return;
    }
    buffer_printf(out, " This gives an estimated %s kWh and %s of CO2", format_number(energy.value).text,
                  format_mass(co2.value).text);
    for (size_t i = 0; i < json_array_size(json_at(table, "total/costs")); i++) {
        struct figure cost = summary_figure(table, "/total/costs/%zu/cost", i);
        const char *currency = json_text_at(json_array_get(json_at(table, "total/costs"), i), "currency", "");
        buffer_printf(out, "%s%s%s%s%s", i ? " plus " : ", at a cost of ", i ? "" : bound_of(cost),
                      format_number(cost.value).text, *currency ? " " : "", currency);
    }
    buffer_add(out, ".");
    struct figure gpus = summary_figure(table, "/total/gpu_kwh");
    if (gpus.value > 0)
        buffer_printf(out, " The GPUs alone used %s%s kWh, before overhead and PUE.", bound_of(gpus),
                      format_number(gpus.value).text);
    if (energy.quality >= QUALITY_PARTIAL)
        buffer_printf(out, " These figures are %s, since the energy is %s.",
                      energy.quality == QUALITY_PARTIAL ? "lower bounds" : "doubtful", figure_reason(energy));
}

const char *methods_energy_words(const json_t *notes)
{
    bool has_whole = count_at(notes, "energy/whole"), has_stated = count_at(notes, "energy/stated");
    if (!count_at(notes, "energy/shared"))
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

static void append_tools(struct buffer *out, const json_t *notes, size_t runs)
{
    size_t stated = count_at(notes, "energy/stated"), own = runs - stated, left = runs;
    const char *program;
    json_t *programs = json_object_get(notes, "programs"), *count;
    json_object_foreach (programs, program, count)
        own -= (size_t)json_integer_value(count);
    append_tool(out, "jobmeter", own, runs, &left);
    append_list(out, notes, "versions", " ", "");
    json_object_foreach (programs, program, count)
        append_tool(out, program, (size_t)json_integer_value(count), runs, &left);
    append_tool(out, "CodeCarbon", stated, runs, &left);
    append_list(out, notes, "stated_versions", " ", "");
}

/* The sentence has no full stop yet. It holds for `count` runs. */
static void append_sentence(struct buffer *out, const char *sentence, size_t count, size_t runs)
{
    if (count && count < runs)
        buffer_printf(out, " %s, in %zu of the runs.", sentence, count);
    else if (count)
        buffer_printf(out, " %s.", sentence);
}

static void append_meters(struct buffer *out, const json_t *notes, size_t runs)
{
    append_list(out, notes, "meters", " Energy was read from ", ".");
    append_sentence(
        out, "Each job's share of it was estimated from its part in the machine's CPU time, memory and GPU processes",
        count_at(notes, "metered/shared"), runs);
    append_sentence(out, "All of it was counted, with any other work on the metered hardware",
                    count_at(notes, "metered/whole"), runs);
    append_sentence(out, "The energy of processors and memory is not included", count_at(notes, "metered/only_gpus"),
                    runs);
}

json_t *methods_paragraph(const json_t *notes, const json_t *table, size_t runs)
{
    struct buffer out = {0};
    append_tools(&out, notes, runs);
    append_list(&out, notes, "machines", " on ", "");
    append_list(&out, notes, "gpus", ", with ", " GPUs");
    buffer_add(&out, ".");
    append_time(&out, table);
    append_meters(&out, notes, runs);
    append_cases(&out, notes, "models", " For lack of a meter, the energy of processors and memory was estimated with ",
                 runs);
    if (count_at(notes, "energy/stated"))
        buffer_add(&out, " CodeCarbon assumes a power for the memory, and for processors whose meters it cannot read. "
                         "Its figures include any other work on the metered hardware.");
    append_cases(&out, notes, "factors", " We assumed ", runs);
    append_results(&out, table);
    json_t *paragraph = json_text(buffer_text(&out));
    buffer_free(&out);
    return paragraph;
}
