#include "analysis/quality.h"

#include "base/json.h"
#include "base/listing.h"
#include "base/text.h"
#include "base/units.h"
#include "model/records.h"
#include "model/summary.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>

#define MAX_HOSTS_NAMED 3

struct figure quality_of_total(const struct node *node, struct figure figure)
{
    if (node->state == RUN_COMPLETE)
        return figure;
    if (node->state == RUN_INTERRUPTED && old_launch_of(node))
        return figure_label(figure, QUALITY_PARTIAL, "not every rank was recorded to its end");
    return figure_label(figure, QUALITY_PARTIAL, "%s",
                        node->state == RUN_RUNNING ? "the job is still running"
                                                   : "the recording ends before the job did");
}

struct figure quality_of_sensor(const struct node *node, const char *sensor, const char *entity, struct figure figure)
{
    const char *id;
    json_t *trouble;
    json_object_foreach (records_of(node->records, RECORD_TROUBLE), id, trouble) {
        const char *troubled = json_text_at(trouble, "entity", "");
        if (!text_equal(json_text_at(trouble, "sensor", ""), sensor) ||
            (entity && *troubled && !text_equal(troubled, entity)))
            continue;
        const char *reason = json_text_at(trouble, "reason", "");
        bool suspect = text_equal(json_text_at(trouble, "label", ""), quality_name(QUALITY_SUSPECT));
        if (figure.quality == QUALITY_UNAVAILABLE)
            figure = figure_unavailable("%s", reason);
        else
            figure = figure_label(figure, suspect ? QUALITY_SUSPECT : QUALITY_PARTIAL, "%s", reason);
    }
    return figure;
}

struct figure quality_of_sampled(const struct node *node, struct figure figure)
{
    figure = quality_of_sensor(node, TROUBLE_RECORDER, NULL, quality_of_total(node, figure));
    if (node->lost_samples)
        figure = figure_label(figure, QUALITY_PARTIAL, "some samples are lost");
    /* Samples that were still in memory at the end count, though they never reached the file. */
    return node->has_every_sample ? figure : quality_of_sensor(node, TROUBLE_STORE, NULL, figure);
}

/* From the command line, or else from a launcher that a script of the job was seen to run. */
static const char *why_elsewhere(const struct node *node)
{
    const char *reason = json_text_at(records_get(node->records, RECORD_RUN, ""), "elsewhere", NULL);
    /* The name is enough for srun. The others depend on their arguments, which only the recorder has seen. */
    size_t cursor = 0;
    for (const struct series *program; !reason && (program = node_next_series(node, METRIC_PROGRAM_CPU, &cursor));)
        if (text_equal(entity_name(program->entity), "srun"))
            reason = "srun starts work through Slurm's daemons, where jobmeter cannot see it";
    return reason ? reason : json_text_at(records_first(node->records, RECORD_ELSEWHERE), "reason", NULL);
}

struct figure quality_of_local(const struct node *node, struct figure figure)
{
    const char *reason = why_elsewhere(node);
    return reason ? figure_label(figure, QUALITY_PARTIAL, "%s", reason) : figure;
}

struct figure quality_of_reading(const struct node *node, const char *sensor, const char *entity, double value)
{
    const char *reason = json_text_at(records_get(node->records, RECORD_SENSOR, sensor), "reason", NULL);
    if (reason && !isfinite(value))
        return figure_unavailable("%s", reason);
    if (node->source)
        reason = "the log does not have it";
    else if (node->samples <= 2)
        reason = "the job ended before its first sample";
    else
        reason = "the kernel or driver does not report it";
    struct figure figure = figure_or(value, reason);
    const char *estimate = json_text_at(records_get(node->records, RECORD_ESTIMATE, sensor), "reason", NULL);
    if (estimate)
        figure = figure_label(figure, QUALITY_ESTIMATED, "%s", estimate);
    return quality_of_sensor(node, sensor, entity, quality_of_sampled(node, figure));
}

struct node node_view_of_rank(const struct node *node, const struct rank *rank)
{
    struct node view = *node;
    view.state = rank->state;
    return view;
}

static void note(json_t *troubles, const struct node *node, const char *text, const char *more)
{
    json_t *key = json_text(text);
    if (!json_object_get(troubles, json_string_value(key)))
        json_put(troubles, json_string_value(key),
                 json_pack("{sos[o]}", "more", json_text(more), "hosts", json_text(node->host)));
    json_decref(key);
}

void troubles_note(json_t *troubles, const struct node *node)
{
    const char *id, *elsewhere = why_elsewhere(node);
    json_t *record;
    if (elsewhere)
        note(troubles, node, elsewhere, "The totals cover only what ran here.");
    json_object_foreach (records_of(node->records, RECORD_TROUBLE), id, record) {
        char when[80] = "";
        double seconds = json_number_at(record, "monotonic") - node->origin;
        if (seconds > 0 && seconds < node->seconds)
            snprintf(when, sizeof(when), "This was %s into the run.", format_duration(seconds).text);
        note(troubles, node, json_text_at(record, "reason", "a sensor failed"), when);
    }
    /* Absent hardware is normal, and so are energy counters that only root may read. */
    json_object_foreach (records_of(node->records, RECORD_SENSOR), id, record)
        if (text_equal(json_text_at(record, "state", ""), "failed"))
            note(troubles, node, json_text_at(record, "reason", "a sensor failed"), json_text_at(record, "fix", ""));
}

void troubles_join(json_t *troubles, const json_t *more)
{
    const char *text;
    json_t *trouble;
    json_object_foreach ((json_t *)more, text, trouble) {
        json_t *known = json_object_get(troubles, text);
        if (known)
            json_array_extend(json_object_get(known, "hosts"), json_object_get(trouble, "hosts"));
        else
            json_object_set(troubles, text, trouble);
    }
}

void troubles_warn(const json_t *troubles, size_t nodes, json_t *summary)
{
    const char *text;
    json_t *trouble;
    json_object_foreach ((json_t *)troubles, text, trouble) {
        const json_t *hosts = json_object_get(trouble, "hosts");
        const char *more = json_text_at(trouble, "more", "");
        /* The time is the first node's. */
        if (json_array_size(hosts) > 1 && text_starts_with(more, "This was "))
            more = "";
        struct buffer words = {0};
        if (nodes > 1) {
            buffer_add(&words, "On ");
            if (json_array_size(hosts) == nodes)
                buffer_add(&words, "every node");
            else
                old_listing_append_names(&words, hosts, MAX_HOSTS_NAMED);
            buffer_add(&words, ", ");
        }
        buffer_printf(&words, "%s.%s%s", text, *more ? " " : "", more);
        /* Any other starts with a program's name, or with a capital. */
        if (text_starts_with(text, "the ") || text_starts_with(text, "cannot ") || text_starts_with(text, "writing "))
            words.data[0] = (char)toupper((unsigned char)words.data[0]);
        summary_warn(summary, "%s", buffer_text(&words));
        buffer_free(&words);
    }
}
