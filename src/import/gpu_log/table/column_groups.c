#include "import/gpu_log/table/column_groups.h"

#include <string.h>

static bool is_repeat(const struct log_column *column, const struct log_column *other)
{
    return column->field == other->field && column->gpu == other->gpu && strcasecmp(column->name, other->name) == 0;
}

static int count_repeats(const struct log_layout *layout, const struct log_column *column, size_t among_first)
{
    int count = 0;
    for (size_t i = 0; i < among_first; i++)
        count += is_repeat(column, &layout->columns.items[i]);
    return count;
}

static bool tells_gpus_apart(enum log_field field)
{
    return field == LOG_INDEX || field == LOG_UUID || field == LOG_BUS_ID;
}

/* nvidia-smi's rows, joined side by side, repeat every reading equally often. */
static bool has_column_sets(const struct log_layout *layout)
{
    int sets = 0;
    ARRAY_EACH (column, layout->columns) {
        if (!log_is_reading(column->field) && !tells_gpus_apart(column->field))
            continue;
        int count = count_repeats(layout, column, layout->columns.count);
        if (count == 1 || (sets && count != sets))
            return false;
        sets = count;
    }
    return true;
}

static void number_column_sets(struct log_layout *layout)
{
    /* The loop runs from the end, since a column that has its number is no repeat of the later ones. */
    for (size_t i = layout->columns.count; i--;) {
        struct log_column *column = &layout->columns.items[i];
        int before = count_repeats(layout, column, i);
        /* The first time or name also serves the sets that have none. */
        if (before || log_is_reading(column->field))
            column->gpu = before;
    }
}

static bool is_preferred(const struct log_column *column, const struct log_column *other)
{
    if (column->gpu != other->gpu)
        return column->gpu > other->gpu;
    if (log_is_reading(column->field) && column->names_gpus != other->names_gpus)
        return column->names_gpus;
    return column->rank != other->rank ? column->rank < other->rank : column < other;
}

static void add_reading(struct log_group *group, const struct log_column *columns, int position)
{
    size_t place = group->readings.count;
    (void)ARRAY_PUSH(group->readings);
    for (size_t i = place; i--;)
        if (columns[group->readings.items[i]].field == columns[position].field &&
            is_preferred(&columns[group->readings.items[i]], &columns[position]))
            place = i;
    int *at = group->readings.items + place;
    memmove(at + 1, at, (group->readings.count - 1 - place) * sizeof(*at));
    *at = position;
}

static void fill_group(struct log_group *group, const struct log_layout *layout)
{
    const struct log_column *columns = layout->columns.items;
    for (size_t field = 0; field < LOG_FIRST_READING; field++)
        group->positions[field] = -1;
    for (int i = 0; i < (int)layout->columns.count; i++) {
        enum log_field field = columns[i].field;
        if (field >= LOG_FIELD_COUNT || (columns[i].gpu >= 0 && columns[i].gpu != group->index))
            continue;
        if (log_is_reading(field))
            add_reading(group, columns, i);
        else if (group->positions[field] < 0 || is_preferred(&columns[i], &columns[group->positions[field]]))
            group->positions[field] = i;
    }
}

/* Beside the columns of several GPUs, one without a number is their sum or mean, or else unclear. */
static void leave_out_shared_readings(struct log_layout *layout)
{
    ARRAY_EACH (column, layout->columns) {
        bool is_shared_reading = column->gpu < 0 && log_is_reading(column->field);
        if (is_shared_reading)
            column->field = layout_count(layout, column->field) > 1 ? LOG_UNUSED : LOG_UNKNOWN;
        else if (column->gpu < 0 && tells_gpus_apart(column->field) && !layout->repeats_columns)
            column->field = LOG_UNUSED;
    }
}

static bool has_gpus_number(const struct log_layout *layout, const struct log_column *column)
{
    bool counts_from_zero = false, has_other_number = false, has_plain_twin = false, has_plain_gpu_reading = false;
    ARRAY_EACH (other, layout->columns) {
        bool is_twin = other->field == column->field;
        counts_from_zero = counts_from_zero || (is_twin && other->gpu == 0);
        has_other_number = has_other_number || (is_twin && other->gpu >= 0 && other->gpu != column->gpu);
        has_plain_twin = has_plain_twin || (is_twin && other->gpu < 0);
        has_plain_gpu_reading =
            has_plain_gpu_reading || (other->gpu < 0 && other->names_gpus && log_is_reading(other->field));
    }
    if (has_plain_twin && !has_other_number)
        return false;
    return column->names_gpus || (counts_from_zero && !has_plain_gpu_reading);
}

void layout_drop_unlikely_numbers(struct log_layout *layout)
{
    bool *is_unlikely = xcalloc(layout->columns.count + 1, sizeof(*is_unlikely));
    for (size_t i = 0; i < layout->columns.count; i++)
        is_unlikely[i] = layout->columns.items[i].gpu >= 0 && !has_gpus_number(layout, &layout->columns.items[i]);
    for (size_t i = 0; i < layout->columns.count; i++)
        layout->columns.items[i].field = is_unlikely[i] ? LOG_UNKNOWN : layout->columns.items[i].field;
    free(is_unlikely);
}

void layout_find_groups(struct log_layout *layout)
{
    layout->repeats_columns = has_column_sets(layout);
    if (layout->repeats_columns)
        number_column_sets(layout);
    ARRAY_EACH (column, layout->columns) {
        bool is_new = column->gpu >= 0 && log_is_reading(column->field);
        ARRAY_EACH (group, layout->groups)
            is_new = is_new && group->index != column->gpu;
        if (is_new)
            ARRAY_PUSH(layout->groups)->index = column->gpu;
    }
    if (layout->groups.count > 1)
        leave_out_shared_readings(layout);
    if (!layout->groups.count)
        ARRAY_PUSH(layout->groups)->index = -1;
    ARRAY_EACH (group, layout->groups)
        fill_group(group, layout);
    bool names_its_gpu = layout_count(layout, LOG_INDEX) || layout_count(layout, LOG_UUID);
    for (size_t i = 0; i < layout->columns.count; i++)
        layout->columns.items[i].is_repeated =
            !names_its_gpu && log_is_reading(layout->columns.items[i].field) &&
            count_repeats(layout, &layout->columns.items[i], layout->columns.count) > 1;
}
