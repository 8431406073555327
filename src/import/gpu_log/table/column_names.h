/* Makes a table's layout from the names of its columns, which come from the header or from --columns. */
#pragma once

#include "base/error.h"
#include "import/cells.h"
#include "import/gpu_log/table/layout.h"
#include "model/run.h"

/* Replaces the layout if `line` is a header with positive signs of a GPU's readings. */
bool layout_from_header(struct log_layout *layout, const char *line);
int layout_from_list(struct log_layout *layout, const char *list, struct error *err);
/* Settles what the names left open, such as which column has the times. Returns whether the layout changed. */
bool layout_learn_from_row(struct log_layout *layout, const struct cells *row);
void layout_warn_of_unclear_names(const struct log_layout *layout, struct run *run, const char *name,
                                  const char *advice);
