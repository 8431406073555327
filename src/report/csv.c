/* Every sample, one value a row. It streams the recordings and logs, so memory does not grow with the run. */
#include "base/clock.h"
#include "base/file.h"
#include "base/json.h"
#include "base/text.h"
#include "report/format.h"
#include "report/markup.h"
#include "report/totals/writers.h"
#include "store/reader.h"

#include <math.h>

struct table {
    FILE *out;
    const struct node *node;
    const struct recording *recording;
    char **names; /* Each series has the cells that come before its value here. */
    const char **units;
    struct buffer row_start;
};

static void on_frame(void *context, double monotonic, bool is_sample)
{
    (void)is_sample;
    struct table *table = context;
    double seconds = monotonic - table->node->origin, unix_time = table->node->started_unix + seconds;
    buffer_truncate(&table->row_start, 0);
    csv_append_cell(&table->row_start, table->node->host);
    buffer_printf(&table->row_start, "%.6f,%s,", seconds, isnan(unix_time) ? "" : clock_format(unix_time).text);
}

static void end_row(const struct table *table)
{
    if (table->node->round)
        fprintf(table->out, ",%d", table->node->round);
    fputc('\n', table->out);
}

static void on_value(void *context, size_t series, double value)
{
    struct table *table = context;
    if (!table->names[series]) {
        const struct series_definition *definition = &table->recording->series.items[series];
        int metric = metric_find(definition->name);
        struct buffer cells = {0};
        csv_append_cell(&cells, definition->name);
        csv_append_cell(&cells, definition->entity);
        table->names[series] = buffer_take(&cells);
        table->units[series] = metric < 0 ? "" : metric_table[metric].unit;
    }
    fprintf(table->out, "%s%s%.15g,%s", table->row_start.data, table->names[series], value, table->units[series]);
    end_row(table);
}

static void on_log_value(void *context, double seconds, enum metric_id metric, const char *gpu, double value)
{
    struct table *table = context;
    on_frame(table, seconds, true);
    csv_append_cell(&table->row_start, metric_table[metric].name);
    csv_append_cell(&table->row_start, gpu);
    fprintf(table->out, "%s%.15g,%s", table->row_start.data, value, metric_table[metric].unit);
    end_row(table);
}

static void on_run_value(void *context, const struct node *node, double seconds, enum metric_id metric,
                         const char *entity, double value)
{
    ((struct table *)context)->node = node;
    on_log_value(context, seconds, metric, entity, value);
}

static int write_file_of_all_nodes(const struct run *run, FILE *out, struct error *err)
{
    struct table table = {out};
    int status = run->replay(run, on_run_value, &table, err);
    buffer_free(&table.row_start);
    return status;
}

static int write_log(const struct node *node, FILE *out, struct error *err)
{
    struct table table = {out, node};
    int status = node->replay(node, on_log_value, &table, err);
    buffer_free(&table.row_start);
    return status;
}

/* Each result has one row, at the recording's end. */
static void write_results(struct table *table)
{
    ARRAY_EACH (result, table->node->records.of.result) {
        on_frame(table, table->node->origin + table->node->seconds, true);
        csv_append_cell(&table->row_start, "result");
        csv_append_cell(&table->row_start, result->id);
        json_t *value = json_exact(result->value);
        if (json_is_number(value))
            json_append_compact(&table->row_start, value);
        json_decref(value);
        fprintf(table->out, "%s,", table->row_start.data);
        end_row(table);
    }
}

static int write_recording(const struct node *node, FILE *out, struct error *err)
{
    struct recording recording;
    if (recording_open(&recording, node->path, NULL, err) < 0)
        return -1;
    size_t count = recording.series.count;
    struct table table = {out, node, &recording, (char **)xcalloc(count + 1, sizeof(char *)),
                          (const char **)xcalloc(count + 1, sizeof(char *))};
    recording_replay(&recording, (struct replay){on_frame, on_value, &table});
    write_results(&table);
    for (size_t i = 0; i < count; i++)
        free(table.names[i]);
    free((void *)table.names);
    free((void *)table.units);
    buffer_free(&table.row_start);
    recording_close(&recording);
    return 0;
}

static int write_nodes(const struct run *run, FILE *out, struct error *err)
{
    ARRAY_EACH (node, run->nodes)
        if ((node->source ? write_log(node, out, err) : write_recording(node, out, err)) < 0)
            return -1;
    return 0;
}

static int write_csv(const struct report *report, FILE *out, struct error *err)
{
    ARRAY_EACH (node, report->run->nodes)
        if (node->source && (text_equal(node->path, "-") || !file_is_regular(node->path)))
            return error_set(err, "the csv format reads a log twice, which a pipe does not allow; save it to a file");
    int shown = report->run->nodes.items[0].round, status = 0;
    fprintf(out, "host,seconds,time,metric,entity,value,unit%s\n", shown ? ",round" : "");
    if (report->run->replay)
        return write_file_of_all_nodes(report->run, out, err);
    if (shown <= 0)
        return write_nodes(report->run, out, err);
    for (int round = 0; status == 0 && (round = run_next_round(report->run, round));) {
        struct run view = run_view_of_round(report->run, round);
        status = write_nodes(&view, out, err);
        free(view.nodes.items);
    }
    return status;
}

/* A file of CodeCarbon's gives the same columns whether it holds one run or many. */
static int write_totals(const struct report *report, FILE *out, struct error *err)
{
    return totals_write_one(totals_as_csv, report->summary, out, err);
}

const struct format csv_format = {"csv",
                                  ".csv",
                                  "every sample, one value a row",
                                  .needs_samples = true,
                                  .write = write_csv,
                                  .write_totals = write_totals,
                                  .write_many = totals_as_csv};
