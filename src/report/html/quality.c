/* The summary's "quality", with the figures that share a reason in one row. */
#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"
#include "model/summary.h"
#include "report/field_words.h"
#include "report/html/page.h"
#include "report/html/parts.h"

#include <string.h>

#define MAX_FIGURES_NAMED 10
#define MAX_REASONS 100

struct reason {
    enum quality quality;
    const char *text, *fix;
    json_t *figures;          /* Their names, as keys. */
    bool goes_without_saying; /* It is the lack of a device that few machines have. */
};

struct reasons {
    struct reason *items;
    size_t count, capacity;
};

/* The gravest comes first. */
static const enum quality order[] = {QUALITY_SUSPECT, QUALITY_PARTIAL, QUALITY_ESTIMATED, QUALITY_UNAVAILABLE};

/* NULL once there are too many. */
static struct reason *reason_for(struct reasons *reasons, enum quality quality, const char *text)
{
    ARRAY_EACH (reason, *reasons)
        if (reason->quality == quality && text_equal(reason->text, text))
            return reason;
    if (reasons->count > MAX_REASONS)
        return NULL;
    struct reason *reason = ARRAY_PUSH(*reasons);
    *reason = (struct reason){quality, text, NULL, json_object()};
    return reason;
}

/* A figure has one name whichever node, rank or GPU it is of, so that it is listed once. */
static void name_figure(struct reason *reason, const char *pointer)
{
    static const struct {
        const char *part, *name;
    } owners[] = {{"/energy/metered/", "metered"}, {"/machine/", "machine"},  {"/slurm/", "Slurm"}, {"/gpus/", "GPU"},
                  {"/programs/", "program"},       {"/overhead/", "jobmeter"}};
    struct buffer name = {0};
    field_append_label(&name, text_basename(pointer));
    for (size_t i = 0; i < COUNT_OF(owners); i++)
        if (strstr(pointer, owners[i].part))
            buffer_printf(&name, " (%s)", owners[i].name);
    json_put(reason->figures, buffer_text(&name), NULL);
    buffer_free(&name);
}

static bool is_of_job_or_machine(const char *pointer)
{
    return strstr(pointer, "/job/") || strstr(pointer, "/machine/") || text_starts_with(pointer, "/overhead/");
}

static enum quality quality_of(const json_t *entry)
{
    enum quality quality = QUALITY_ESTIMATED;
    while (quality < QUALITY_UNAVAILABLE && !text_equal(json_text_at(entry, "label", ""), quality_name(quality)))
        quality++;
    return quality;
}

static void add_figures(struct reasons *reasons, const json_t *summary)
{
    const char *pointer;
    json_t *entries = json_object_get(summary, "quality"), *entry;
    const char *source = json_text_at(summary, "run/source", "");
    bool is_log =
        text_starts_with(source, "nvidia-smi") || text_starts_with(source, "dcgmi") || text_equal(source, "GPU log");
    struct reason *only_gpus = is_log ? reason_for(reasons, QUALITY_UNAVAILABLE, "the log holds only GPUs") : NULL;
    if (only_gpus)
        json_put(only_gpus->figures, "All figures of the job and the machine", NULL);
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        json_object_foreach (entries, pointer, entry) {
            if (quality_of(entry) != order[i] || (is_log && is_of_job_or_machine(pointer)))
                continue;
            /* The page of a run that has only totals shows no other figure. */
            if (summary_is_of_totals(summary) && !text_starts_with(pointer, "/energy/metered/") &&
                !text_starts_with(pointer, "/run/"))
                continue;
            struct reason *reason = reason_for(reasons, order[i], json_text_at(entry, "reason", ""));
            if (reason)
                name_figure(reason, pointer);
        }
    }
}

static void add_sensors(struct reasons *reasons, const json_t *node)
{
    const char *name;
    json_t *sensors = json_object_get(node, "unavailable_sensors"), *sensor;
    json_object_foreach (sensors, name, sensor) {
        struct reason *reason = reason_for(reasons, QUALITY_UNAVAILABLE, json_text_at(sensor, "reason", ""));
        if (!reason)
            continue;
        reason->goes_without_saying = json_true_at(sensor, "rare");
        reason->fix = json_text_at(sensor, "fix", NULL);
        if (!json_object_size(reason->figures))
            name_figure(reason, name);
    }
}

static void append_reason(struct buffer *out, const struct reason *reason)
{
    const char *name, *label = quality_name(reason->quality);
    json_t *unused;
    size_t named = 0, count = json_object_size(reason->figures);
    buffer_printf(out, "<li><span class=\"trust %s\">%s</span><div><p class=\"figures\">", label, label);
    json_object_foreach (reason->figures, name, unused)
        if (named < MAX_FIGURES_NAMED)
            html_append_between(out, named++ ? ", " : "", name, "");
    if (count > named)
        buffer_printf(out, " and %zu more", count - named);
    html_append_between(out, "</p><p class=\"muted\">Reason: ", reason->text, ".");
    if (reason->fix)
        html_append_between(out, " ", reason->fix, "");
    buffer_add(out, "</p></div></li>\n");
}

void html_append_quality(struct buffer *out, const json_t *summary)
{
    struct reasons reasons = {0};
    size_t index;
    json_t *node;
    add_figures(&reasons, summary);
    json_array_foreach (json_object_get(summary, "nodes"), index, node)
        add_sensors(&reasons, node);
    if (!reasons.count)
        return;
    buffer_add(out, "<section id=\"quality\">\n<h2>What could not be measured</h2>\n<ul class=\"card reasons\">\n");
    for (size_t i = 0; i < COUNT_OF(order); i++)
        ARRAY_EACH (reason, reasons)
            if (reason->quality == order[i] && !reason->goes_without_saying)
                append_reason(out, reason);
    buffer_add(out, "</ul>\n");
    if (reasons.count > MAX_REASONS)
        buffer_add(out, "<p class=\"muted\">The JSON report has the whole list.</p>\n");
    buffer_add(out, "</section>\n");
    ARRAY_EACH (reason, reasons)
        json_decref(reason->figures);
    free(reasons.items);
}
