#include "import/gpu_log/gpu_log.h"

#include "base/text.h"
#include "base/units.h"
#include "import/gpu_log/checks.h"
#include "import/gpu_log/forms.h"
#include "import/gpu_log/readings.h"
#include "import/gpu_log/table/column_names.h"
#include "model/records.h"

/* The rules take the node's interval as their tolerance, and a GPU's use is itself a mean over up to a second. */
#define SHORTEST_INTERVAL_SECONDS 1.0
#define MAX_ROWS_OF_LONE_SCREENS 32
#define TOLERATED_GAP_SHARE 0.01
#define TOLERATED_SKIPPED_SHARE 0.05

struct loaded_gpu {
    const struct log_gpu *gpu;
    int index;
    struct log_readings readings;
    double gap_seconds;
    struct parse_error gaps;
};

struct loading {
    struct node *node;
    const struct log_samples *log;
    ARRAY(struct loaded_gpu) gpus;
};

static void add_sample(void *context, const struct log_sample *sample)
{
    struct loading *loading = context;
    struct node *node = loading->node;
    struct loaded_gpu *gpu = &loading->gpus.items[sample->gpu];
    log_readings_add(&gpu->readings, node, loading->log, sample);
    if (sample->step > sample->longest_step) {
        gpu->gap_seconds += sample->step;
        parse_error_note(&gpu->gaps, sample->row.line, "%s", format_duration(sample->step).text);
    }
    node->seconds = sample->seconds > node->seconds ? sample->seconds : node->seconds;
}

static void add_trouble(struct node *node, const char *sensor, const char *reason)
{
    char *id = xformat("%s/", sensor);
    struct trouble_record *trouble = RECORD_PUT(&node->records, trouble, id);
    text_set(&trouble->sensor, sensor);
    text_set(&trouble->reason, reason);
    free(id);
}

/* The GPUs of a log share their gaps, so the one with the most speaks for all. */
static void describe_gaps(struct run *run, struct node *node, const struct log_form *form, const struct loaded_gpu *gpu)
{
    static const char *const machine_sensors[] = {"cpu", "cpu_clock", "memory"};
    bool is_one = gpu->gaps.count == 1;
    char *reason = xformat("the log has no rows for %s, in %ld gap%s%s%s%s ends on line %ld",
                           format_duration(gpu->gap_seconds).text, gpu->gaps.count, PLURAL(gpu->gaps.count),
                           is_one ? " that" : "; the first, of ", is_one ? "" : gpu->gaps.first, is_one ? "" : ",",
                           gpu->gaps.first_line);
    if (gpu->gap_seconds > TOLERATED_GAP_SHARE * node->seconds) {
        add_trouble(node, form->program, reason);
        for (size_t i = 0; form->is_of_one_chip && i < COUNT_OF(machine_sensors); i++)
            add_trouble(node, machine_sensors[i], reason);
    } else if (gpu->gaps.count) {
        run_warn(run, "%s: %s.", node->host, reason);
    }
    free(reason);
}

static int by_index(const void *a, const void *b)
{
    const struct loaded_gpu *first = a, *second = b;
    return first->index != second->index ? first->index - second->index : (int)(first->gpu - second->gpu);
}

static void describe_gpus(struct run *run, struct node *node, const struct log_samples *log, struct loaded_gpu *gpus)
{
    for (size_t i = 0; i < log->gpus.count; i++) {
        gpus[i].gpu = &log->gpus.items[i];
        /* nvidia-smi lists the GPUs in the order of their indexes. */
        gpus[i].index = gpus[i].gpu->identity.index >= 0 ? gpus[i].gpu->identity.index : (int)i;
    }
    qsort(gpus, log->gpus.count, sizeof(*gpus), by_index);
    const struct loaded_gpu *most_gaps = gpus;
    for (const struct loaded_gpu *gpu = gpus; gpu < gpus + log->gpus.count; gpu++) {
        log_readings_describe(&gpu->readings, node, log, gpu->gpu, gpu->index);
        node->samples = gpu->gpu->samples > node->samples ? gpu->gpu->samples : node->samples;
        most_gaps = gpu->gap_seconds > most_gaps->gap_seconds ? gpu : most_gaps;
    }
    describe_gaps(run, node, log->rows.form, most_gaps);
}

static node_replayer gpu_log_replay;

