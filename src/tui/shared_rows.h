/* The rows that the views of a machine and of a run share. */
#pragma once

#include "fleet/status.h"
#include "tui/sheet.h"

/* Rows of a label, a bar, words and a history. */
struct grid *add_meters(struct sheet *sheet);
/* `history` and `used` are in the unit of `ceiling`. */
void add_meter(struct grid *meters, const char *label, double used, double ceiling, struct history history,
               const char *words);

struct grid *add_gpu_grid(struct sheet *sheet, bool with_hosts);
/* `host` is NULL unless the table is one with hosts. */
void add_gpu_row(struct grid *grid, const char *host, const struct latest_values *latest_values,
                 const struct trails *trails, const struct latest_values_gpus *gpus,
                 const struct latest_values_gpu *gpu);
void add_problem_notes(struct sheet *sheet, const char *host, const struct latest_values *latest_values);
