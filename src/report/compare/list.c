#include "report/compare/list.h"

#include "base/text.h"

void view_list_add(struct view_list *list, const char *label, const char *tone, char *text)
{
    struct view_item *item = ARRAY_PUSH(list->entries);
    *item = (struct view_item){.text = text, .tone = tone};
    text_copy(item->label, sizeof(item->label), label);
}
