#include "import/gpu_log/samples.h"

#include "base/text.h"
#include "base/units.h"
#include "import/gpu_log/blocks.h"
#include "import/gpu_log/counted_interval.h"
#include "import/gpu_log/forms.h"
#include "import/gpu_log/summer_time.h"

#include <stdio.h>
#include <string.h>

/* A loop around nvidia-smi stalls for some seconds whenever the driver or the machine is busy, which is no gap. */
#define GAP_INTERVALS 5
#define GAP_EXTRA_SECONDS 5.0
#define QUICK_STEP_SECONDS 300.0
#define PACE_TOLERANCE 0.1
#define SLOWEST_PACE_SECONDS 3700.0
#define LONGEST_STEP_WITHOUT_LOOP 65.0

static void choose_clock(struct log_samples *log)
{
    log->clock = &log->rows.clock;
    ARRAY_EACH (row, log->block)
        log->has_times = log->has_times || !isnan(row->time);
    if (log->has_times || !log_has_date_for_each_sample(log->block.items, log->block.count))
        return;
    log->clock = &log->rows.date_clock;
    log->has_times = true;
    ARRAY_EACH (row, log->block)
        row->time = row->date_above;
}

static int check_times_above(const struct log_samples *log, struct error *err)
{
    size_t samples = 0;
    ARRAY_EACH (row, log->block)
        samples += log_is_same_gpu(&row->gpu, &log->block.items->gpu) && row->fields & log->block.items->fields;
    return times_above_check(&log->rows.times_above, samples, log->pace.interval, log->rows.file->name, err);
}

static int find_interval(struct log_samples *log, struct error *err)
{
    double given = log->rows.file->options->interval;
    log->pace = (struct log_pace){log->rows.default_interval, 1};
    if (log->has_times &&
        log_find_pace(&log->pace, log->block.items, log->block.count, &log->rows, log->clock->resolution, err) < 0)
        return -1;
    double counted = log_counted_interval(log->block.items, log->block.count, log->pace.interval);
    log->interval_is_counted = !log->has_times && !(given > 0) && counted > 0;
    log->pace.interval = given > 0 ? given : log->interval_is_counted ? counted : log->pace.interval;
    double longest_interval = fmax(fmax(log->pace.interval, 1), log->has_times ? log->clock->resolution : 0);
    log->longest_step = GAP_INTERVALS * longest_interval + GAP_EXTRA_SECONDS;
    if (log->rows.shows_no_loop && !(given > 0)) {
        log->longest_step = LONGEST_STEP_WITHOUT_LOOP;
        return 0;
    }
    log->interval_is_assumed = !log->has_times && !(given > 0);
    if (log->interval_is_assumed && !log->interval_is_counted && check_times_above(log, err) < 0)
        return -1;
    if (!log->interval_is_assumed || log->pace.interval > 0)
        return 0;
    error_set(err, "%s has no column of times, so the time that it covers is unknown", log->rows.file->name);
    return error_advise(err, 0, "Give the time between samples with --interval.");
}

/* The GPUs of one turn need not be in the order of their times. */
static void find_origin(struct log_samples *log)
{
    ARRAY_EACH (row, log->block) {
        if (!isnan(log->origin) && log_is_same_gpu(&row->gpu, &log->block.items->gpu))
            break;
        log->origin = fmin(log->origin, row->time);
    }
    log->latest_time = log->origin;
}

static bool has_no_gpu_twice(const struct log_samples *log)
{
    ARRAY_EACH (row, log->block)
        for (const struct log_row *earlier = log->block.items; earlier < row; earlier++)
            if (log_is_same_gpu(&row->gpu, &earlier->gpu))
                return false;
    return true;
}

int log_samples_open(struct log_samples *log, const struct log_form *form, const struct import_file *file,
                     struct error *err)
{
    *log = (struct log_samples){.origin = NAN, .latest_time = NAN, .last_clock_change = NAN};
    log_rows_open(&log->rows, form, file);
    int status = log_read_block(log, err);
    ARRAY_EACH (row, log->block)
        log->names_gpus = log->names_gpus || log_names_a_gpu(&row->gpu);
    choose_clock(log);
    if (status < 0 || !log->block.count)
        return status;
    if (!log->names_gpus) {
        if (log_find_turns(&log->turns, log->block.items, log->block.count, log->clock->resolution, file, err) < 0)
            return -1;
        log_number_by_turn(log);
    }
    if (!log->block.count)
        return 0;
    status = find_interval(log, err);
    find_origin(log);
    log->is_one_moment = has_no_gpu_twice(log);
    return status;
}

