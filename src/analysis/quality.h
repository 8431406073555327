/* What a node's records say about how far its figures can be trusted. */
#pragma once

#include "model/figure.h"
#include "model/ranks.h"

/* Partial unless the job has ended. */
struct figure quality_of_total(const struct node *node, struct figure figure);
/* For a figure that only samples give: also partial if sampling stopped early, or samples were lost. */
struct figure quality_of_sampled(const struct node *node, struct figure figure);
/* For a figure of the job's own: partial if its work ran elsewhere. */
struct figure quality_of_local(const struct node *node, struct figure figure);
/* Applies a sensor's trouble: that of `entity` and that of the whole sensor, or with NULL any. */
struct figure quality_of_sensor(const struct node *node, const char *sensor, const char *entity, struct figure figure);
/* A sampled value with all that applies to it. An unknown one gets the reason why the sensor gave none. */
struct figure quality_of_reading(const struct node *node, const char *sensor, const char *entity, double value);
/* The node as one of its ranks has it: one that ended well is whole, whatever became of the others. It is borrowed. */
struct node node_view_of_rank(const struct node *node, const struct rank *rank);

/* `troubles` is an object by text, each with `more` to say and its `hosts`, so that many nodes make one warning. */
void troubles_note(json_t *troubles, const struct node *node);
void troubles_join(json_t *troubles, const json_t *more);
/* Lists them as sentences under "warnings". */
void troubles_warn(const json_t *troubles, size_t nodes, json_t *summary);
