#include "analysis/quality.h"

#include "base/text.h"

#include <math.h>

struct figure quality_of_total(const struct node *node, struct figure figure)
{
    if (node->state == RUN_COMPLETE)
        return figure;
    if (node->state == RUN_INTERRUPTED && launch_of(node)->exists)
        return figure_label(figure, QUALITY_PARTIAL, "not every rank was recorded to its end");
    return figure_label(figure, QUALITY_PARTIAL, "%s",
                        node->state == RUN_RUNNING ? "the job is still running"
                                                   : "the recording ends before the job did");
}

struct figure quality_of_sensor(const struct node *node, const char *sensor, const char *entity, struct figure figure)
{
    ARRAY_EACH (trouble, node->records.of.trouble) {
        const char *troubled = text_or(trouble->entity, "");
        if (!text_equal(text_or(trouble->sensor, ""), sensor) || (entity && *troubled && !text_equal(troubled, entity)))
            continue;
        const char *reason = text_or(trouble->reason, "");
        bool suspect = trouble->label == TROUBLE_IS_SUSPECT;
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

const char *quality_why_elsewhere(const struct node *node)
{
    const char *reason = RECORD_ONLY(&node->records, run)->elsewhere;
    /* The name is enough for srun. The others depend on their arguments, which only the recorder has seen. */
    size_t cursor = 0;
    for (const struct series *program; !reason && (program = node_next_series(node, METRIC_PROGRAM_CPU, &cursor));)
        if (text_equal(entity_name(program->entity), "srun"))
            reason = "srun starts work through Slurm's daemons, where jobmeter cannot see it";
    return reason ? reason : RECORD_FIRST(&node->records, elsewhere)->reason;
}

struct figure quality_of_local(const struct node *node, struct figure figure)
{
    const char *reason = quality_why_elsewhere(node);
    return reason ? figure_label(figure, QUALITY_PARTIAL, "%s", reason) : figure;
}

struct figure quality_of_reading(const struct node *node, const char *sensor, const char *entity, double value)
{
    const char *reason = RECORD_GET(&node->records, sensor, sensor)->reason;
    if (reason && !isfinite(value))
        return figure_unavailable("%s", reason);
    if (node->source)
        reason = "the log does not have it";
    else if (node->samples <= 2)
        reason = "the job ended before its first sample";
    else
        reason = "the kernel or driver does not report it";
    struct figure figure = figure_or(value, reason);
    const char *estimate = RECORD_GET(&node->records, estimate, sensor)->reason;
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
