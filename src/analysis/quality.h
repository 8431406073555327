/* What a node's records say about how far its figures can be trusted. */
#pragma once

#include "model/figure.h"
#include "model/ranks.h"

/* Labels a total partial unless the job has ended. */
struct figure quality_of_total(const struct node *node, struct figure figure);
/* A figure that only samples give is also partial if sampling stopped early, or samples were lost. */
struct figure quality_of_sampled(const struct node *node, struct figure figure);
/* Says why the job's work ran where it could not be seen, or gives NULL. */
const char *quality_why_elsewhere(const struct node *node);
/* Labels a figure of the job's own partial if its work ran elsewhere. */
struct figure quality_of_local(const struct node *node, struct figure figure);
/* Applies a sensor's trouble: that of `entity` and that of the whole sensor, or with NULL any. */
struct figure quality_of_sensor(const struct node *node, const char *sensor, const char *entity, struct figure figure);
/* Gives a sampled value all the labels that apply to it. An unknown one gets the reason why the sensor gave none. */
struct figure quality_of_reading(const struct node *node, const char *sensor, const char *entity, double value);
/* Gives the node as one of its ranks has it: one that ended well is whole, whatever became of the others. The view
 * borrows all that it holds. */
struct node node_view_of_rank(const struct node *node, const struct rank *rank);
