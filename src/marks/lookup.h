/* Finds a name's mark in the table, or gives it one. */
#pragma once

#include "marks/table.h"

/* Returns the mark's index, or -1. The mark stays that name's until mark_release, and a region's while it is open. */
int mark_acquire(struct mark_table *table, const char *name, enum mark_kind kind, bool may_add);
void mark_release(struct mark_table *table, int index);
/* Returns false if the name is new and finds no room. */
bool mark_put_result(struct mark_table *table, const char *name, double value);
