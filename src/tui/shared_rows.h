/* The rows that the views of a machine and of a run share. */
#pragma once

#include "fleet/local_status.h"
#include "tui/sheet.h"

/* A meter is a row of a label, a bar, words and a history. */
struct grid *add_meters(struct sheet *sheet);
/* `history` and `used` are in the unit of `ceiling`. */
void add_meter(struct grid *meters, const char *label, double used, double ceiling, struct history history,
               const char *words);

struct grid *add_gpu_grid(struct sheet *sheet, bool with_hosts);
/* `gpu` is one of the status's, and `entity` is that of its series. `host` is NULL unless the table has hosts. */
void add_gpu_row(struct grid *grid, const char *host, const struct latest_values *latest,
                 const struct histories *histories, const struct machine_status *status, const struct status_gpu *gpu,
                 const char *entity);
void add_problem_notes(struct sheet *sheet, const char *host, const struct machine_status *status);
