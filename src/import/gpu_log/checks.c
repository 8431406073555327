#include "import/gpu_log/checks.h"

#include "base/text.h"
#include "base/units.h"
#include "import/gpu_log/forms.h"

#define MAX_SKIPPED_SHARE 0.2
#define COLUMNS_ADVICE                                                                                    \
    "If the columns are not what they were taken for, name them with --columns. A - leaves one out, and " \
    "--interval stands in for the times. If they change within the file, split it there."

static int refuse(const struct log_rows *rows, const struct parse_error *parse_error, long good, const char *what,
                  struct error *err)
{
    error_set(err, "%s, line %ld: %s; %ld of %ld %s cannot be used", rows->file->name, parse_error->first_line,
              parse_error->first, parse_error->count, parse_error->count + good, what);
    return error_advise(err, 0, rows->form == &log_table_form ? COLUMNS_ADVICE : NULL);
}

/* The GPUs of a single moment have nearly the same time. */
static bool numbers_its_rows(const struct log_samples *log)
{
    bool is_one_moment = true;
    ARRAY_EACH (gpu, log->gpus) {
        if (gpu->samples > 1 || *gpu->identity.uuid || *gpu->identity.bus_id)
            return false;
        is_one_moment = is_one_moment && gpu->written_seconds <= 2;
    }
    return !is_one_moment && log->gpus.count > 1;
}

static long first_lost_line(const struct log_rows *rows)
{
    return rows->skipped.count ? rows->skipped.first_line : rows->zeros.count ? rows->zeros.first_line : 0;
}

static int check_readable(const struct log_samples *log, struct error *err)
{
    const struct log_rows *rows = &log->rows;
    long samples = 0, readings = 0;
    ARRAY_EACH (gpu, log->gpus)
        samples += (long)gpu->samples;
    if (rows->zeros.count > samples + LOG_MOST_STRAY_ROWS) {
        error_set(err, "%s has zero bytes between its letters from line %ld on, as text in another encoding does",
                  rows->file->name, rows->zeros.first_line);
        return error_advise(err, 0, "Split the file there, and name each part's encoding with --encoding.");
    }
    if (!log->names_gpus && log->turns.gpus > 1 && log->turns.sign != TURNS_BY_PAUSES && first_lost_line(rows) > 1) {
        error_set(err,
                  "%s does not name its GPUs, and rows are lost at line %ld, so the GPUs of the later ones are unknown",
                  rows->file->name, first_lost_line(rows));
        return error_advise(err, 0, "Split the file there.");
    }
    if (rows->skipped.count > samples || log_skips_over(log, MAX_SKIPPED_SHARE))
        return refuse(rows, &rows->skipped, samples, "rows", err);
    if (!samples)
        return error_set(err, "%s has a header, but no whole row of readings", rows->file->name);
    if (numbers_its_rows(log)) {
        error_set(err, "%s names another GPU in each row, so that column may only number the rows", rows->file->name);
        return error_advise(err, 0, "Leave it out with a - in --columns.");
    }
    for (size_t field = 0; field < LOG_FIELD_COUNT; field++) {
        if (rows->bad_cells[field].count > rows->good_cells[field])
            return refuse(rows, &rows->bad_cells[field], rows->good_cells[field], "cells of that column", err);
        readings += rows->good_cells[field];
    }
    return readings ? 0 : error_set(err, "%s holds no reading: every cell is empty or N/A", rows->file->name);
}

static void warn_of_parse_errors(const struct log_samples *log, struct run *run, const char *name)
{
    const struct log_rows *rows = &log->rows;
    parse_error_warn(&rows->skipped, run, name, "row is skipped", "rows are skipped");
    for (size_t field = 0; field < LOG_FIELD_COUNT; field++)
        parse_error_warn(&rows->bad_cells[field], run, name, "cell is skipped", "cells are skipped");
    parse_error_warn(&log->repeated_times, run, name, "row stands for no time", "rows stand for no time");
    parse_error_warn(&log->changed_names, run, name, "row may be another GPU's", "rows may be another GPU's");
    parse_error_warn(&log->clock_changes, run, name, "change to or from summer time is allowed for",
                     "changes to or from summer time are allowed for");
    parse_error_warn(&log->unclear_clock_changes, run, name, "step may be wrong by an hour",
                     "steps may be wrong by an hour");
    /* This warning also accounts for the rows that the zeros cut. */
    parse_error_warn(&rows->zeros, run, name, "run of zero bytes is passed over", "runs of zero bytes are passed over");
    if (rows->cut_off.count && !rows->zeros.count)
        run_warn(run, "%s: 1 row is skipped, on line %ld: it is the last, and seems cut off.", name,
                 rows->cut_off.first_line);
    if (line_reader_was_truncated(rows->file->lines))
        run_warn(run, "%s is a gzip file that is cut off. The report covers it up to line %ld.", name, rows->line);
}

static void warn_of_unnamed_gpus(const struct log_samples *log, struct run *run, const char *name)
{
    int gpus = log->turns.gpus;
    if (gpus > 1)
        run_warn(run, "%s does not name its GPUs. Its %s %d%s, which are taken for %d GPUs. Otherwise, give --gpus.",
                 name, log->turns.sign == TURNS_BY_PAUSES ? "rows come in groups of" : "readings repeat every", gpus,
                 log->turns.sign == TURNS_BY_PAUSES ? "" : " rows", gpus);
    else if (!log->has_times)
        run_warn(run,
                 "%s has neither times nor an index, so all rows are taken to be of one GPU. Otherwise, give --gpus.",
                 name);
}

static void warn_of_assumptions(const struct log_samples *log, struct run *run, const char *name)
{
    if (log->interval_is_counted)
        run_warn(run,
                 "%s has no times. Its energy counter and power readings show about %g s a row, which is taken. "
                 "Otherwise, give --interval.",
                 name, log->pace.interval);
    else if (log->interval_is_assumed)
        run_warn(run,
                 "%s has no times, so a row is taken to be %s, as %s has it by default. Otherwise, give --interval.",
                 name, format_duration(log->pace.interval).text, log->rows.form->program);
    if (log->has_times && log->clock->kind == TIME_BARE_NUMBER)
        run_warn(run,
                 "%s has times without a unit, which are taken for seconds. Otherwise, name the column time_ms "
                 "or the like with --columns.",
                 name);
    if (log->pace.rows_per_time > 1)
        run_warn(run, "%s has about %.0f samples of a GPU for each time, which are taken to be evenly spaced.", name,
                 log->pace.rows_per_time);
    if (!log->names_gpus && !log->rows.file->options->gpus)
        warn_of_unnamed_gpus(log, run, name);
}

int log_check(const struct log_samples *log, struct run *run, struct error *err)
{
    if (check_readable(log, err) < 0)
        return -1;
    const char *name = text_basename(log->rows.file->name);
    double seconds = 0;
    ARRAY_EACH (gpu, log->gpus)
        seconds = fmax(seconds, gpu->samples > 1 ? gpu->seconds : 0);
    if (seconds == 0)
        run_warn(run, "%s shows a single moment, so it gives no means and no energy.%s", name,
                 text_equal(log->rows.form->program, "nvidia-smi") ? " nvidia-smi -l 1 goes on sampling." : "");
    warn_of_assumptions(log, run, name);
    if (log->rows.form->warn)
        log->rows.form->warn(&log->rows, run, name);
    warn_of_parse_errors(log, run, name);
    return 0;
}
