#include "compat/analyzer/rows.h"

#include "base/text.h"
#include "store/reader.h"

#include <math.h>

/* Samples come a little early or late. */
#define SLACK_SHARE 0.02

struct latest {
    int metric;
    double value, seconds;
};

struct rows {
    const struct node *node;
    struct recording recording;
    struct latest *latest; /* It has an item for each series. */
    double interval, due;
    double now, sample_seconds; /* These are the times of the latest frame and of the latest sample. */
    row_visitor *visit;
    void *context;
};

/* A GPU's readings come a moment after their sample, so a row is whole only when the next sample begins. */
static void give_row(struct rows *rows)
{
    double seconds = rows->sample_seconds + SLACK_SHARE * rows->interval;
    if (!(rows->sample_seconds > 0 && seconds >= rows->due))
        return;
    rows->visit(rows->context, rows, rows->sample_seconds);
    rows->due = (floor(seconds / rows->interval) + 1) * rows->interval;
}

static void on_frame(void *context, double monotonic, bool is_sample)
{
    struct rows *rows = context;
    rows->now = monotonic - rows->node->origin;
    if (!is_sample)
        return;
    give_row(rows);
    rows->sample_seconds = rows->now;
}

static void on_value(void *context, size_t series, double value)
{
    struct rows *rows = context;
    rows->latest[series].value = value;
    rows->latest[series].seconds = rows->now;
}

int rows_replay(const struct node *node, double interval, row_visitor *visit, void *context, struct error *err)
{
    struct rows rows = {node, .interval = interval, .sample_seconds = NAN, .visit = visit, .context = context};
    if (recording_open(&rows.recording, node->path, NULL, err) < 0)
        return -1;
    rows.latest = xcalloc(rows.recording.series.count + 1, sizeof(*rows.latest));
    for (size_t i = 0; i < rows.recording.series.count; i++) {
        const char *name = rows.recording.series.items[i].name;
        rows.latest[i] = (struct latest){name ? metric_find(name) : -1, NAN, NAN};
    }
    recording_replay(&rows.recording, (struct replay){on_frame, on_value, &rows});
    /* The last sample is taken when the job is gone. It serves only a job that was too short for any other. */
    if (rows.due == 0)
        give_row(&rows);
    free(rows.latest);
    recording_close(&rows.recording);
    return 0;
}

double row_value(const struct rows *row, enum metric_id metric, const char *entity)
{
    double sum = NAN;
    for (size_t i = 0; i < row->recording.series.count; i++) {
        const struct latest *latest = &row->latest[i];
        const char *its_entity = row->recording.series.items[i].entity;
        if (latest->metric != (int)metric || (entity && !text_equal(its_entity, entity)))
            continue;
        const struct series *series = node_series(row->node, metric, its_entity);
        bool is_current = series && row->sample_seconds - latest->seconds <= series->longest_step;
        if (!isnan(latest->value) && (is_current || metric_table[metric].kind == METRIC_COUNTER))
            sum = (isnan(sum) ? 0 : sum) + latest->value;
    }
    return sum;
}
