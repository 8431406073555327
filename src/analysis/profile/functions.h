/* Sums a profile's stacks by function. */
#pragma once

#include "analysis/profile/meaning.h"
#include "analysis/profile/rows.h"

/* Returns the row for a frame's function. Frame 0 stands for no stack. `key` has the members that no frame gives. */
struct profile_row *row_of_frame(struct profile_rows *rows, const struct meanings *meanings, profile_id frame,
                                 struct row_key key);
/* Item n of `times` has the time in exactly stack n. Each item then has that of its callees added. */
void functions_sum(struct profile_rows *rows, const struct meanings *meanings, struct row_times *times);
