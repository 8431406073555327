#include "base/error.h"

#include "base/text.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

int error_set(struct error *err, const char *format, ...)
{
    /* The message is made in a copy, because the arguments may include the old message. */
    char message[sizeof(err->message)];
    va_list args;
    va_start(args, format);
    text_vformat(message, sizeof(message), format, args);
    va_end(args);
    *err = (struct error){0};
    text_copy(err->message, sizeof(err->message), message);
    return -1;
}

int error_from_errno(struct error *err, const char *format, ...)
{
    int code = errno;
    char action[sizeof(err->message)];
    va_list args;
    va_start(args, format);
    text_vformat(action, sizeof(action), format, args);
    va_end(args);
    error_set(err, "%s: %s", action, strerror(code));
    err->code = code;
    return -1;
}

int error_advise(struct error *err, int code, const char *fix)
{
    err->code = code;
    err->fix = fix;
    return -1;
}

void say(const char *format, ...)
{
    char line[4096];
    va_list args;
    va_start(args, format);
    text_vformat(line, sizeof(line), format, args);
    va_end(args);
    text_make_printable(line);
    fprintf(stderr, "jobmeter: %s\n", line);
}
