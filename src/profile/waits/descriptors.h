/* Waits for one descriptor, of whatever kind. */
#pragma once

#include "profile/waits/descriptor_links.h"

/* `is_polled` says that the thread waits for it to become ready, which a plain file always is. */
enum interest describe_descriptor(struct query *query, const struct descriptor *descriptor, bool is_polled,
                                  struct wait *wait);
