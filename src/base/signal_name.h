/* The names of signals, and what they mean. */
#pragma once

#include "base/buffer.h"

#include <stdbool.h>

/* Appends "SIGSEGV", or "signal 40". */
void signal_append_name(struct buffer *out, int number);
/* Says whether a process brings this signal on itself by a fault. */
bool signal_is_crash(int number);
