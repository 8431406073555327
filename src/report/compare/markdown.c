#include "report/compare/writers.h"
#include "report/markup.h"

static void append_list(struct buffer *out, const struct view_list *list)
{
    ARRAY_EACH (item, list->entries) {
        buffer_printf(out, "- **%s** ", item->label);
        markdown_append_text(out, item->text);
        buffer_add(out, "\n");
    }
}

void comparison_as_markdown(struct buffer *out, const struct comparison_view *view)
{
    buffer_printf(out, "### %s\n\n", view->verdict);
    append_list(out, &view->runs);
    buffer_add(out, "\n");
    ARRAY_EACH (row, view->rows) {
        for (size_t i = 0; i < VIEW_COLUMNS; i++) {
            buffer_add(out, i ? " | " : "| ");
            markdown_append_text(out, row->cells[i]);
        }
        buffer_add(out, row == view->rows.items ? " |\n|---|--:|--:|--:|---|\n" : " |\n");
    }
    for (const struct view_list *list = view->lists; list < view->lists + VIEW_LISTS; list++) {
        if (list->entries.count)
            buffer_printf(out, "\n#### %s\n\n", list->title);
        append_list(out, list);
    }
}
