/* Enters the calls of regions, counts and results in a table. */
#pragma once

#include "marks/table.h"

uint64_t mark_ticks_now(void);
void mark_begin(struct mark_table *table, struct mark_caller caller, const char *name);
/* Returns false if the holder does not have the region open. */
bool mark_end(struct mark_table *table, int holder, const char *name);
void mark_count(struct mark_table *table, struct mark_caller caller, const char *name, double amount);
void mark_result(struct mark_table *table, const char *name, double value);
/* Closes at this time whatever the holder has open, counts that as never closed, and frees the holder. */
void mark_release_holder(struct mark_table *table, int holder, uint64_t ticks);
