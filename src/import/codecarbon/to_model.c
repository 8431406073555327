/* Makes a node of one of CodeCarbon's runs, with each figure labelled for what it is. */
#include "base/json.h"
#include "base/text.h"
#include "base/units.h"
#include "import/codecarbon/codecarbon.h"
#include "model/records.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define SOURCE "CodeCarbon results"
#define TOLERATED_ROUNDING 0.05
/* The memory's energy and the duration are taken at slightly different moments. */
#define USUAL_OVERRUN_FACTOR 1.2
#define USUAL_OVERRUN_SECONDS 1.0
/* CodeCarbon measures one machine. These are twice what the largest server and the largest GPU can draw. */
#define MAX_WATTS 30000
#define MAX_GPU_WATTS 3000

static double pue_of(const struct codecarbon_row *row)
{
    double pue = json_number_at(row->setup, "pue");
    return pue > 0 ? pue : 1;
}

static bool is_of_process(const struct codecarbon_row *row)
{
    return strcasecmp(json_text_at(row->setup, "tracking_mode", ""), "process") == 0;
}

static struct figure joules_of(const struct codecarbon_row *row, enum codecarbon_part part, const char *why_estimated)
{
    struct figure joules = figure_or(row->kwh[part] * JOULES_PER_KWH / pue_of(row), "the file does not have it");
    if (joules.value < 0)
        return figure_unavailable("CodeCarbon's figure is negative, as when a counter has wrapped");
    return why_estimated ? figure_label(joules, QUALITY_ESTIMATED, "%s", why_estimated) : joules;
}

/* From version 2.3 on CodeCarbon reads NVIDIA's energy counter. */
static bool has_gpu_counter(const struct codecarbon_row *row)
{
    char *rest;
    long major = strtol(json_text_at(row->setup, "codecarbon_version", ""), &rest, 10);
    long minor = *rest == '.' ? strtol(rest + 1, NULL, 10) : 0;
    const char *model = json_text_at(row->setup, "gpu_model", "");
    return (major > 2 || (major == 2 && minor >= 3)) && row->seconds >= SHORTEST_METERED_SECONDS &&
           (strstr(model, "NVIDIA") || strstr(model, "Tesla") || strstr(model, "Quadro") || strstr(model, "GeForce"));
}

static struct figure gpu_joules_of(const struct codecarbon_row *row)
{
    if (row->kwh[CODECARBON_GPU] == 0 && json_number_at(row->setup, "gpu_count") > 0 &&
        row->seconds >= SHORTEST_METERED_SECONDS)
        return figure_unavailable("CodeCarbon found a GPU, but got no energy from it");
    return joules_of(row, CODECARBON_GPU,
                     has_gpu_counter(row) || row->kwh[CODECARBON_GPU] == 0
                         ? NULL
                         : "CodeCarbon may have worked it out from a few readings of the power");
}

static void fill_energy(struct stated_totals *totals, const struct codecarbon_run *run)
{
    const struct codecarbon_row *row = run->row;
    totals->cpu = joules_of(row, CODECARBON_CPU, "CodeCarbon does not say whether it read a meter or assumed a power");
    totals->dram = joules_of(row, CODECARBON_RAM, "CodeCarbon assumes a power for the memory's size");
    totals->gpu = gpu_joules_of(row);
    totals->all = joules_of(row, CODECARBON_ALL, "CodeCarbon assumes the power of the memory, and often of the CPUs");
    double parts = row->kwh[CODECARBON_CPU] + row->kwh[CODECARBON_GPU] + row->kwh[CODECARBON_RAM];
    struct figure known = figure_add(figure_add(totals->cpu, totals->dram), totals->gpu);
    if (!figure_known(totals->all))
        totals->all = known;
    else if (fabs(parts - row->kwh[CODECARBON_ALL]) > TOLERATED_ROUNDING * row->kwh[CODECARBON_ALL])
        totals->all = figure_label(totals->all, QUALITY_SUSPECT, "the file's total is not the sum of its parts");
    else if (fmin(fmin(row->kwh[CODECARBON_CPU], row->kwh[CODECARBON_GPU]), row->kwh[CODECARBON_RAM]) < 0)
        totals->all = figure_label(totals->all, QUALITY_SUSPECT, "one of its parts is negative");
    else if (!figure_known(totals->gpu) && row->kwh[CODECARBON_GPU] == 0)
        totals->all = figure_label(totals->all, QUALITY_PARTIAL, "%s", figure_reason(totals->gpu));
    struct figure *figures[] = {&totals->cpu, &totals->dram, &totals->gpu, &totals->all};
    for (size_t i = 0; i < COUNT_OF(figures) && run->lacks_its_end; i++)
        *figures[i] = figure_label(*figures[i], QUALITY_PARTIAL, "the run's last row has no energy");
}

