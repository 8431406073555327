#include "formats/gpu_log/verdict.h"

#include "base/text.h"
#include "base/units.h"

#include <math.h>

#define COLUMNS_ADVICE                                                                                    \
    "If the columns are not what they were taken for, name them with --columns. A - leaves one out, and " \
    "--interval stands in for the times."

static int refuse(const char *name, const struct flaw *flaw, const char *what, struct error *err)
{
    error_set(err, "%s, line %ld: %s; most %s cannot be used", name, flaw->first_line, flaw->first, what);
    return error_advise(err, 0, COLUMNS_ADVICE);
}

static int check_readable(const struct log_samples *log, struct error *err)
{
    const struct log_table *table = &log->rows.table;
    long samples = 0, readings = 0;
    ARRAY_EACH (gpu, log->gpus)
        samples += (long)gpu->samples;
    if (table->skipped.count > samples)
        return refuse(table->name, &table->skipped, "rows", err);
    if (!samples)
        return error_set(err, "%s has a header, but no whole row of readings", table->name);
    for (size_t field = 0; field < LOG_FIELD_COUNT; field++) {
        if (log->rows.bad_cells[field].count > log->rows.good_cells[field])
            return refuse(table->name, &log->rows.bad_cells[field], "cells of that column", err);
        readings += log->rows.good_cells[field];
    }
    return readings ? 0 : error_set(err, "%s holds no reading: every cell is empty or N/A", table->name);
}

static void warn_of(struct run *run, const char *name, const struct flaw *flaw, const char *one, const char *many)
{
    if (flaw->count == 1)
        run_warn(run, "%s: 1 %s, on line %ld: %s.", name, one, flaw->first_line, flaw->first);
    else if (flaw->count)
        run_warn(run, "%s: %ld %s, the first on line %ld: %s.", name, flaw->count, many, flaw->first_line, flaw->first);
}

static void warn_of_flaws(const struct log_samples *log, struct run *run, const char *name)
{
    const struct log_table *table = &log->rows.table;
    warn_of(run, name, &table->skipped, "row is skipped", "rows are skipped");
    for (size_t field = 0; field < LOG_FIELD_COUNT; field++)
        warn_of(run, name, &log->rows.bad_cells[field], "cell is skipped", "cells are skipped");
    warn_of(run, name, &log->repeated_times, "row stands for no time", "rows stand for no time");
    warn_of(run, name, &log->changed_names, "row may be another GPU's", "rows may be another GPU's");
    warn_of(run, name, &table->overruled, "name is overruled by --columns", "names are overruled by --columns");
    if (table->cut_off_line)
        run_warn(run, "%s: 1 row is skipped, on line %ld: it is the last, and seems cut off.", name,
                 table->cut_off_line);
    if (line_reader_was_truncated(table->lines))
        run_warn(run, "%s is a gzip file that is cut off. The report covers it up to line %ld.", name, table->line);
}

static void warn_of_assumptions(const struct log_samples *log, struct run *run, const char *name)
{
    if (log->interval_is_assumed)
        run_warn(run,
                 "%s has no times, so a row is taken to be %s, as dmon has it by default. Otherwise, give "
                 "--interval.",
                 name, format_duration(log->interval).text);
    if (log->has_times && log->rows.clock.kind == TIME_BARE_NUMBER)
        run_warn(run,
                 "%s has times without a unit, which are taken for seconds. Otherwise, name the column time_ms "
                 "or the like with --columns.",
                 name);
    if (!log->names_gpus && log->turns.gpus > 1)
        run_warn(run,
                 "%s does not name its GPUs. Its rows come in groups of %d, which are taken for %d GPUs. "
                 "To be sure, add index to --query-gpu.",
                 name, log->turns.gpus, log->turns.gpus);
    else if (!log->names_gpus && !log->has_times)
        run_warn(run, "%s has neither times nor an index, so all rows are taken to be of one GPU.", name);

    struct buffer unknown = {0};
    ARRAY_EACH (column, log->rows.table.layout.columns)
        if (column->field == LOG_UNKNOWN && log_name_suggests_a_reading(column->name))
            buffer_printf(&unknown, "%s'%s'", unknown.size ? ", " : "", column->name);
    if (unknown.size)
        run_warn(run, "%s: it is not clear what is under %.*s, so that is left out. Name the columns with --columns.",
                 name, TEXT_AT_MOST(600, buffer_text(&unknown)));
    buffer_free(&unknown);
}

int log_judge(const struct log_samples *log, struct run *run, struct error *err)
{
    if (check_readable(log, err) < 0)
        return -1;
    const char *name = text_basename(log->rows.table.name);
    double seconds = 0;
    ARRAY_EACH (gpu, log->gpus)
        seconds = fmax(seconds, gpu->samples > 1 ? gpu->seconds : 0);
    if (seconds == 0)
        run_warn(run, "%s shows a single moment, so it gives no means and no energy. nvidia-smi -l 1 goes on sampling.",
                 name);
    warn_of_assumptions(log, run, name);
    warn_of_flaws(log, run, name);
    return 0;
}
