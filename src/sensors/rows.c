#include "sensors/rows.h"

#include "base/text.h"

#define MOST_ROWS 4096

struct row *rows_get(struct rows *rows, const char *name, bool *is_new)
{
    *is_new = false;
    for (size_t i = 0; i < rows->all.count; i++) {
        size_t index = (rows->next + i) % rows->all.count;
        if (text_equal(rows->all.items[index].name, name)) {
            rows->next = index + 1;
            return &rows->all.items[index];
        }
    }
    if (rows->all.count == MOST_ROWS)
        return NULL;
    *is_new = true;
    struct row *row = ARRAY_PUSH(rows->all);
    text_copy(row->name, sizeof(row->name), name);
    return row;
}

void rows_free(struct rows *rows)
{
    free(rows->all.items);
}
