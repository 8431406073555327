/* A profile as one JSON document of bounded size, which web/flame.js draws. It holds no '<', so it can stand in HTML.
 *
 * A stack, frame, thread, state or window is named by its place in its list, from 0.
 *
 * - frames[]: [name, source, kind]. A frame is a function, whatever its line. `source` is its file or its library, or
 *   "". `kind` is "own" (the user's code), "library", "program" (a stack's root) or "mark", which is no code, as in
 *   "[pipe: xz]".
 * - stacks[]: [caller, frame, line]. `caller` is an earlier stack, or -1. `line` has most of the time, or is 0.
 * - states[]: "running", "waiting" and "idle", a wait that holds nothing up. Spinning and waiting for a CPU are waits.
 * - is_pruned: whether light stacks are summed as "[light calls]".
 *
 * The document of one run also has:
 *
 * - windows[]: the edges of the windows in seconds, so one more than there are windows.
 * - threads[]: program, name, host, rank, pid, tid and count. An entry with a count over 1 sums that many threads, and
 *   has null for whatever they do not share. A lone job has no rank. Of over 128 ranks, 32 have entries of their own,
 *   and the others are summed without a rank.
 * - times[]: [thread, stack, state, window, seconds, window, seconds...]. It is the time in that stack itself, without
 *   callees.
 * - findings[]: one for each of the summary's. It is null if the profile cannot show it, or {threads[], state, frame}.
 *
 * The document of two runs also has:
 *
 * - sides[]: [stack, state, seconds in A, seconds in B]. They too are without callees, and are those of a mean round.
 */
#pragma once

#include "base/buffer.h"
#include "report/format.h"

/* Appends the round that the charts show. Returns false, and adds nothing, without a run or a profile. */
bool flame_append(struct buffer *out, const struct report *report);
/* `reports` are the baseline and the candidate. Returns false, and adds nothing, if either lacks a run or a profile. */
bool flame_append_difference(struct buffer *out, const struct report reports[2]);
