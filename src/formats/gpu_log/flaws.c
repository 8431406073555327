#include "formats/gpu_log/flaws.h"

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
