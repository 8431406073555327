/* A recording, thinned to a row every so many seconds. */
#pragma once

#include "model/run.h"

struct rows;

/* A visitor gets the first sample of the running job, and then the first at or after each multiple of `interval`. */
typedef void row_visitor(void *context, const struct rows *row, double seconds);
int rows_replay(const struct node *node, double interval, row_visitor *visit, void *context, struct error *err);

/* Returns the latest value, summed over all entities if `entity` is NULL. It is NAN if there is none, or if that is out
 * of date. */
double row_value(const struct rows *row, enum metric_id metric, const char *entity);
