#include "report/html/flame_graph.h"

#include "model/summary.h"
#include "report/flame/flame.h"

#include <math.h>

void html_append_flame(struct buffer *out, const char *id, const struct buffer *document)
{
    buffer_printf(out,
                  "<div>\n<style>\n%s</style>\n<noscript><p class=\"card muted\">The flame graph needs JavaScript. "
                  "<code>jobmeter report --format folded</code> gives its stacks to other tools.</p></noscript>\n"
                  "<script id=\"%s\" type=\"application/json\">",
                  web_flame_style.text, id);
    buffer_append(out, document->data, document->size);
    buffer_add(out, "</script>\n</div>\n");
}

/* Returns the time that one sample adds to a mean round, from which the page knows how far a time can be off. */
static double seconds_of_sample(const struct summary *summary)
{
    const struct summary_profile *profile = &summary->profile;
    double rounds = 0, seconds = (profile->running_seconds + profile->waiting_seconds) / profile->samples;
    ARRAY_EACH (round, summary->rounds)
        rounds += round_succeeded(summary, round);
    return isfinite(seconds) ? seconds / fmax(rounds, 1) : 0;
}

bool html_append_flame_difference(struct buffer *out, const struct report reports[2])
{
    struct buffer document = {0};
    if (!flame_append_difference(&document, reports))
        return false;
    buffer_printf(out,
                  "<section id=\"flame-difference\" data-sample-a=\"%.3g\" data-sample-b=\"%.3g\">\n"
                  "<h2>Where the time went</h2>\n",
                  seconds_of_sample(reports[0].summary), seconds_of_sample(reports[1].summary));
    html_append_flame(out, "flame-difference-data", &document);
    buffer_add(out, "</section>\n");
    buffer_free(&document);
    return true;
}
