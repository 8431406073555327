/* The profile's section: who waits for whom in a hang, the flame graph, and the tables beside it. */
#include "report/html/flame_graph.h"
#include "report/html/parts.h"
#include "report/view/profile_tables.h"

static void append_tables(struct buffer *out, struct detail_tables *tables)
{
    ARRAY_EACH (table, *tables) {
        buffer_printf(out, "<section id=\"%s\">\n<h3>%s</h3>\n", table->anchor, table->title);
        html_append_table(out, table);
        buffer_add(out, "</section>\n");
    }
    detail_tables_free(tables);
}

void html_append_profile(struct buffer *out, const struct report *report, const struct buffer *flame)
{
    struct detail_tables hang = {0}, beside = {0};
    profile_tables_add_hang(&hang, report->summary);
    profile_tables_add(&beside, report->summary);
    if (!flame->size && !hang.count && !beside.count)
        return;
    buffer_add(out, "<section id=\"profile\">\n<h2>Profile</h2>\n");
    append_tables(out, &hang);
    buffer_add(out, "<div class=\"profile\">\n");
    if (flame->size)
        html_append_flame(out, "flame-data", flame);
    else
        buffer_printf(out, "<p class=\"card muted\">There is no flame graph, because %s</p>\n",
                      report->run ? "the round that is shown has no profile."
                                  : "a summary holds no stacks. A report on the run's folder has one.");
    if (beside.count) {
        buffer_add(out, "<div class=\"beside\">\n");
        append_tables(out, &beside);
        buffer_add(out, "</div>\n");
    }
    buffer_add(out, "</div>\n</section>\n");
}
