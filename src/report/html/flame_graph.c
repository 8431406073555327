#include "report/html/flame_graph.h"

#include "report/flame/flame.h"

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

bool html_append_flame_difference(struct buffer *out, const struct report reports[2])
{
    struct buffer document = {0};
    if (!flame_append_difference(&document, reports))
        return false;
    buffer_add(out, "<section id=\"flame-difference\">\n<h2>Where the time went</h2>\n");
    html_append_flame(out, "flame-difference-data", &document);
    buffer_add(out, "</section>\n");
    buffer_free(&document);
    return true;
}
