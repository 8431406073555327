/* The times of day on the lines above rows, in any spelling. They show when a log without times has another pace than
 * the one that is assumed. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>

struct times_above {
    bool awaits_row;
    double latest, before; /* These are the times on the latest line, and on the one above the rows before. */
    long count, steps_back;
    double seconds; /* This is the sum of the steps from each to the next. */
    long example_line;
    char example[96];
};

void times_above_note_line(struct times_above *times, const char *line, long number);
void times_above_note_row(struct times_above *times);
/* Returns -1 if one stands above most of the `samples`, and they go on at another pace than `interval`. */
int times_above_check(const struct times_above *times, size_t samples, double interval, const char *name,
                      struct error *err);
