/* One labelled line of figures, such as "CPU  3.9 of 4 cores (98%), 8m 02s of CPU time". */
#pragma once

#include "base/buffer.h"
#include "model/summary.h"

/* A run of many ranks drops its headlines in this order, until its report fits on one screen. */
enum drop_order {
    DROP_ALWAYS,          /* It says nothing about this job, so only a full report has it. */
    DROP_FURTHER_PROFILE, /* Any run drops these. */
    DROP_ALL_IO,
    DROP_PROGRAMS,
    DROP_FURTHER_MARKS,
    DROP_MACHINE,
    DROP_METERED,
    DROP_STORAGE,
    DROP_PROFILE,
    DROP_COUNTS,
    DROP_REGIONS,
    DROP_FACTORS,
    DROP_NEVER,
};

struct headline {
    char label[24]; /* It is empty where the line continues a list. */
    struct buffer text;
    struct caveat caveat; /* It is that of the least trusted figure in the line. */
    enum drop_order drop_order;
    bool has_routine_reason; /* Every run here has that caveat, so the terminal gives only its label. */
    bool is_of_code;         /* It names a hotspot or a wait. */
};

struct headlines {
    struct headline *items;
    size_t count, capacity;
};

struct headline *headlines_add(struct headlines *lines, const char *label, enum drop_order drop_order);
/* Returns the figure's value, and lowers the line's quality to the figure's. */
double headline_show(struct headline *line, struct figure figure);
/* Adds a comma, unless the line is still empty. */
void headline_separate(struct headline *line);