/* The memory's power is constant for a whole machine, so its energy tells for how long CodeCarbon counted. That is
 * longer than the duration after tasks, and where two of its threads have added the same step. */
static void check_time(struct stated_totals *totals, const struct codecarbon_run *run)
{
    static const char doubt[] = "the energy covers more time than the duration, since CodeCarbon gave only its last "
                                "task's duration or counted a step twice";
    const struct codecarbon_row *row = run->row;
    double counted = totals->dram.value / row->ram_watts;
    if (!json_is_number(json_object_get(row->setup, "pue")) || is_of_process(row) || !isfinite(counted) ||
        counted <= run->seconds * USUAL_OVERRUN_FACTOR + USUAL_OVERRUN_SECONDS)
        return;
    totals->seconds = figure_label(totals->seconds, QUALITY_SUSPECT, "%s", doubt);
    totals->all = figure_label(totals->all, QUALITY_SUSPECT, "%s", doubt);
}

static void check_power(struct stated_totals *totals, const struct codecarbon_run *run)
{
    static const char doubt[] = "it would take more power than the hardware can draw, so the file's units may not be "
                                "s and kWh";
    /* A spreadsheet may have rounded a short duration to 0. */
    double seconds = run->seconds > 0 ? run->seconds : 1, gpus = json_number_at(run->row->setup, "gpu_count");
    struct figure *figures[] = {&totals->cpu, &totals->dram, &totals->gpu, &totals->all};
    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        double most = figures[i] == &totals->gpu && gpus > 0 ? gpus * MAX_GPU_WATTS : MAX_WATTS;
        if (!(figures[i]->value > most * seconds))
            continue;
        *figures[i] = figure_label(*figures[i], QUALITY_SUSPECT, "%s", doubt);
        totals->all = figure_label(totals->all, QUALITY_SUSPECT, "%s", doubt);
    }
}

static void label_loss(struct stated_totals *totals, const struct codecarbon_loss *loss)
{
    struct figure *figures[] = {&totals->seconds, &totals->cpu, &totals->dram, &totals->gpu, &totals->all};
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        *figures[i] = figure_label(*figures[i], QUALITY_PARTIAL, "a later row of the run %s lost: %s",
                                   loss->kind == LOSS_OF_KNOWN_RUN ? "is" : "may be", loss->clause);
}

/* CodeCarbon writes "2 x Tesla T4", and for mixed cards "1 x A1 x B". */
static char *name_of_gpus(const char *model)
{
    size_t digits = strspn(model, "0123456789");
    const char *name = digits && text_starts_with(model + digits, " x ") ? model + digits + strlen(" x ") : model;
    return *name && !strstr(name, " x ") ? xstrdup(name) : NULL;
}

/* NULL stands for NVIDIA, whose older cards do not name it. */
static const char *vendor_of(const char *name)
{
    return strstr(name, "Apple") ? "Apple" : strstr(name, "AMD") || strstr(name, "Instinct") ? "AMD" : NULL;
}

