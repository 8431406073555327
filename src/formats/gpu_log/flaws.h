/* What was wrong in a log: a count for each kind, and its first case. */
#pragma once

#include "base/error.h"

struct flaw {
    long count, first_line;
    char first[256];
};

void flaw_note(struct flaw *flaw, long line, const char *format, ...) PRINTF_LIKE(3);
