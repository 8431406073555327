#include "model/summary.h"

#include "base/text.h"

#include <math.h>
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

double summary_spinning_seconds(const struct summary *summary)
{
    double seconds = summary->profile.exists ? 0 : NAN;
    ARRAY_EACH (wait, summary->profile.waits)
        if (wait->kind == WAIT_SPIN)
            seconds += wait->seconds;
    return seconds;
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
    /* Another tool's file may not know the status, and a round that has only figures says nothing against them. */
    bool has_no_state = round->state == RUN_STATE_UNKNOWN;
    return (round->state == RUN_COMPLETE || has_no_state) &&
           integer_or(round->exit_code, summary->run.source || has_no_state ? 0 : -1) == 0;
}
