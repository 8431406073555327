/* Finds the regions that hold all of a count. Its first call notes the open regions as candidates, and every call rules
 * out those that are closed. So a begin and an end do nothing for this, and a count reads a few words. */
#pragma once

#include "marks/table.h"

/* A candidate is one word: these flags, the region's index above them, and its generation in the upper half. It is 0
 * before the first call. */
#define CANDIDATE_RULED_OUT 1U
#define CANDIDATE_OF_OTHERS 2U /* At some call, only other threads or processes had it open. */
#define CANDIDATE_NOTED 4U

void candidates_check(struct mark_table *table, struct mark *count, struct mark_caller caller);
/* Returns the index of the candidate's region, or -1 if it is ruled out, or has lost its mark to another name. */
int candidate_index(const struct mark_table *table, uint64_t candidate);