static struct node *add_node(struct run *run, const struct import_file *file, const struct log_samples *log)
{
    const char *name = text_basename(file->name);
    const char *host = log->block.count ? log->block.items[0].gpu.host : "";
    struct node *node = run_add_node(run, *host ? host : name, file->path);
    node->source = log->rows.source;
    node->replay = gpu_log_replay;
    node->interval = fmax(log->pace.interval, SHORTEST_INTERVAL_SECONDS);
    node->started_unix = log_unix_time(log->clock, log->origin);
    struct run_record *about = RECORD_PUT(&node->records, run, "");
    text_set(&about->name, name);
    text_set(&about->given_columns, file->options->columns);
    text_set(&about->given_encoding, file->options->encoding);
    about->given_interval_seconds = file->options->interval;
    about->given_gpus = file->options->gpus;
    if (log->interval_is_assumed)
        text_setf(&about->assumed_time, "the log has no times, so a row is taken to be %g s", log->pace.interval);
    return node;
}

static bool has_lost_samples(const struct log_samples *log)
{
    const struct log_rows *rows = &log->rows;
    /* Only times can show how many rows the zeros replaced. */
    return line_reader_was_truncated(rows->file->lines) || (rows->zeros.count && !log->has_times) ||
           (double)rows->skipped.count > TOLERATED_SKIPPED_SHARE * (double)rows->count ||
           log_skips_over(log, TOLERATED_GAP_SHARE);
}

bool gpu_log_owns(struct import_file *file)
{
    file->log_form = log_form_of(file);
    /* A job script's one screen may stand far above its log. */
    if (file->log_form == &log_screens_form && file->may_look_further)
        return log_count_rows_in_head(file->log_form, file) > MAX_ROWS_OF_LONE_SCREENS;
    return file->log_form != NULL;
}

int gpu_log_load(struct run *run, struct import_file *file, struct error *err)
{
    struct log_samples log;
    struct log_sample sample;
    int status = log_samples_open(&log, file->log_form, file, err);
    struct node *node = status < 0 ? NULL : add_node(run, file, &log);
    struct loading loading = {node, &log};
    while (node && (status = log_samples_next(&log, &sample, err)) > 0) {
        ARRAY_RESERVE(loading.gpus, log.gpus.count);
        add_sample(&loading, &sample);
        log_samples_read_steady(&log, &sample, add_sample, &loading);
    }
    /* Job scripts show one screen before the log that they are about. */
    if (node && status == 0 && log.is_one_moment && log.rows.form == &log_screens_form &&
        gpu_log_explain_unnamed_table(file, err))
        status = -1;
    if (node && status == 0 && (status = log_check(&log, run, err)) == 0) {
        ARRAY_RESERVE(loading.gpus, log.gpus.count);
        describe_gpus(run, node, &log, loading.gpus.items);
        node->lost_samples = has_lost_samples(&log);
        records_round(&node->records);
    }
    free(loading.gpus.items);
    log_samples_close(&log);
    return status;
}

static int visit_samples(const struct node *node, const struct import_file *file, sample_visitor *visit, void *context,
                         struct error *err)
{
    if (!file->log_form)
        return error_set(err, "%s changed while it was read", file->name);
    struct log_samples log;
    struct log_sample sample;
    ARRAY(struct log_readings) gpus = {0};
    int status = log_samples_open(&log, file->log_form, file, err);
    while (status >= 0 && (status = log_samples_next(&log, &sample, err)) > 0) {
        ARRAY_RESERVE(gpus, log.gpus.count);
        log_readings_visit(&gpus.items[sample.gpu], &log, &sample, node, visit, context);
    }
    free(gpus.items);
    log_samples_close(&log);
    return status;
}

static int gpu_log_replay(const struct node *node, sample_visitor *visit, void *context, struct error *err)
{
    const struct run_record *about = RECORD_ONLY(&node->records, run);
    struct import_options options = {about->given_columns, about->given_encoding, about->given_interval_seconds,
                                     integer_or(integer_of(about->given_gpus), 0)};
    struct import_file file;
    int status = import_open(&file, node->path, &options, gpu_log_owns, err) < 0
                     ? -1
                     : visit_samples(node, &file, visit, context, err);
    import_close(&file);
    return status;
}

int gpu_log_check_columns(const char *columns, struct error *err)
{
    struct log_layout layout = {0};
    int status = layout_from_list(&layout, columns, err);
    layout_free(&layout);
    return status;
}
