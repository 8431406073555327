/* Turns the marks of a job's table into series. A series lasts as long as the recording, so of the names after the
 * first 256 only the heavy ones get any. */
#pragma once

#include "marks/table.h"
#include "sensors/sensor.h"

struct mark_series *mark_series_new(void);
/* Takes one sample. Returns whether some name is left out of the recording for being light. */
bool mark_series_read(struct mark_series *all, struct mark_table *table, struct sensing *sensing);
void mark_series_free(struct mark_series *all);
