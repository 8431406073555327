/* Sorts a table's columns by the GPU that they belong to. */
#pragma once

#include "import/gpu_log/table/layout.h"

/* Leaves out the columns whose number is unlikely to be a GPU's, such as load5 or temp2. */
void layout_drop_unlikely_numbers(struct log_layout *layout);
/* Fills the groups from the columns. */
void layout_find_groups(struct log_layout *layout);
