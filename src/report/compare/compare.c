#include "report/compare/compare.h"

#include "base/json.h"
#include "base/output.h"

const struct comparison_format comparison_formats[] = {
    {"text", ".txt", comparison_as_text},
    {"json", ".json", NULL},
    {"markdown", ".md", comparison_as_markdown},
    {"html", ".html", comparison_as_html},
    {NULL},
};

int comparison_save(const struct comparison_format *format, const json_t *comparison, const char *path,
                    struct error *err)
{
    struct buffer text = {0};
    if (format->lay_out) {
        struct comparison_view view;
        comparison_view_make(&view, comparison);
        format->lay_out(&text, &view);
        comparison_view_free(&view);
    } else {
        json_append_indented(&text, comparison);
    }
    int status = output_save_typed(path, buffer_text(&text), err);
    buffer_free(&text);
    return status;
}