static void add_gpus(struct node *node, const struct codecarbon_run *run)
{
    const struct codecarbon_row *row = run->row;
    double count = json_number_at(row->setup, "gpu_count");
    char *name = name_of_gpus(json_text_at(row->setup, "gpu_model", ""));
    for (int i = 0; i < count; i++) {
        char key[16];
        snprintf(key, sizeof(key), "%d", i);
        json_t *record = records_add(node->records, RECORD_GPU, key);
        json_put_number(record, "index", i);
        json_put_text(record, "name", name);
        json_put_text(record, "vendor", vendor_of(name ? name : ""));
        json_put(record, "visible", json_true());
        json_put(record, "uuid_unknown", json_true());
    }
    free(name);
    node->totals->lacks_gpu_count = !(count > 0) && row->kwh[CODECARBON_GPU] != 0;
    /* It is 0 where CodeCarbon took no reading, and it starts anew with the duration. */
    bool has_use = row->gpu_percent > 0 && row->gpu_percent <= 100 && !run->was_restarted &&
                   node->totals->seconds.quality == QUALITY_MEASURED;
    node->totals->gpu_percent = has_use ? row->gpu_percent : NAN;
}

/* With CodeCarbon's own factors the report gives its emissions, and so only one figure for them. */
static void put_factors(json_t *about, const struct codecarbon_row *row)
{
    json_t *settings = json_child_object(about, "settings"), *chosen = json_child_array(about, "chosen_settings");
    double grams_per_kwh = 1000 * row->kilograms / row->kwh[CODECARBON_ALL];
    json_put_number(settings, "pue", pue_of(row));
    json_array_append_new(chosen, json_text("pue"));
    if (!isfinite(grams_per_kwh) || grams_per_kwh < 0)
        return;
    json_put_number(settings, "emissions_factor", grams_per_kwh);
    json_array_append_new(chosen, json_text("emissions_factor"));
}

static void put_tags(json_t *tags, const struct codecarbon_row *row)
{
    static const char *const columns[] = {"experiment_id", "country_iso_code", "cpu_model",
                                          "gpu_model",     "tracking_mode",    "codecarbon_version"};
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        if (json_object_get(row->setup, columns[i]))
            json_object_set(tags, columns[i], json_object_get(row->setup, columns[i]));
    if (!*row->parent)
        return;
    json_put_text(tags, "run_id", row->parent);
    json_put_text(tags, "task_name", row->id);
}

void codecarbon_fill_run(struct run *run, const struct codecarbon_run *from)
{
    const struct codecarbon_row *row = from->row;
    const char *path = json_text_at(row->setup, "path", "");
    struct node *node = run_add_node(run, text_equal(path, "-") ? "stdin" : text_basename(path), path);
    node->source = SOURCE;
    node->seconds = from->seconds;
    node->totals = xcalloc(1, sizeof(*node->totals));
    node->totals->seconds = figure_measured(from->seconds);
    node->started_unix = from->start;
    node->totals->scope = is_of_process(row) ? "CodeCarbon counts whole GPUs and metered CPUs, even for one process"
                                             : "CodeCarbon counts the whole machine, with any other work on it";
    fill_energy(node->totals, from);
    check_time(node->totals, from);
    check_power(node->totals, from);
    add_gpus(node, from);
    if (from->loss)
        label_loss(node->totals, from->loss);

    json_t *about = records_add(node->records, RECORD_RUN, "");
    json_put_text(about, "name", codecarbon_project_of(from));
    json_put_text(about, "run_id", codecarbon_id_of(from).text);
    json_put_text(about, "mode", RUN_MODE_TOTALS);
    put_factors(about, row);
    put_tags(json_child_object(json_object_get(about, "settings"), "tag"), row);
    json_t *host = records_add(node->records, RECORD_HOST, "");
    json_put_number(host, "cpu_count", json_number_at(row->setup, "cpu_count"));
    json_put_text(host, "cpu_model", json_text_at(row->setup, "cpu_model", NULL));
    bridge_node(node);
}
