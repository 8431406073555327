#include "base/text.h"
#include "base/table.h"
#include "report/compare/writers.h"

#define WIDEST_LABEL 40

static void append_table(struct buffer *out, const struct comparison_view *view)
{
    struct table *table = table_new_without_headings("<>>><", 2);
    table_limit_first_column(table, WIDEST_LABEL);
    ARRAY_EACH (row, view->rows)
        table_add_row(table, (const char *const *)row->cells);
    table_append_and_free(table, out);
}

static void append_list(struct buffer *out, const struct view_list *list)
{
    int width = 0;
    ARRAY_EACH (item, list->entries)
        width = text_columns(item->label) > width ? text_columns(item->label) : width;
    ARRAY_EACH (item, list->entries) {
        char *start = xformat("  %s%*s  ", item->label, width - text_columns(item->label), "");
        text_append_wrapped(out, start, item->text);
        free(start);
    }
}

void comparison_as_text(struct buffer *out, const struct comparison_view *view)
{
    text_append_wrapped(out, "", view->verdict);
    append_list(out, &view->runs);
    buffer_add(out, "\n");
    append_table(out, view);
    for (const struct view_list *list = view->lists; list < view->lists + VIEW_LISTS; list++) {
        if (list->entries.count)
            buffer_printf(out, "\n%s\n", list->title);
        append_list(out, list);
    }
}
