/* What the name of the kernel function in which a thread sleeps says about its wait. */
#pragma once

#include "profile/waits/query.h"

#define WCHAN_POLL_TARGET "poll or select"
#define STARTING_CHILD_TARGET "a child that is starting"

/* Returns WAIT_NONE for a function that is not known. */
enum wait_kind wchan_kind(const char *function);
void describe_by_wchan(struct query *query, struct wait *wait);
/* For a thread that waits for a path. Only stat could otherwise tell a FIFO from a file, and that could hang. */
bool is_waiting_for_fifo(struct query *query);
