/* An error that names its cause, passed up to whoever can show it. */
#pragma once

#include "base/attributes.h"

struct error {
    char message[1024];
    int code;        /* It is an errno value, or 0. */
    const char *fix; /* This static text says what the user can do. It may be NULL. */
};

/* Both return -1, so that a failing function can end with one statement. */
int error_set(struct error *err, const char *format, ...) PRINTF_LIKE(2);
int error_from_errno(struct error *err, const char *format, ...) PRINTF_LIKE(2);

/* Adds a code and a remedy to an error that is already set. Returns -1. */
int error_advise(struct error *err, int code, const char *fix);

/* Prints "jobmeter: " and one line on stderr. */
void say(const char *format, ...) PRINTF_LIKE(1);
