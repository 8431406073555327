#include "analysis/trust.h"

#include "base/json.h"
#include "base/text.h"
#include "base/units.h"
#include "model/records.h"
#include "model/summary.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>

struct figure trust_total(const struct node *node, struct figure figure)
{
    if (node->state == RUN_COMPLETE)
        return figure;
    return figure_label(figure, QUALITY_PARTIAL, "%s",
                        node->state == RUN_RUNNING ? "the job is still running"
                                                   : "the recording ends before the job did");
}

struct figure trust_sensor(const struct node *node, const char *sensor, const char *entity, struct figure figure)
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

struct figure trust_sampled(const struct node *node, struct figure figure)
{
    figure = trust_sensor(node, TROUBLE_RECORDER, NULL, trust_total(node, figure));
    if (node->lost_samples)
        figure = figure_label(figure, QUALITY_PARTIAL, "some samples are lost");
    /* Samples that were still in memory at the end count, though they never reached the file. */
    return node->has_every_sample ? figure : trust_sensor(node, TROUBLE_STORE, NULL, figure);
}

/* From the command line, or else from a launcher that a script of the job was seen to run. */
static const char *why_elsewhere(const struct node *node)
{
    const char *reason = json_text_at(records_get(node->records, RECORD_RUN, ""), "elsewhere", NULL);
    size_t cursor = 0;
    for (const struct series *program; !reason && (program = node_next_series(node, METRIC_PROGRAM_CPU, &cursor));)
        if (text_equal(entity_name(program->entity), "srun"))
            reason = "srun starts work through Slurm's daemons, where jobmeter cannot see it";
    return reason;
}

struct figure trust_local(const struct node *node, struct figure figure)
{
    const char *reason = why_elsewhere(node);
    return reason ? figure_label(figure, QUALITY_PARTIAL, "%s", reason) : figure;
}

struct figure trust_reading(const struct node *node, const char *sensor, const char *entity, double value)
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
    return trust_sensor(node, sensor, entity, trust_sampled(node, figure));
}

static void warn(json_t *summary, const struct node *node, bool name_host, const char *text, const char *more)
{
    if (name_host)
        summary_warn(summary, "On %s, %s.%s%s", node->host, text, *more ? " " : "", more);
    else if (text_starts_with(text, "the ") || text_starts_with(text, "cannot ") || text_starts_with(text, "writing "))
        summary_warn(summary, "%c%s.%s%s", toupper((unsigned char)text[0]), text + 1, *more ? " " : "", more);
    else /* It starts with a program's name, or with a capital. */
        summary_warn(summary, "%s.%s%s", text, *more ? " " : "", more);
}

void trust_warn(const struct node *node, bool name_host, json_t *summary)
{
    const char *id, *elsewhere = why_elsewhere(node);
    json_t *record;
    if (elsewhere)
        warn(summary, node, name_host, elsewhere, "The totals cover only what ran here.");
    json_object_foreach (records_of(node->records, RECORD_TROUBLE), id, record) {
        char when[80] = "";
        double seconds = json_number_at(record, "monotonic") - node->origin;
        if (seconds > 0 && seconds < node->seconds)
            snprintf(when, sizeof(when), "This was %s into the run.", format_duration(seconds).text);
        warn(summary, node, name_host, json_text_at(record, "reason", "a sensor failed"), when);
    }
    /* Absent hardware is normal, and so are energy counters that only root may read. */
    json_object_foreach (records_of(node->records, RECORD_SENSOR), id, record)
        if (text_equal(json_text_at(record, "state", ""), "failed"))
            warn(summary, node, name_host, json_text_at(record, "reason", "a sensor failed"),
                 json_text_at(record, "fix", ""));
}
