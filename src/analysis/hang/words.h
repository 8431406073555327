/* Puts a hang into words, for the message while it lasts and for its finding. */
#pragma once

#include "base/buffer.h"
#include "model/records.h"
#include "model/summary.h"

/* Appends one sentence on who waits where, and for whom. */
void hang_append_waiter(struct buffer *out, const struct hang_waiter *waiter);
/* Starts `entry`, and gives it the parts of that sentence. */
void hang_describe_waiter(struct finding_waiter *entry, const struct hang_waiter *waiter);
/* Returns what to change, or NULL where no advice fits what was seen. */
const char *hang_advice(const struct hang_record *hang);
/* Returns the waiter that has most of the ranks in one call, where others are not in it, or NULL. */
const struct hang_waiter *hang_most_ranks(const struct hang_record *hang);
/* Gives the ranks that are not in that call. The caller frees `items`. */
struct integers hang_absent_ranks(const struct hang_record *hang);
/* Appends "Rank 3 is not in MPI_Barrier, where 63 others wait." Returns false if there is no such rank. */
bool hang_append_absent_ranks(struct buffer *out, const struct hang_record *hang);
