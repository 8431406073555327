/* What a node's records say about how far its figures can be trusted. */
#pragma once

#include "model/figure.h"
#include "model/run.h"

/* Partial unless the job has ended. */
struct figure trust_total(const struct node *node, struct figure figure);
/* For a figure that only samples give: also partial if sampling stopped early, or samples were lost. */
struct figure trust_sampled(const struct node *node, struct figure figure);
/* For a figure of the job's own: partial if its work ran elsewhere. */
struct figure trust_local(const struct node *node, struct figure figure);
/* Applies a sensor's trouble: that of `entity` and that of the whole sensor, or with NULL any. */
struct figure trust_sensor(const struct node *node, const char *sensor, const char *entity, struct figure figure);
/* A sampled value with all that applies to it. An unknown one gets the reason why the sensor gave none. */
struct figure trust_reading(const struct node *node, const char *sensor, const char *entity, double value);
/* Lists the troubles as sentences under "warnings". */
void trust_warn(const struct node *node, bool name_host, json_t *summary);
