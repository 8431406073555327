#include "report/compare/writers.h"
#include "report/markup.h"

static void append_list(struct buffer *out, const struct view_list *list)
{
    buffer_add(out, list->entries.count ? "\n" : "");
    ARRAY_EACH (item, list->entries) {
        buffer_printf(out, "- **%s** ", item->label);
        markdown_append_text(out, item->text);
        buffer_add(out, "\n");
    }
}

static void append_row(struct buffer *out, const char *const *cells)
{
    for (size_t i = 0; i < VIEW_COLUMNS; i++) {
        buffer_add(out, i ? " | " : "| ");
        markdown_append_text(out, cells[i]);
    }
    buffer_add(out, " |\n");
}

static void append_table(struct buffer *out, const struct view_section *section)
{
    if (!section->rows.count)
        return;
    buffer_add(out, "\n");
    append_row(out, view_headings);
    buffer_add(out, "|---|--:|--:|--:|---|\n");
    ARRAY_EACH (row, section->rows)
        append_row(out, (const char *const *)row->cells);
}

void comparison_as_markdown(struct buffer *out, const struct comparison_view *view)
{
    buffer_printf(out, "### %s\n", view->verdict);
    for (const struct view_section *section = view->sections; section < view->sections + VIEW_SECTIONS; section++) {
        if (section->list.title && !view_section_is_empty(section))
            buffer_printf(out, "\n#### %s\n", section->list.title);
        append_list(out, &section->list);
        append_table(out, section);
        ARRAY_EACH (paragraph, section->paragraphs) {
            buffer_add(out, "\n");
            markdown_append_text(out, *paragraph);
            buffer_add(out, "\n");
        }
    }
}
