#include "base/text.h"
#include "base/table.h"
#include "report/compare/writers.h"

#include <string.h>

#define WIDEST_LABEL 40

static void append_table(struct buffer *out, const struct view_section *section)
{
    if (!section->rows.count)
        return;
    struct table *table = table_new_without_headings("<>>><", 2);
    table_limit_first_column(table, WIDEST_LABEL);
    table_add_row(table, view_headings);
    ARRAY_EACH (row, section->rows)
        table_add_row(table, (const char *const *)row->cells);
    table_append_and_free(table, out);
}

/* The names of functions are long, so they come after the numbers, where they can wrap. */
static void append_numbers_first(struct buffer *out, const struct view_section *section)
{
    if (!section->rows.count)
        return;
    struct table *table = table_new_without_headings(">>>", 2);
    struct buffer numbers = {0};
    table_add_row(table, view_headings + VIEW_BASELINE);
    ARRAY_EACH (row, section->rows)
        table_add_row(table, (const char *const *)row->cells + VIEW_BASELINE);
    table_append_and_free(table, &numbers);
    char *rest = numbers.data;
    buffer_printf(out, "%s\n", strsep(&rest, "\n"));
    ARRAY_EACH (row, section->rows) {
        const char *remarks = row->cells[VIEW_REMARKS];
        char *start = xformat("%s  ", strsep(&rest, "\n"));
        char *text = xformat(*remarks ? "%s (%s)" : "%s%s", row->cells[VIEW_LABEL], remarks);
        text_append_wrapped(out, start, text);
        free(start);
        free(text);
    }
    buffer_free(&numbers);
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
    for (const struct view_section *section = view->sections; section < view->sections + VIEW_SECTIONS; section++) {
        if (section->list.title && !view_section_is_empty(section))
            buffer_printf(out, "\n%s\n", section->list.title);
        append_list(out, &section->list);
        (section == &view->sections[VIEW_CODE] ? append_numbers_first : append_table)(out, section);
        ARRAY_EACH (paragraph, section->paragraphs)
            text_append_wrapped(out, "  ", *paragraph);
    }
}
