#include "sensors/table_rows.h"

#include "base/text.h"

#define MAX_ROWS 4096

void rows_start_reading(struct rows *rows)
{
    size_t kept = 0;
    ARRAY_EACH (row, rows->all) {
        if (!row->is_listed && rows->all.count == MAX_ROWS)
            continue;
        row->is_listed = false;
        rows->all.items[kept++] = *row;
    }
    rows->all.count = kept;
}

struct row *rows_get(struct rows *rows, const char *name, bool *is_new)
{
    *is_new = false;
    for (size_t i = 0; i < rows->all.count; i++) {
        size_t index = (rows->next + i) % rows->all.count;
        if (text_equal(rows->all.items[index].name, name)) {
            rows->next = index + 1;
            rows->all.items[index].is_listed = true;
            return &rows->all.items[index];
        }
    }
    if (rows->all.count == MAX_ROWS)
        return NULL;
    *is_new = true;
    struct row *row = ARRAY_PUSH(rows->all);
    *row = (struct row){.is_listed = true};
    text_copy(row->name, sizeof(row->name), name);
    return row;
}

void rows_free(struct rows *rows)
{
    free(rows->all.items);
}
