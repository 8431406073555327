#include "formats/gpu_log/samples.h"

#include "base/text.h"

#include <math.h>
#include <stdio.h>

#define FIRST_ROWS 1024
#define MOST_GPUS 256
#define DMON_DEFAULT_SECONDS 1.0

static bool names_a_gpu(const struct log_identity *gpu)
{
    return gpu->index >= 0 || *gpu->uuid || *gpu->bus_id;
}

static bool is_same_gpu(const struct log_identity *a, const struct log_identity *b)
{
    if (*a->uuid && *b->uuid)
        return text_equal(a->uuid, b->uuid);
    return *a->bus_id && *b->bus_id ? text_equal(a->bus_id, b->bus_id) : a->index >= 0 && a->index == b->index;
}

static void number_by_turn(struct log_samples *log, struct log_row *row)
{
    if (log->place_in_turn == log->turns.gpus || log_starts_turn(&log->turns, row, log->time_before))
        log->place_in_turn = 0;
    row->gpu.index = log->place_in_turn++;
    log->time_before = row->time;
}

static double usual_step(const struct log_samples *log)
{
    double *steps = xcalloc(log->first_rows.count, sizeof(*steps)), before = NAN;
    size_t count = 0;
    ARRAY_EACH (row, log->first_rows) {
        if (!is_same_gpu(&row->gpu, &log->first_rows.items[0].gpu))
            continue;
        if (row->time > before)
            steps[count++] = row->time - before;
        before = row->time;
    }
    double step = log_quantile(steps, count, 0.5);
    free(steps);
    return step;
}

static int find_interval(struct log_samples *log, double given, struct error *err)
{
    const struct log_table *table = &log->rows.table;
    log->interval = given > 0 ? given : log->has_times ? usual_step(log) : DMON_DEFAULT_SECONDS;
    log->interval_is_assumed = !log->has_times && !(given > 0);
    if (!log->interval_is_assumed || table->layout.is_dmon)
        return 0;
    error_set(err, "%s has no column of times, so the time that it covers is unknown", table->name);
    return error_advise(err, 0, "Give the time between samples with --interval, as it was given to nvidia-smi -l.");
}

int log_samples_open(struct log_samples *log, struct line_reader *lines, const char *first_line, const char *name,
                     const struct gpu_log_options *options, struct error *err)
{
    struct log_table table = {lines, name, first_line, .has_given_columns = options->columns != NULL};
    *log = (struct log_samples){.rows.table = table, .origin = NAN, .time_before = NAN};
    if (options->columns && layout_from_list(&log->rows.table.layout, options->columns, err) < 0)
        return -1;
    struct log_row read;
    int status = 1;
    while (log->first_rows.count < FIRST_ROWS && (status = log_rows_next(&log->rows, &read, err)) > 0) {
        *ARRAY_PUSH(log->first_rows) = read;
        log->origin = fmin(log->origin, read.time);
        log->names_gpus = log->names_gpus || names_a_gpu(&read.gpu);
    }
    if (status < 0 || !log->first_rows.count)
        return status;
    log->has_times = !isnan(log->origin);
    if (!log->names_gpus) {
        log->turns = log_find_turns(log->first_rows.items, log->first_rows.count);
        ARRAY_EACH (row, log->first_rows)
            number_by_turn(log, row);
    }
    return find_interval(log, options->interval, err);
}

static int next_row(struct log_samples *log, struct log_row *row, struct error *err)
{
    if (log->first_rows_given < log->first_rows.count) {
        *row = log->first_rows.items[log->first_rows_given++];
        return 1;
    }
    int status = log->first_rows.count == FIRST_ROWS ? log_rows_next(&log->rows, row, err) : 0;
    if (status > 0 && !log->names_gpus && !names_a_gpu(&row->gpu))
        number_by_turn(log, row);
    return status;
}

static struct log_gpu *find_gpu(struct log_samples *log, const struct log_row *row, struct error *err)
{
    const char *name = log->rows.table.name;
    const char *host = log->gpus.count ? log->gpus.items[0].identity.host : "";
    if (*host && *row->gpu.host && !text_equal(host, row->gpu.host)) {
        error_set(err, "%s, line %ld is from a second host; give each host a file of its own", name, row->line);
        return NULL;
    }
    ARRAY_EACH (gpu, log->gpus)
        if (is_same_gpu(&gpu->identity, &row->gpu))
            return gpu;
    if (log->gpus.count == MOST_GPUS) {
        error_set(err, "%s, line %ld: the log names more than %d GPUs", name, row->line, MOST_GPUS);
        error_advise(err, 0, "If a column only numbers the rows, leave it out with a - in --columns.");
        return NULL;
    }
    struct log_gpu *gpu = ARRAY_PUSH(log->gpus);
    gpu->identity = row->gpu;
    if (*row->gpu.uuid || *row->gpu.bus_id)
        text_copy(gpu->key, sizeof(gpu->key), *row->gpu.uuid ? row->gpu.uuid : row->gpu.bus_id);
    else
        snprintf(gpu->key, sizeof(gpu->key), "gpu%d", row->gpu.index);
    /* It is a key in JSON, which takes only UTF-8. */
    text_make_printable(gpu->key);
    return gpu;
}

static bool place(struct log_samples *log, struct log_gpu *gpu, struct log_sample *sample)
{
    const struct log_row *row = &sample->row;
    /* Dates in a double are only good to a fraction of a microsecond. */
    sample->seconds =
        log->has_times ? round((row->time - log->origin) * 1e6) / 1e6 : (double)gpu->samples * log->interval;
    sample->step = gpu->samples ? sample->seconds - gpu->seconds : 0;
    if (!(sample->step >= 0 && sample->seconds >= 0)) {
        flaw_note(&log->rows.table.skipped, row->line, "%s",
                  isnan(row->time) ? "it has no time" : "its time is earlier than that of the row before");
        return false;
    }
    if (gpu->samples && sample->step == 0)
        flaw_note(&log->repeated_times, row->line, "it has the same time as the GPU's row before");
    if (!*gpu->identity.name)
        text_copy(gpu->identity.name, sizeof(gpu->identity.name), row->gpu.name);
    if (*row->gpu.name && !text_equal(row->gpu.name, gpu->identity.name))
        flaw_note(&log->changed_names, row->line, "it names %s after %s", row->gpu.name, gpu->identity.name);
    sample->gpu = (size_t)(gpu - log->gpus.items);
    gpu->seconds = sample->seconds;
    gpu->samples++;
    return true;
}

int log_samples_next(struct log_samples *log, struct log_sample *sample, struct error *err)
{
    int status;
    while ((status = next_row(log, &sample->row, err)) > 0) {
        if (!names_a_gpu(&sample->row.gpu)) {
            flaw_note(&log->rows.table.skipped, sample->row.line, "it does not name its GPU");
            continue;
        }
        struct log_gpu *gpu = find_gpu(log, &sample->row, err);
        if (!gpu)
            return -1;
        if (place(log, gpu, sample))
            break;
    }
    return status;
}

void log_samples_close(struct log_samples *log)
{
    log_table_free(&log->rows.table);
    free(log->first_rows.items);
    free(log->gpus.items);
}
