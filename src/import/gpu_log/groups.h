/* Sorts a table's columns by the GPU that they belong to. */
#pragma once

#include "import/gpu_log/layout.h"

/* Fills the groups from the columns. */
void layout_find_groups(struct log_layout *layout);
