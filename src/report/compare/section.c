#include "report/compare/section.h"

const char *const view_headings[VIEW_COLUMNS] = {"", "A", "B", "Change", ""};

bool view_section_is_empty(const struct view_section *section)
{
    return !section->list.entries.count && !section->rows.count && !section->paragraphs.count;
}

void view_section_free(struct view_section *section)
{
    ARRAY_EACH (item, section->list.entries)
        free(item->text);
    free(section->list.entries.items);
    ARRAY_EACH (row, section->rows)
        for (size_t i = 0; i < VIEW_COLUMNS; i++)
            free(row->cells[i]);
    free(section->rows.items);
    name_list_free(&section->paragraphs);
}
