#include "tui/live_finding.h"

#include "base/clock.h"
#include "report/text.h"

#include <math.h>
#include <string.h>

/* A profile's slice lasts up to this long. */
#define SHORTEST_PAUSE_SECONDS 5.0
#define MOST_TIME_SHARE 0.01
/* The text has the indent of a report's rows. */
#define INDENT 2

void live_finding_refresh(struct live_finding *finding, const struct live_run *run)
{
    struct name_list paths = {0};
    double started = clock_monotonic(), newest = 0;
    ARRAY_EACH (node, run->nodes) {
        if ((*node)->state != LIVE_RUNNING || isnan((*node)->newest_time))
            continue;
        name_list_add(&paths, (*node)->path);
        newest += (*node)->newest_time;
    }
    if (!paths.count) {
        live_finding_free(finding);
    } else if (started >= finding->due && newest != finding->judged_time) {
        struct current_view view;
        buffer_free(&finding->text);
        bool is_judged = current_view_make(&view, &paths, run->nodes.count);
        if (is_judged)
            text_current(&finding->text, &view);
        current_view_free(&view);
        finding->judged_time = newest;
        finding->due =
            started + fmax(is_judged ? SHORTEST_PAUSE_SECONDS : 0, (clock_monotonic() - started) / MOST_TIME_SHARE);
    }
    name_list_free(&paths);
}

void live_finding_show(const struct live_finding *finding, struct top_screen *screen)
{
    for (const char *line = buffer_text(&finding->text); *line; line += strcspn(line, "\n") + 1)
        screen_note(screen, "%.*s", (int)strcspn(line, "\n") - INDENT, line + INDENT);
}

void live_finding_free(struct live_finding *finding)
{
    buffer_free(&finding->text);
    *finding = (struct live_finding){0};
}