static struct log_gpu *add_gpu(struct log_samples *log, const struct log_row *row, struct error *err)
{
    if (log->gpus.count == IMPORT_MOST_GPUS) {
        error_set(err, "%s, line %ld: the log names more than %d GPUs", log->rows.file->name, row->line,
                  IMPORT_MOST_GPUS);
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

static struct log_gpu *find_gpu(struct log_samples *log, const struct log_row *row, struct error *err)
{
    const char *host = log->gpus.count ? log->gpus.items[0].identity.host : "";
    if (*host && *row->gpu.host && !text_equal(host, row->gpu.host)) {
        error_set(err, "%s, line %ld is from a second host; give each host a file of its own", log->rows.file->name,
                  row->line);
        return NULL;
    }
    /* GPUs take turns, so the search starts after the last one. */
    for (size_t tried = 0; tried < log->gpus.count; tried++) {
        log->last_gpu = log->last_gpu + 1 < log->gpus.count ? log->last_gpu + 1 : 0;
        if (log_is_same_gpu(&log->gpus.items[log->last_gpu].identity, &row->gpu))
            return &log->gpus.items[log->last_gpu];
    }
    return add_gpu(log, row, err);
}

static void follow_summer_time(struct log_samples *log, const struct log_gpu *gpu, const struct log_row *row)
{
    /* Clocks change once in months, and a repeated hour could otherwise be found twice. */
    bool may_change = !isnan(row->time) && !(row->time - log->last_clock_change < 30 * 86400.0);
    /* A script may ask for other readings in a second query, which is no step. */
    double own = gpu->fields & row->fields ? log->origin + log->summer_seconds + gpu->written_seconds : NAN;
    struct clock_step step = {log->latest_time, own, row->time, log->pace.interval, log->repeated_times.count > 0};
    double change = may_change ? summer_time_change(log->clock, &step) : 0;
    if (isnan(change)) {
        change = 0;
        if (gpu == log->gpus.items)
            parse_error_note(&log->unclear_clock_changes, row->line,
                             "summer time may start or end there, which times without a zone do not show at this pace");
    }
    if (change != 0) {
        log->summer_seconds += change;
        log->last_clock_change = row->time;
        parse_error_note(&log->clock_changes, row->line, "the clock is put %s by %s", change > 0 ? "forward" : "back",
                         format_duration(fabs(change)).text);
    }
    log->latest_time = change != 0 ? row->time : log->latest_time;
}

/* Dates in a double are only good to a fraction of a microsecond. */
static double seconds_since_start(const struct log_samples *log, const struct log_row *row)
{
    return rint((row->time - log->summer_seconds - log->origin) * 1e6) / 1e6;
}

static double written_seconds(struct log_samples *log, const struct log_gpu *gpu, const struct log_row *row)
{
    /* Nearly every row comes moments after the one before, which leaves no room for a change of the clock. */
    if (!(fabs(row->time - log->latest_time) < QUICK_STEP_SECONDS && log->pace.interval < QUICK_STEP_SECONDS))
        follow_summer_time(log, gpu, row);
    log->latest_time = row->time > log->latest_time ? row->time : log->latest_time;
    return seconds_since_start(log, row);
}

/* Returns 0, or -1 once the rows that are left out would be a part of the log. */
static int skip_earlier_row(struct log_samples *log, struct log_gpu *gpu, const struct log_row *row,
                            double seconds_back, struct error *err)
{
    parse_error_note(&log->rows.skipped, row->line, "%s",
                     isnan(row->time) ? "it has no time" : "its time is earlier than that of the row before");
    gpu->first_earlier_line = gpu->earlier_rows++ ? gpu->first_earlier_line : row->line;
    gpu->most_seconds_back = fmax(gpu->earlier_rows > 1 ? gpu->most_seconds_back : 0, seconds_back);
    if (gpu->earlier_rows <= LOG_MOST_STRAY_ROWS || !(gpu->most_seconds_back > log->longest_step))
        return 0;
    error_set(err, "%s, line %ld: its time is earlier than that of the row before, and the rows go on from there",
              log->rows.file->name, gpu->first_earlier_line);
    return error_advise(err, 0,
                        "If the file holds several runs, or its clock was set back, split it at that line. If its rows "
                        "are out of order, sort them by time.");
}

/* Rows that share a time, because they came faster than it can show, are spread over it. */
static double spread(const struct log_samples *log, double written, size_t place_in_time)
{
    double missed = (double)log->pace.missed_rows, place = (double)place_in_time + (written == 0 ? missed : 0);
    double share = place / fmax(log->pace.rows_per_time, place + 1) - missed / log->pace.rows_per_time;
    return written + log->clock->resolution * share;
}

/* A long step that keeps coming is the pace of a slower loop. Two alike may still be gaps. */
static bool keeps_slow_pace(struct log_gpu *gpu, double step)
{
    gpu->equal_steps = fabs(step - gpu->step) < PACE_TOLERANCE * gpu->step ? gpu->equal_steps + 1 : 0;
    return gpu->equal_steps > 1 && step <= SLOWEST_PACE_SECONDS;
}

static void note_name(struct log_samples *log, struct log_gpu *gpu, const struct log_row *row)
{
    if (!*gpu->identity.name)
        text_copy(gpu->identity.name, sizeof(gpu->identity.name), row->gpu.name);
    if (!text_equal(row->gpu.name, gpu->identity.name))
        parse_error_note(&log->changed_names, row->line, "it names %s after %s", row->gpu.name, gpu->identity.name);
}

/* Returns 1, 0 if the row is skipped, or -1. */
static int place(struct log_samples *log, struct log_gpu *gpu, struct log_sample *sample, struct error *err)
{
    const struct log_row *row = &sample->row;
    /* A script may ask for some readings in one query, and for others in the next. */
    bool continues = gpu->fields && row->fields && !(gpu->fields & row->fields);
    double written =
        log->has_times ? written_seconds(log, gpu, row) : (double)(gpu->samples - continues) * log->pace.interval;
    if (!(written >= gpu->written_seconds))
        return skip_earlier_row(log, gpu, row, gpu->written_seconds - written, err);
    bool shares_time = gpu->samples && written == gpu->written_seconds;
    gpu->place_in_time = shares_time ? gpu->place_in_time + !continues : 0;
    bool is_spread = (gpu->place_in_time || log->pace.missed_rows) && log->has_times && log->clock->resolution > 0 &&
                     log->pace.interval <= log->clock->resolution;
    sample->seconds = is_spread ? fmax(spread(log, written, gpu->place_in_time), gpu->seconds) : written;
    sample->seconds = log->is_one_moment ? 0 : sample->seconds;
    sample->step = gpu->samples ? sample->seconds - gpu->seconds : 0;
    sample->longest_step =
        sample->step > log->longest_step && keeps_slow_pace(gpu, sample->step) ? 2 * sample->step : log->longest_step;
    gpu->step = continues ? gpu->step : sample->step;
    if (shares_time && !continues && !is_spread)
        parse_error_note(&log->repeated_times, row->line, "it has the same time as the GPU's row before");
    if (*row->gpu.name)
        note_name(log, gpu, row);
    sample->gpu = (size_t)(gpu - log->gpus.items);
    gpu->seconds = sample->seconds;
    gpu->written_seconds = written;
    gpu->fields = row->fields | (continues ? gpu->fields : 0);
    gpu->samples += !continues;
    gpu->earlier_rows = 0;
    return 1;
}

int log_samples_next(struct log_samples *log, struct log_sample *sample, struct error *err)
{
    int status;
    while ((status = log_next_row(log, &sample->row, err)) > 0) {
        if (!log_names_a_gpu(&sample->row.gpu)) {
            parse_error_note(&log->rows.skipped, sample->row.line, "it does not name its GPU");
            continue;
        }
        struct log_gpu *gpu = find_gpu(log, &sample->row, err);
        status = gpu ? place(log, gpu, sample, err) : -1;
        if (status)
            break;
    }
    return status;
}

struct steady_reading {
    struct log_samples *log;
    struct log_sample *sample;
    void (*add)(void *context, const struct log_sample *sample);
    void *context;
};

/* Takes a row for which place() would find nothing to note: the next GPU's, a usual step after that GPU's last. */
static bool take_steady_row(void *context)
{
    const struct steady_reading *reading = context;
    struct log_samples *log = reading->log;
    struct log_sample *sample = reading->sample;
    const struct log_row *row = &sample->row;
    size_t position = sample->gpu + 1 < log->gpus.count ? sample->gpu + 1 : 0;
    struct log_gpu *gpu = &log->gpus.items[position];
    double seconds = log->has_times ? seconds_since_start(log, row) : (double)gpu->samples * log->pace.interval;
    double step = seconds - gpu->seconds;
    bool is_its_row =
        !log->names_gpus || (*row->gpu.uuid || *row->gpu.bus_id ? log_is_same_gpu(&gpu->identity, &row->gpu)
                                                                : row->gpu.index == gpu->identity.index);
    if (!is_its_row || !(seconds > gpu->written_seconds && step > 0 && step <= log->longest_step) ||
        step >= QUICK_STEP_SECONDS || gpu->fields != row->fields ||
        (*row->gpu.name && strcmp(row->gpu.name, gpu->identity.name) != 0))
        return false;
    sample->gpu = log->last_gpu = position;
    sample->seconds = gpu->seconds = gpu->written_seconds = seconds;
    sample->step = gpu->step = step;
    gpu->samples++;
    gpu->place_in_time = gpu->earlier_rows = 0;
    log->latest_time = row->time > log->latest_time ? row->time : log->latest_time;
    reading->add(reading->context, sample);
    return true;
}

void log_samples_read_steady(struct log_samples *log, struct log_sample *sample,
                             void (*add)(void *context, const struct log_sample *sample), void *context)
{
    bool reads_row_by_row = log->names_gpus || (log->turns.gpus == 1 && log->has_times);
    if (!reads_row_by_row || log->rows_given < log->block.count || log->clock != &log->rows.clock ||
        log->pace.missed_rows || *sample->row.gpu.host)
        return;
    sample->longest_step = log->longest_step;
    log_rows_offer_more(&log->rows, &sample->row, take_steady_row, &(struct steady_reading){log, sample, add, context});
}

bool log_skips_over(const struct log_samples *log, double share)
{
    double skipped = (double)log->rows.skipped.count, all = skipped;
    ARRAY_EACH (gpu, log->gpus)
        all += (double)gpu->samples;
    return skipped > LOG_MOST_STRAY_ROWS && skipped > share * all;
}

void log_samples_close(struct log_samples *log)
{
    log_rows_close(&log->rows);
    free(log->block.items);
    free(log->gpus.items);
}
