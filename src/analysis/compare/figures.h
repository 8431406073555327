/* The figures that a comparison shows, and how each is taken from a summary. */
#pragma once

#include "analysis/compare/types.h"

/* This names the struct that has a figure's field. */
enum compared_place {
    PLACE_SUMMARY,
    PLACE_GPU,
    PLACE_REGION,
    PLACE_COUNT,
    PLACE_RESULT,
};

/* Two energies are comparable only if they cover the same parts of the hardware. */
enum compared_energy {
    NO_SUM_OF_ENERGY,
    SUM_OF_JOB_ENERGY,
    SUM_OF_METERED_ENERGY,
};

/* This is what other work on the machine does to a figure. */
enum contention_effect {
    CONTENTION_SPARES,
    CONTENTION_PROLONGS,      /* It grows with the job's time. */
    CONTENTION_SLOWS,         /* It falls as that time grows. */
    CONTENTION_MAY_PROLONG,   /* Some unknown part of it grows with that time. */
    CONTENTION_ADDS_SPINNING, /* It grows only where threads spin for one that waits. */
};

/* The unit, and how the figure joins over rounds and GPUs, come from the field's row in model/fields.def. */
struct compared_figure {
    const char *key;
    const char *label;
    enum compared_place place;
    size_t offset;
    const char *path;       /* A field of the summary itself can also be named so: "job.cpu_seconds". */
    size_t offset_in_round; /* It is 0 unless each round has the figure too. */
    size_t own_offset;      /* It is 0 unless a GPU also has the job's own part of the figure. */
    bool is_neutral;        /* A rise is neither good nor bad in itself. */
    bool is_throughput;     /* A rise is good. */
    enum compared_energy energy;
    enum contention_effect contention;
    size_t factors[6]; /* These offsets in the summary are of the settings that scale it. They end with 0. */
};

/* Each table ends with a NULL key. */
extern const struct compared_figure compared_figures[], compared_region_figures[], compared_count_figures[],
    compared_result_figures[];

/* Finds one of `compared_figures` by a key or a path that the user typed. Returns NULL if there is none. */
const struct compared_figure *compared_figure_find(const char *name);
const struct field *compared_field(const struct compared_figure *figure);
/* `mark` is the name of the region, count or result, for a figure of those. `value` has only been initialized. */
void compared_value_read(struct compared_value *value, const struct compared_figure *figure,
                         const struct summary *summary, const char *mark);

/* Gives the struct of a region, count or result, or NULL. `round` is NULL for that of the whole run. */
const void *compared_mark_find(enum compared_place place, const struct summary *summary,
                               const struct summary_round *round, const char *mark);
/* Gives NULL after the run's last. */
const char *compared_mark_name(enum compared_place place, const struct summary *summary, size_t index);
/* Returns whether the summary gives the figure for each round, and not only for all together. */
bool compared_figure_is_by_round(const struct compared_figure *figure, const struct summary *summary, const char *mark);
/* The summary must give the figure for each round. */
struct figure compared_figure_in_round(const struct compared_figure *figure, const struct summary *summary,
                                       const struct summary_round *round, const char *mark);
