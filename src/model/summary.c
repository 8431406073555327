#include "model/summary.h"

#include "base/text.h"

#include <stdarg.h>

#define FIELDS "model/fields.def"
#include "model/describe.h"

struct summary *summary_new(void)
{
    struct summary *summary = summary_init(xmalloc(sizeof(*summary)));
    summary->schema = SUMMARY_SCHEMA;
    return summary;
}

void summary_delete(struct summary *summary)
{
    if (summary)
        summary_free(summary);
    free(summary);
}

void summary_add_warning(struct summary *summary, const char *format, ...)
{
    char text[2048];
    va_list args;
    va_start(args, format);
    text_vformat(text, sizeof(text), format, args);
    va_end(args);
    name_list_add(&summary->warnings, text);
}

bool round_succeeded(const struct summary *summary, const struct summary_round *round)
{
    /* Another tool's file may not know the status. */
    return round->state == RUN_COMPLETE && integer_or(round->exit_code, summary->run.source ? 0 : -1) == 0;
}
