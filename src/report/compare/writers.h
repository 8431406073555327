/* The writers of a comparison. */
#pragma once

#include "base/buffer.h"
#include "report/compare/view.h"

void comparison_as_text(struct buffer *out, const struct comparison_view *view);
void comparison_as_json(struct buffer *out, const struct comparison_view *view);
void comparison_as_markdown(struct buffer *out, const struct comparison_view *view);
void comparison_as_html(struct buffer *out, const struct comparison_view *view);
