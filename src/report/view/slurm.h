/* What a Slurm job asked for, what it used and what to ask for next time. Outside Slurm, all of this is empty. */
#pragma once

#include "base/buffer.h"
#include "base/units.h"
#include "model/summary.h"

struct slurm_use {
    const char *heading; /* It names the resource in a table. */
    const char *noun;    /* It follows the request in a sentence. */
    struct figure figure;
    enum unit unit;
    double requested;
    struct quantity used_cell, requested_cell, share; /* The first two have one unit. */
};

struct slurm_uses {
    struct slurm_use items[sizeof(struct slurm_amounts) / sizeof(struct figure)];
    size_t count;
};

struct slurm_uses slurm_uses_of(const struct summary *summary);
/* Appends printable lines for a batch script, with their reasons as comments. */
void slurm_append_script(struct buffer *out, const struct summary *summary);
