/* Makes a node of one of CodeCarbon's runs, with each figure labelled for what it is. */
#include "base/text.h"
#include "base/units.h"
#include "import/codecarbon/codecarbon.h"
#include "model/names.h"
#include "model/records.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define TOLERATED_ROUNDING 0.05
/* The memory's energy and the duration are taken at slightly different moments. */
#define USUAL_OVERRUN_FACTOR 1.2
#define USUAL_OVERRUN_SECONDS 1.0
/* CodeCarbon measures one machine. These are twice what the largest server and the largest GPU can draw. */
#define MAX_WATTS 30000
#define MAX_GPU_WATTS 3000

static double pue_of(const struct codecarbon_row *row)
{
    double pue = row->setup->pue;
    return pue > 0 ? pue : 1;
}

static bool is_of_process(const struct codecarbon_row *row)
{
    return strcasecmp(text_or(row->setup->tracking_mode, ""), "process") == 0;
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
    long major = strtol(text_or(row->setup->codecarbon_version, ""), &rest, 10);
    long minor = *rest == '.' ? strtol(rest + 1, NULL, 10) : 0;
    const char *model = text_or(row->setup->gpu_model, "");
    return (major > 2 || (major == 2 && minor >= 3)) && row->seconds >= SHORTEST_METERED_SECONDS &&
           (strstr(model, "NVIDIA") || strstr(model, "Tesla") || strstr(model, "Quadro") || strstr(model, "GeForce"));
}

static struct figure gpu_joules_of(const struct codecarbon_row *row)
{
    if (row->kwh[CODECARBON_GPU] == 0 && row->setup->gpu_count > 0 && row->seconds >= SHORTEST_METERED_SECONDS)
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
    if (isnan(row->setup->pue) || is_of_process(row) || !isfinite(counted) ||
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
    double seconds = run->seconds > 0 ? run->seconds : 1, gpus = run->row->setup->gpu_count;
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
    const char *name = digits ? text_or(text_after_prefix(model + digits, " x "), model) : model;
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
    double count = row->setup->gpu_count;
    char *name = name_of_gpus(text_or(row->setup->gpu_model, ""));
    for (int i = 0; i < count; i++) {
        char key[16];
        snprintf(key, sizeof(key), "%d", i);
        struct gpu_record *record = RECORD_PUT(&node->records, gpu, key);
        record->index = i;
        text_set(&record->name, name);
        text_set(&record->vendor, vendor_of(name ? name : ""));
        record->visible = true;
        record->uuid_unknown = true;
    }
    free(name);
    node->totals->lacks_gpu_count = !(count > 0) && row->kwh[CODECARBON_GPU] != 0;
    /* It is 0 where CodeCarbon took no reading, and it starts anew with the duration. */
    bool has_use = row->gpu_percent > 0 && row->gpu_percent <= 100 && !run->was_restarted &&
                   node->totals->seconds.quality == QUALITY_MEASURED;
    node->totals->gpu_percent = has_use ? row->gpu_percent : NAN;
}

static void choose_setting(struct run_record *about, enum setting_id id, double value)
{
    about->settings.of[id].number = value;
    name_list_add(&about->chosen_settings, setting_table[id].key);
}

/* With CodeCarbon's own factors the report gives its emissions, and so only one figure for them. */
static void set_factors(struct run_record *about, const struct codecarbon_row *row)
{
    double grams_per_kwh = 1000 * row->kilograms / row->kwh[CODECARBON_ALL];
    about->settings.exists = true;
    choose_setting(about, SETTING_PUE, pue_of(row));
    if (isfinite(grams_per_kwh) && grams_per_kwh >= 0)
        choose_setting(about, SETTING_EMISSIONS_FACTOR, grams_per_kwh);
}

static void add_tags(struct tags *tags, const struct codecarbon_row *row)
{
    const struct codecarbon_setup *setup = row->setup;
    const char *const cells[][2] = {
        {"experiment_id", setup->experiment_id}, {"country_iso_code", setup->country_iso_code},
        {"cpu_model", setup->cpu_model},         {"gpu_model", setup->gpu_model},
        {"tracking_mode", setup->tracking_mode}, {"codecarbon_version", setup->codecarbon_version}};
    for (size_t i = 0; i < COUNT_OF(cells); i++)
        if (cells[i][1])
            tags_set(tags, cells[i][0], cells[i][1]);
    if (!*setup->parent)
        return;
    tags_set(tags, "run_id", setup->parent);
    tags_set(tags, "task_name", row->id);
}

void codecarbon_fill_run(struct run *run, const struct codecarbon_run *from)
{
    const struct codecarbon_row *row = from->row;
    const char *path = row->setup->path;
    struct node *node = run_add_node(run, text_equal(path, "-") ? "stdin" : text_basename(path), path);
    node->source = SOURCE_CODECARBON;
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

    struct run_record *about = RECORD_PUT(&node->records, run, "");
    text_set(&about->name, codecarbon_project_of(from));
    text_set(&about->run_id, codecarbon_id_of(from).text);
    about->mode = MODE_TOTALS;
    set_factors(about, row);
    about->settings.of[SETTING_TAG].is_stated = true;
    add_tags(&about->settings.of[SETTING_TAG].tags, row);
    struct host_record *host = RECORD_PUT(&node->records, host, "");
    host->cpu_count = row->setup->cpu_count;
    text_set(&host->cpu_model, row->setup->cpu_model);
    records_round(&node->records);
}
