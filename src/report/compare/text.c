#include "base/text.h"

#include "report/compare/compare.h"

/* A longer name gets a line of its own, so that it does not push all figures off the screen. */
#define WIDEST_LABEL 40

static void append_table(struct buffer *out, const struct comparison_view *view)
{
    int widths[VIEW_COLUMNS] = {0};
    ARRAY_EACH (row, view->rows)
        for (size_t i = 0; i < VIEW_COLUMNS; i++)
            if (text_columns(row->cells[i]) > widths[i] && text_columns(row->cells[i]) <= WIDEST_LABEL)
                widths[i] = text_columns(row->cells[i]);
    ARRAY_EACH (row, view->rows) {
        int room = widths[VIEW_LABEL] - text_columns(row->cells[VIEW_LABEL]);
        buffer_printf(out, "  %s%s%*s", row->cells[VIEW_LABEL], room < 0 ? "\n  " : "",
                      room < 0 ? widths[VIEW_LABEL] : room, "");
        for (size_t i = VIEW_BASELINE; i <= VIEW_CHANGE; i++)
            buffer_printf(out, "  %*s%s", widths[i] - text_columns(row->cells[i]), "", row->cells[i]);
        buffer_printf(out, "%s%s\n", *row->cells[VIEW_REMARKS] ? "  " : "", row->cells[VIEW_REMARKS]);
    }
}

static void append_list(struct buffer *out, const struct view_list *list)
{
    int width = 0;
    ARRAY_EACH (item, list->entries)
        width = text_columns(item->label) > width ? text_columns(item->label) : width;
    ARRAY_EACH (item, list->entries) {
        char *start = xformat("  %-*s  ", width, item->label);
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
