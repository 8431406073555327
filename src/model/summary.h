/* What a run used, and what held it back. fields.def has its structs. */
#pragma once

#include "model/records.h"

#define FIELDS "model/fields.def"
#include "model/declare.h"

#define SUMMARY_SCHEMA 1

/* Gives a summary of today's schema, with all else unknown. */
struct summary *summary_new(void);
/* Frees the summary itself too, which may be NULL. */
void summary_delete(struct summary *summary);
/* Says whether a round counts in a mean: it neither failed nor was interrupted. */
bool round_succeeded(const struct summary *summary, const struct summary_round *round);
/* Gives NAN without a profile. */
double summary_spinning_seconds(const struct summary *summary);
void summary_add_warning(struct summary *summary, const char *format, ...) PRINTF_LIKE(2);
