#include "report/format.h"

#include "base/json.h"
#include "base/links.h"
#include "base/output.h"
#include "base/text.h"
#include "model/summary.h"

extern const struct format text_format, json_format, csv_format;
extern const struct format html_format, markdown_format, latex_format, png_format, svg_format, tensorboard_format;
extern const struct format hdf5_format, pickle_format, bench_format, perun_json_format, perun_csv_format,
    perun_text_format;

const struct format *const format_table[] = {&text_format,        &json_format,      &csv_format,        &html_format,
                                             &markdown_format,    &latex_format,     &png_format,        &svg_format,
                                             &tensorboard_format, &hdf5_format,      &pickle_format,     &bench_format,
                                             &perun_json_format,  &perun_csv_format, &perun_text_format, NULL};

const struct format *format_find(const char *name)
{
    for (const struct format *const *format = format_table; *format; format++)
        if (text_equal((*format)->name, name))
            return *format;
    return NULL;
}

const struct format *format_of_path(const char *path)
{
    for (const struct format *const *format = format_table; *format; format++)
        if ((*format)->extension && text_ends_with(path, (*format)->extension))
            return *format;
    return NULL;
}

static int save(const struct format *format, const struct report *report, const char *path, bool is_typed,
                struct error *err)
{
    bool is_of_totals = summary_is_of_totals(report->summary), writes_totals = is_of_totals && format->write_totals;
    if (format->needs_samples && is_of_totals && !writes_totals)
        return error_set(err, "the %s format needs samples, and %s hold only totals; csv gives them as a table",
                         format->name, json_text_at(report->summary, "run/source", ""));
    if (format->needs_samples && !report->run && !writes_totals)
        return error_set(
            err, "the %s format needs the samples, which a summary does not hold; name the run's folder instead",
            format->name);
    if (format->save_in_folder && !is_typed && link_exists(path))
        return error_set(err, "%s is a link", path);
    if (format->save_in_folder)
        return format->save_in_folder(report, path, err);
    struct output output;
    if ((is_typed ? output_open_typed : output_open)(&output, path, err) < 0)
        return -1;
    if ((writes_totals ? format->write_totals : format->write)(report, output.stream, err) < 0) {
        output_abandon(&output);
        return -1;
    }
    return output_finish(&output, err);
}

int format_save(const struct format *format, const struct report *report, const char *path, struct error *err)
{
    return save(format, report, path, false, err);
}

int format_save_typed(const struct format *format, const struct report *report, const char *path, struct error *err)
{
    return save(format, report, path, true, err);
}
