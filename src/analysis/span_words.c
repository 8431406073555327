#include "analysis/span_words.h"

#include "base/buffer.h"
#include "base/text.h"

#include <string.h>

void findings_name_span(struct summary *summary, const char *earlier, const char *span)
{
    char *sought = xformat("%% of %s", earlier);
    ARRAY_EACH (finding, summary->findings) {
        struct buffer text = {0};
        const char *rest = text_or(finding->summary, "");
        for (const char *found; (found = strstr(rest, sought)); rest = found + strlen(sought))
            buffer_printf(&text, "%.*s%% of %s", (int)(found - rest), rest, span);
        buffer_add(&text, rest);
        text_set(&finding->summary, buffer_text(&text));
        buffer_free(&text);
    }
    free(sought);
}
