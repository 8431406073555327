/* Pictures, drawn by the plot program. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#include <stdio.h>

/* `kind` is "png" or "svg", and `charts` a document as charts.h describes it. */
int plot_draw(const char *kind, const struct buffer *charts, FILE *out, struct error *err);
