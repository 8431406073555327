/* What was wrong in a log: a count for each kind, and its first case. */
#pragma once

#include "model/run.h"

struct flaw {
    long count, first_line;
    char first[256];
};

void flaw_note(struct flaw *flaw, long line, const char *format, ...) PRINTF_LIKE(3);
void flaw_add(struct flaw *flaw, const struct flaw *more);
/* `one` and `many` complete "1 ..." and "2 ...". */
void flaw_warn(const struct flaw *flaw, struct run *run, const char *name, const char *one, const char *many);
