#include "import/parse_errors.h"

#include "base/text.h"

#include <stdarg.h>

void parse_error_note(struct parse_error *parse_error, long line, const char *format, ...)
{
    if (parse_error->count++)
        return;
    parse_error->first_line = line;
    va_list args;
    va_start(args, format);
    text_vformat(parse_error->first, sizeof(parse_error->first), format, args);
    va_end(args);
    text_make_printable(parse_error->first);
}

void parse_error_add(struct parse_error *parse_error, const struct parse_error *more)
{
    long count = parse_error->count + more->count;
    if (more->count && (!parse_error->count || more->first_line < parse_error->first_line))
        *parse_error = *more;
    parse_error->count = count;
}

void parse_error_warn(const struct parse_error *parse_error, struct run *run, const char *name, const char *one,
                      const char *many)
{
    if (parse_error->count == 1)
        run_warn(run, "%s: 1 %s, on line %ld: %s.", name, one, parse_error->first_line, parse_error->first);
    else if (parse_error->count)
        run_warn(run, "%s: %ld %s, the first on line %ld: %s.", name, parse_error->count, many, parse_error->first_line,
                 parse_error->first);
}
