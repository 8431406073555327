#include "report/format.h"

#include "base/links.h"
#include "base/output.h"
#include "base/text.h"
#include "report/compare/view.h"

static int save(const struct format *format, const struct report *report, const char *path, bool is_typed,
                struct error *err)
{
    bool is_of_totals = report->summary->run.mode == MODE_TOTALS, writes_totals = is_of_totals && format->write_totals;
    if (format->needs_samples && is_of_totals && !writes_totals)
        return error_set(err, "the %s format needs samples, and %s hold only totals; csv gives them as a table",
                         format->name, text_or(report->summary->run.source, ""));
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

int format_save_comparison(const struct format *format, const struct comparison *comparison,
                           const struct compared_reports *reports, const char *path, struct error *err)
{
    struct comparison_view view;
    struct buffer text = {0};
    comparison_view_make(&view, comparison, reports);
    format->write_comparison(&text, &view);
    comparison_view_free(&view);
    int status = output_save_typed(path, buffer_text(&text), err);
    buffer_free(&text);
    return status;
}

int format_save_many(const struct format *format, const struct totals_table *table, const char *path, struct error *err)
{
    struct output output;
    if (output_open_typed(&output, path, err) < 0)
        return -1;
    format->write_many(output.stream, table);
    return output_finish(&output, err);
}
