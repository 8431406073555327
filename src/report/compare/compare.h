/* The formats of a comparison: one file, and one row in comparison_formats, each. */
#pragma once

#include "base/buffer.h"
#include "report/compare/view.h"

struct comparison_format {
    const char *name;
    const char *extension;
    /* NULL for JSON, which is the comparison itself. */
    void (*lay_out)(struct buffer *out, const struct comparison_view *view);
};

/* The first is the default. Ends with a NULL name. */
extern const struct comparison_format comparison_formats[];

/* Writes to `path`, which appears whole or not at all, or with NULL to stdout. */
int comparison_save(const struct comparison_format *format, const json_t *comparison, const char *path,
                    struct error *err);

void comparison_as_text(struct buffer *out, const struct comparison_view *view);
void comparison_as_markdown(struct buffer *out, const struct comparison_view *view);
void comparison_as_html(struct buffer *out, const struct comparison_view *view);
