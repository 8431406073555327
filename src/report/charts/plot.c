/* PNG and SVG. A program of its own draws them, so that jobmeter starts without loading cairo. */
#include "report/charts/plot.h"

#include "base/libexec.h"
#include "base/text.h"
#include "report/charts/charts.h"

#include <stdlib.h>

#define PLOT_PROGRAM "libexec/jobmeter/jobmeter-plot"

int plot_draw(const char *kind, const struct buffer *charts, FILE *out, struct error *err)
{
    char *program = libexec_find(text_basename(PLOT_PROGRAM));
    if (!program) {
        error_set(err, "the %s format needs " PLOT_PROGRAM ", which is built only where cairo is found", kind);
        return error_advise(err, 0,
                            "Install libcairo2-dev (Debian, Ubuntu) or cairo-devel (Fedora, RHEL) and build jobmeter "
                            "again, or use --format html.");
    }
    int status = libexec_run(program, kind, charts, fileno(out),
                             "Install cairo: libcairo2 on Debian and Ubuntu, cairo on Fedora and RHEL.", err);
    free(program);
    return status;
}

static int write_plot(const char *kind, const struct report *report, FILE *out, struct error *err)
{
    struct buffer charts = {0};
    int status = charts_append(&charts, report) ? plot_draw(kind, &charts, out, err)
                                                : error_set(err, "the run has too few readings for a chart");
    buffer_free(&charts);
    return status;
}

static int write_png(const struct report *report, FILE *out, struct error *err)
{
    return write_plot("png", report, out, err);
}

static int write_svg(const struct report *report, FILE *out, struct error *err)
{
    return write_plot("svg", report, out, err);
}

const struct format png_format = {
    "png", ".png", "the charts as a picture", .needs_samples = true, .is_binary = true, .write = write_png};
const struct format svg_format = {"svg", ".svg", "the charts as a drawing", .needs_samples = true, .write = write_svg};
