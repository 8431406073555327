/* The power rails of NVIDIA's Jetson modules, and what each of them feeds. */
#pragma once

#include "import/gpu_log/rows.h"

#define JETSON_MOST_RAILS 32

/* These are the rails on one line of a log. */
struct jetson_rails {
    uint32_t found; /* It has a bit for each of `watts` that is set. */
    double watts[JETSON_MOST_RAILS];
};

/* Gives the rail's place in `watts`, or -1 if no figure needs it. */
int jetson_rail_named(const char *name, size_t length);
/* Sets the row's power of the GPU, the CPUs, the memory, the module and the board, as far as the rails tell them apart.
 * Returns false if an earlier row had other rails for one of these. */
bool jetson_rails_apply(const struct jetson_rails *rails, struct log_rows *rows, struct log_row *row);
