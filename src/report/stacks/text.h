/* Writes the groups of stacks for a terminal. */
#pragma once

#include "base/buffer.h"
#include "report/stacks/groups.h"

/* Without `shows_all`, idle threads get a line, and long runs of libraries' frames are folded. */
void stacks_append_text(struct buffer *out, const struct stack_listing *listing, bool shows_all);
