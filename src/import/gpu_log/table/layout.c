#include "import/gpu_log/table/layout.h"

size_t layout_count(const struct log_layout *layout, enum log_field field)
{
    size_t count = 0;
    ARRAY_EACH (column, layout->columns)
        count += column->field == field;
    return count;
}

void layout_free(struct log_layout *layout)
{
    ARRAY_EACH (group, layout->groups)
        free(group->readings.items);
    free(layout->groups.items);
    free(layout->columns.items);
    *layout = (struct log_layout){0};
}
