#include "import/flaws.h"

#include "base/text.h"

#include <stdarg.h>

void flaw_note(struct flaw *flaw, long line, const char *format, ...)
{
    if (flaw->count++)
        return;
    flaw->first_line = line;
    va_list args;
    va_start(args, format);
    text_vformat(flaw->first, sizeof(flaw->first), format, args);
    va_end(args);
    text_make_printable(flaw->first);
}

void flaw_add(struct flaw *flaw, const struct flaw *more)
{
    long count = flaw->count + more->count;
    if (more->count && (!flaw->count || more->first_line < flaw->first_line))
        *flaw = *more;
    flaw->count = count;
}

void flaw_warn(const struct flaw *flaw, struct run *run, const char *name, const char *one, const char *many)
{
    if (flaw->count == 1)
        run_warn(run, "%s: 1 %s, on line %ld: %s.", name, one, flaw->first_line, flaw->first);
    else if (flaw->count)
        run_warn(run, "%s: %ld %s, the first on line %ld: %s.", name, flaw->count, many, flaw->first_line, flaw->first);
}
