#include "report/view/slurm.h"

#include "base/listing.h"
#include "base/text.h"
#include "report/field_words.h"

#include <math.h>
#include <string.h>

static void add_use(struct slurm_uses *uses, const char *heading, const char *noun, enum unit unit, struct figure used,
                    struct figure requested)
{
    double largest = fmax(used.value, requested.value);
    if (requested.value > 0)
        uses->items[uses->count++] = (struct slurm_use){heading,
                                                        noun,
                                                        used,
                                                        unit,
                                                        requested.value,
                                                        unit_quantity_beside(unit, used.value, largest, NULL),
                                                        unit_quantity_beside(unit, requested.value, largest, NULL),
                                                        format_percent(100 * used.value / requested.value)};
}

struct slurm_uses slurm_uses_of(const struct summary *summary)
{
    const struct slurm_amounts *requested = &summary->slurm.requested, *used = &summary->slurm.used;
    struct slurm_uses uses = {0};
    struct figure cpus = used->cpus;
    cpus.value = round(100 * cpus.value) / 100;
    if (used->nodes.value < requested->nodes.value)
        add_use(&uses, "Nodes recorded", " nodes (as recorded)", UNIT_NONE, used->nodes, requested->nodes);
    add_use(&uses, "CPUs at peak", " CPUs at peak", UNIT_CORES, cpus, requested->cpus);
    add_use(&uses, "Memory of a node", requested->nodes.value > 1 ? " a node" : "", UNIT_BYTES, used->node_memory_bytes,
            requested->node_memory_bytes);
    add_use(&uses, "GPUs", " GPUs", UNIT_NONE, used->gpus, requested->gpus);
    add_use(&uses, "Time", "", UNIT_SECONDS, used->seconds, requested->seconds);
    return uses;
}

static void append_line(struct buffer *out, struct buffer *line)
{
    text_make_printable(line->data);
    buffer_printf(out, "%s\n", line->data);
    buffer_free(line);
}

static void append_note(struct buffer *out, const char *note)
{
    /* The terminal's report indents the lines by 12 columns. */
    enum {
        WIDTH = 66
    };
    while (note && *note) {
        struct buffer line = {0};
        size_t size = (size_t)text_fitting_size(note, WIDTH), cut = size;
        while (cut && note[cut] && note[cut] != ' ')
            cut--;
        size = cut ? cut : size;
        buffer_printf(&line, "# %.*s", (int)size, note);
        append_line(out, &line);
        note += size + (note[size] == ' ');
    }
}

static const char *heading_of(enum slurm_resource resource)
{
    return resource == SLURM_FOR_GPUS ? "GPUs" : resource == SLURM_FOR_MEMORY ? "Memory" : "CPUs";
}

void slurm_append_script(struct buffer *out, const struct summary *summary)
{
    const struct summary_slurm *slurm = &summary->slurm;
    struct buffer line = {0};
    int width = 0;
    ARRAY_EACH (advice, slurm->next)
        width = (int)fmax(width, fmin((double)strlen(text_or(advice->line, "")), 80));
    ARRAY_EACH (advice, slurm->next) {
        if (advice->line)
            buffer_printf(&line, "%-*s  # ", width, advice->line);
        else
            buffer_printf(&line, "# %s: ", heading_of(advice->resource));
        buffer_add(&line, text_or(advice->reason, ""));
        append_line(out, &line);
        append_note(out, advice->note);
    }
    if (!width)
        return;
    if (slurm->replaced_options.count) {
        buffer_add(&line, "# Remove any ");
        listing_append_names(&line, &slurm->replaced_options, slurm->replaced_options.count);
        buffer_add(&line, ".");
        append_line(out, &line);
    }
    if (slurm->why_not_lower)
        buffer_printf(&line, "# Not lowered: %s.", slurm->why_not_lower);
    else if (summary->run.scheduler.array_task_id)
        buffer_add(&line, "# For this task alone; others of the array may need more.");
    else
        buffer_add(&line, "# For this command alone; add what the script does beside it.");
    append_line(out, &line);
}
