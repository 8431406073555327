/* Lists who waits in a hang. Threads that wait at one line for one thing are one waiter, also across nodes. */
#pragma once

#include "analysis/hang/roles.h"
#include "model/records.h"

/* The heavier a waiter, the more it tells of the cause. Recordings hold these numbers. */
enum waiter_weight {
    WAITER_UNLISTED,
    WAITER_ENDED,
    WAITER_IN_CALL,
    WAITER_IDLE,
    WAITER_FOR_OTHERS,
    WAITER_AT_END, /* A chain of waits ends with it. */
    WAITER_IN_CYCLE,
};

void waiters_add_thread(struct hang_record *hang, const struct thread_roles *roles, const struct judged_thread *thread,
                        enum waiter_weight weight);
void waiters_add(struct hang_record *hang, const struct hang_waiter *waiter);
/* Keeps the list in order, without repeats, and within a bound. */
void waiters_add_rank(struct integers *ranks, int rank);
/* Puts the likeliest cause first: the heaviest, and of those the user's own code and the fewest threads. */
void waiters_sort(struct hang_record *hang);
/* Says that this thread still wakes, and may end the waits. The caller frees the words. */
char *waiters_describe_timer(const struct thread_roles *roles, const struct judged_thread *thread);
/* Appends "load (train.py:8)". */
void hang_frame_append(struct buffer *out, const struct hang_frame *frame);
