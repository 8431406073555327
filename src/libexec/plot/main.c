/* Usage: jobmeter-plot png|svg. Draws the charts on stdin, which report/charts/charts.h describes, to stdout. */
#include "base/json.h"
#include "base/libexec.h"
#include "base/memory.h"
#include "base/text.h"
#include "libexec/plot/picture.h"

#include <cairo-svg.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* The scale keeps the picture sharp on a dense screen. */
#define PNG_SCALE 2

static cairo_status_t write_out(void *stream, const unsigned char *data, unsigned size)
{
    return fwrite(data, 1, size, stream) == size ? CAIRO_STATUS_SUCCESS : CAIRO_STATUS_WRITE_ERROR;
}

static cairo_status_t write_picture(const json_t *charts, bool is_png)
{
    int height = picture_height(charts);
    cairo_surface_t *surface =
        is_png ? cairo_image_surface_create(CAIRO_FORMAT_RGB24, PICTURE_WIDTH * PNG_SCALE, height * PNG_SCALE)
               : cairo_svg_surface_create_for_stream(write_out, stdout, PICTURE_WIDTH, height);
    cairo_t *cr = cairo_create(surface);
    if (is_png)
        cairo_scale(cr, PNG_SCALE, PNG_SCALE);
    picture_draw(cr, charts);
    cairo_status_t status = cairo_status(cr);
    cairo_destroy(cr);
    if (!status && is_png)
        status = cairo_surface_write_to_png_stream(surface, write_out, stdout);
    cairo_surface_finish(surface);
    status = status ? status : cairo_surface_status(surface);
    cairo_surface_destroy(surface);
    return status;
}

int main(int argc, char **argv)
{
    if (argc != 2 || !text_is_one_of(argv[1], (const char *[]){"png", "svg", NULL})) {
        fputs("This is a part of jobmeter. Run: jobmeter report --format png\n", stderr);
        return 2;
    }
    json_error_t problem;
    json_t *charts = json_loadf(stdin, 0, &problem);
    if (!(json_number_at(charts, "seconds") > 0)) {
        fprintf(stderr, "the input holds no charts: %s\n", charts ? "it has no duration" : problem.text);
        json_decref(charts);
        return 1;
    }
    /* The portable packages bring their own fonts. */
    char *fonts = libexec_find("fonts");
    if (fonts) {
        char *configuration = xformat("%s/fonts.conf", fonts);
        setenv("FONTCONFIG_FILE", configuration, 1);
        free(configuration);
    }
    free(fonts);
    cairo_status_t status = write_picture(charts, text_equal(argv[1], "png"));
    bool is_written = fflush(stdout) == 0 && !ferror(stdout);
    if (!is_written)
        fprintf(stderr, "cannot write the picture: %s\n", strerror(errno));
    else if (status)
        fprintf(stderr, "cannot draw the picture: %s\n", cairo_status_to_string(status));
    /* Fontconfig never frees its caches, which a leak checker would report at a normal exit. */
    _exit(status || !is_written);
}
