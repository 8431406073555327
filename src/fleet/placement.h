/* Finds the workers that can hold a job. */
#pragma once

#include "fleet/selection.h"

struct summary;

struct job_needs {
    ARRAY(double) vram; /* The job needs these bytes on each of its GPUs. */
    double memory;      /* 0 asks for none. */
    bool pools_nvlink;
    bool when_empty; /* It counts what the workers have in all, and not what is free now. */
};

struct placements {
    struct placement *items;
    size_t count, capacity;
};

/* Takes the needs of the node on which a recorded job used the most. Returns false if the job used a GPU, but how
 * much is unknown. `doubt` gets a reason if a figure may be too low. */
bool job_needs_of_run(struct job_needs *needs, const struct summary *summary, const char **doubt);

/* Gives a placement for each worker whose free memory is known: those that fit, the tightest first, and then the
 * others, the nearest first. */
struct placements placements_find(const struct selected_workers *workers, const struct job_needs *needs);
bool placement_fits(const struct placement *placement);
void placements_free(struct placements *placements);
