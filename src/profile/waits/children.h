/* Waits for other processes to end. */
#pragma once

#include "profile/waits/query.h"

/* Describes a wait for any child. Returns false if none is known. */
bool describe_children(struct query *query, struct wait *wait);
void describe_pidfd(struct query *query, int fd, struct wait *wait);
