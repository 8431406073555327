/* Gives the profiles of a run's nodes, one at a time. */
#pragma once

#include "report/format.h"

/* Fails, and says why, unless some node has a profile. */
int profiles_require(const struct report *report, struct error *err);
/* Tells whether threads have to be told apart by their rank. */
bool profiles_have_several_ranks(const struct report *report);
/* Gives 0 for a time that is unknown or below 0. A damaged one still fits a signed 64-bit integer. */
uint64_t nanoseconds_of(double seconds);

typedef int profile_visitor(void *context, const struct node *node, struct error *err);

/* Visits the nodes of every round but the warm-ups. A node of a condensed run has no profile here. */
int profiles_visit_nodes(const struct run *run, profile_visitor *visit, void *context, struct error *err);
/* Does the same, and reads the profiles of a condensed run again. Such a node lasts only during the call. */
int profiles_visit(const struct run *run, profile_visitor *visit, void *context, struct error *err);
