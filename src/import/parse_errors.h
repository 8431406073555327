/* The errors in a log: a count for each kind, and its first case. */
#pragma once

#include "model/run.h"

struct parse_error {
    long count, first_line;
    char first[256];
};

void parse_error_note(struct parse_error *parse_error, long line, const char *format, ...) PRINTF_LIKE(3);
void parse_error_add(struct parse_error *parse_error, const struct parse_error *more);
/* `one` and `many` complete "1 ..." and "2 ...". */
void parse_error_warn(const struct parse_error *parse_error, struct run *run, const char *name, const char *one,
                      const char *many);
