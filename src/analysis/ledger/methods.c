#include "analysis/ledger/methods.h"

#include "analysis/factor_words.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "model/summary.h"

#include <math.h>

#define MOST_NAMED 6

/* The notes are topics, each an object that counts the runs by phrase. */
static void note(json_t *notes, const char *topic, const char *phrase)
{
    json_t *phrases = json_child_object(notes, topic);
    if (phrase && *phrase)
        json_put(phrases, phrase, json_integer(json_integer_value(json_object_get(phrases, phrase)) + 1));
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

void methods_note(json_t *notes, const json_t *summary)
{
    size_t index, inner;
    json_t *item, *sensor;
    note(notes, "versions", json_text_at(summary, "run/version", NULL));
    if (summary_is_of_totals(summary)) {
        note(notes, "stated", "runs");
        note(notes, "stated_versions", json_text_at(summary, "run/tags/codecarbon_version", NULL));
    }
    note_words(notes, "factors", factors_append_fully, summary);
    note_words(notes, "models", factors_append_model, summary);
    json_array_foreach (json_object_get(summary, "nodes"), index, item) {
        note_words(notes, "machines", append_machine, json_object_get(item, "system"));
        json_array_foreach (json_object_get(item, "meters"), inner, sensor)
            note(notes, "meters", meter_words(json_text_at(sensor, "", "")));
    }
    json_array_foreach (json_object_get(summary, "gpus"), index, item) {
        note(notes, "gpus", json_text_at(item, "name", "unnamed"));
        if (!summary_is_of_totals(summary) && json_is_number(json_object_get(item, "joules")))
            note(notes, "meters", "the GPUs' own meters");
    }
}

/* Adds nothing if the topic has no phrase. */
static void append_list(struct buffer *out, const json_t *notes, const char *topic, const char *before,
                        const char *after)
{
    json_t *phrases = json_object_get(notes, topic), *unused;
    size_t count = json_object_size(phrases), named = 0;
    const char *phrase;
    json_object_foreach (phrases, phrase, unused) {
        if (named < MOST_NAMED)
            buffer_printf(out, "%s%s", !named ? before : named + 1 == count ? " and " : ", ", phrase);
        named++;
    }
    if (count > MOST_NAMED)
        buffer_printf(out, " and %zu more", count - MOST_NAMED);
    buffer_add(out, count ? after : "");
}

/* The same, with the number of runs after each phrase that does not hold for all. */
static void append_cases(struct buffer *out, const json_t *notes, const char *topic, const char *before, size_t runs)
{
    json_t *phrases = json_object_get(notes, topic), *count;
    size_t named = 0;
    const char *phrase;
    json_object_foreach (phrases, phrase, count) {
        if (named == MOST_NAMED) {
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
        buffer_printf(out, " The energy is unknown: %s.", energy.reason);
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
                      energy.quality == QUALITY_PARTIAL ? "lower bounds" : "doubtful", energy.reason);
}

size_t methods_stated_runs(const json_t *notes)
{
    return (size_t)json_int_at(notes, "stated/runs", 0);
}

static void append_tools(struct buffer *out, const json_t *notes, size_t runs)
{
    size_t stated = methods_stated_runs(notes), own = runs - stated;
    buffer_add(out, "We measured ");
    if (own) {
        buffer_printf(out, "%zu run%s with jobmeter", own, PLURAL(own));
        append_list(out, notes, "versions", " ", "");
    }
    if (stated) {
        buffer_printf(out, "%s%zu run%s with CodeCarbon", own ? " and " : "", stated, PLURAL(stated));
        append_list(out, notes, "stated_versions", " ", "");
    }
}

json_t *methods_paragraph(const json_t *notes, const json_t *table, size_t runs)
{
    struct buffer out = {0};
    append_tools(&out, notes, runs);
    append_list(&out, notes, "machines", " on ", "");
    append_list(&out, notes, "gpus", ", with ", " GPUs");
    buffer_add(&out, ".");
    append_time(&out, table);
    append_list(&out, notes, "meters", " Energy was read from ",
                ". Each job's share of it was estimated from its part in the machine's CPU time, memory and GPU "
                "processes.");
    append_cases(&out, notes, "models", " For lack of a meter, the energy of processors and memory was estimated with ",
                 runs);
    if (methods_stated_runs(notes))
        buffer_add(&out, " CodeCarbon assumes a power for the memory, and for processors whose meters it cannot read. "
                         "Its figures include any other work on the metered hardware.");
    append_cases(&out, notes, "factors", " We assumed ", runs);
    append_results(&out, table);
    json_t *paragraph = json_text(buffer_text(&out));
    buffer_free(&out);
    return paragraph;
}
