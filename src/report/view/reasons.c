#include "report/view/reasons.h"

#include "analysis/profile/figures.h"
#include "base/text.h"
#include "report/view/facts.h"

#include <ctype.h>
#include <string.h>

#define MAX_REASONS 100

static const enum quality gravest_first[] = {QUALITY_SUSPECT, QUALITY_PARTIAL, QUALITY_ESTIMATED, QUALITY_UNAVAILABLE};

/* These are the parts of a summary whose figures are treated apart, or whose labels alone would be ambiguous. */
static const struct part {
    const struct object_type *(*parent)(void);
    size_t offset;
    const char *owner; /* It follows the label of each figure within, unless it is NULL. */
    bool is_of_job_or_machine;
} parts[] = {
    {summary_type, offsetof(struct summary, job), NULL, true},
    {summary_type, offsetof(struct summary, gpus), "GPU"},
    {summary_type, offsetof(struct summary, slurm), "Slurm"},
    {summary_type, offsetof(struct summary, programs), "program"},
    {summary_type, offsetof(struct summary, overhead), "jobmeter", true},
    {summary_energy_type, offsetof(struct summary_energy, metered), "metered"},
    {summary_energy_type, offsetof(struct summary_energy, job), NULL, true},
    {summary_node_type, offsetof(struct summary_node, job), NULL, true},
    {summary_node_type, offsetof(struct summary_node, machine), "machine", true},
    {summary_rank_type, offsetof(struct summary_rank, gpus), "GPU"},
    {summary_round_type, offsetof(struct summary_round, job), NULL, true},
};

struct walk {
    struct reason_rows by_quality[QUALITY_UNAVAILABLE + 1];
    bool skips_job_and_machine;
};

/* Returns NULL once there are too many reasons of that quality. */
static struct reason_row *row_for(struct walk *walk, enum quality quality, const char *text)
{
    struct reason_rows *rows = &walk->by_quality[quality];
    ARRAY_EACH (row, *rows)
        if (text_equal(row->text, text))
            return row;
    if (rows->count > MAX_REASONS)
        return NULL;
    struct reason_row *row = ARRAY_PUSH(*rows);
    *row = (struct reason_row){quality, text};
    return row;
}

static void add_figure(struct walk *walk, struct value value, const char *owner)
{
    struct figure figure = value_figure(value);
    if (figure.quality == QUALITY_MEASURED || figure.is_unset)
        return;
    struct reason_row *row = row_for(walk, figure.quality, figure_reason(figure));
    char *name = owner ? xformat("%s (%s)", value.field->label, owner) : xstrdup(value.field->label);
    if (row)
        name_list_add_once(&row->figures, name);
    free(name);
}

static struct part part_at(const struct object_type *type, const struct field *field)
{
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts[i].offset == field->offset && parts[i].parent() == type)
            return parts[i];
    return (struct part){0};
}

static void add_figures(struct walk *walk, const struct object_type *type, const void *object, const char *owner)
{
    FIELD_EACH (field, type) {
        struct value value = {field, (void *)object};
        add_figure(walk, value, owner);
        if (field->kind != FIELD_OBJECT && field->kind != FIELD_LIST)
            continue;
        struct part part = part_at(type, field);
        if (part.is_of_job_or_machine && walk->skips_job_and_machine)
            continue;
        if (field->kind == FIELD_OBJECT) {
            add_figures(walk, field->type(), value_address(value), text_or(part.owner, owner));
        } else {
            const struct list *list = value_address(value);
            // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): it cannot see that each offset fits its struct.
            for (size_t i = 0; i < list->count; i++)
                add_figures(walk, field->type(), list_item(list, field->type(), i), text_or(part.owner, owner));
        }
    }
}

static bool is_log_of_gpus_alone(const struct summary *summary)
{
    const struct summary_job *job = &summary->job;
    const struct summary_machine *machine = &summary_first_node(summary)->machine;
    return summary->run.source && summary->gpus.count && !summary->ranks.count && !figure_known(job->cpu_seconds) &&
           !figure_known(job->peak_memory_bytes) && !figure_known(machine->cpu_percent) &&
           !figure_known(machine->peak_memory_bytes);
}

static char *sensor_label(const char *id)
{
    static const char *const spellings[][2] = {
        {"cpu", "CPU"}, {"nvidia", "NVIDIA"}, {"amd", "AMD"}, {"nfs", "NFS"}, {"infiniband", "InfiniBand"}};
    char *label = xstrdup(text_look_up(id, spellings, COUNT_OF(spellings), id));
    for (char *c = label; (c = strchr(c, '_'));)
        *c = ' ';
    label[0] = (char)toupper((unsigned char)label[0]);
    return label;
}

static void add_sensor(struct walk *walk, const struct sensor_record *sensor)
{
    struct reason_row *row = row_for(walk, QUALITY_UNAVAILABLE, text_or(sensor->reason, ""));
    if (!row)
        return;
    row->is_rare_device = sensor->rare;
    row->fix = sensor->fix;
    if (!row->figures.count)
        *ARRAY_PUSH(row->figures) = sensor_label(text_or(sensor->id, ""));
}

static void add_layers(struct walk *walk, const struct summary_layers *layers)
{
    FIELD_EACH (field, summary_layers_type()) {
        const struct summary_layer *layer = value_address((struct value){field, (void *)layers});
        struct reason_row *row =
            layer_was_hindered(layer)
                ? row_for(walk, layer->available ? QUALITY_PARTIAL : QUALITY_UNAVAILABLE, layer->reason)
                : NULL;
        if (!row)
            continue;
        row->fix = layer->fix;
        *ARRAY_PUSH(row->figures) = xformat("%s (profile)", field->label);
    }
}

struct reason_rows reason_rows_of(const struct summary *summary)
{
    struct walk walk = {0};
    if (summary->run.mode == MODE_TOTALS) {
        /* The page of such a run shows no other figure. */
        add_figures(&walk, summary_run_type(), &summary->run, NULL);
        add_figures(&walk, energy_figures_type(), &summary->energy.metered, "metered");
    } else {
        walk.skips_job_and_machine = is_log_of_gpus_alone(summary);
        if (walk.skips_job_and_machine)
            name_list_add(&row_for(&walk, QUALITY_UNAVAILABLE, "the log holds only GPUs")->figures,
                          "All figures of the job and the machine");
        add_figures(&walk, summary_type(), summary, NULL);
    }
    ARRAY_EACH (node, summary->nodes)
        ARRAY_EACH (sensor, node->unavailable_sensors)
            add_sensor(&walk, sensor);
    add_layers(&walk, &summary->profile.layers);
    struct reason_rows rows = {0};
    for (size_t i = 0; i < COUNT_OF(gravest_first); i++) {
        ARRAY_EACH (row, walk.by_quality[gravest_first[i]]) {
            if (rows.count > MAX_REASONS || row->is_rare_device)
                name_list_free(&row->figures);
            else
                *ARRAY_PUSH(rows) = *row;
        }
        rows.is_cut_short |= rows.count > MAX_REASONS || walk.by_quality[gravest_first[i]].count > MAX_REASONS;
        free(walk.by_quality[gravest_first[i]].items);
    }
    return rows;
}

void reason_rows_free(struct reason_rows *rows)
{
    ARRAY_EACH (row, *rows)
        name_list_free(&row->figures);
    free(rows->items);
}
