#include "import/gpu_log/table/row.h"

#include "base/text.h"

/* nvidia-smi reads a field anew each time that it is asked for, so its copies may differ a little. */
#define TOLERATED_DIFFERENCE 0.1

static void copy_text(const struct table_line *line, int position, char *to, size_t size)
{
    if (position >= 0 && !cell_is_absent(line->cells.items[position]))
        text_copy(to, size, line->cells.items[position]);
}

static void read_identity(const struct table_line *line, const struct log_group *group, struct log_identity *gpu)
{
    copy_text(line, group->positions[LOG_UUID], gpu->uuid, sizeof(gpu->uuid));
    copy_text(line, group->positions[LOG_BUS_ID], gpu->bus_id, sizeof(gpu->bus_id));
    copy_text(line, group->positions[LOG_NAME], gpu->name, sizeof(gpu->name));
    copy_text(line, group->positions[LOG_HOST], gpu->host, sizeof(gpu->host));
    int position = group->positions[LOG_INDEX];
    if (position >= 0 && table_cell_is_uuid(line->cells.items[position]))
        copy_text(line, position, gpu->uuid, sizeof(gpu->uuid));
    else
        gpu->index = position < 0 ? group->index : table_cell_index(line->cells.items[position]);
}

static int refuse_repeated(const struct log_rows *rows, const struct log_column *column, struct error *err)
{
    error_set(err, "%s, line %ld: the column '%s' stands more than once, with different values, but not all others do",
              rows->file->name, rows->line, column->name);
    return error_advise(err, 0,
                        "Say which GPU each column belongs to with --columns, as in "
                        "timestamp,gpu0.power.draw,gpu1.power.draw. A - leaves one out.");
}

int table_row_read(struct log_rows *rows, const struct table_line *line, const struct log_layout *layout,
                   const struct log_group *group, struct log_row *row, struct error *err)
{
    row->time = line->time;
    read_identity(line, group, &row->gpu);
    ARRAY_EACH (position, group->readings) {
        const struct log_column *column = &layout->columns.items[*position];
        double before = log_row_value(row, column->field);
        if (log_rows_read_cell(rows, row, line->cells.items[*position], column, layout->separator, err) < 0)
            return -1;
        if (isnan(before))
            continue;
        double value = row->values[column->field];
        if (column->dimension == DIMENSION_SWITCH)
            log_row_set(row, column->field, fmax(before, value));
        else if (column->is_repeated && fabs(value - before) > TOLERATED_DIFFERENCE * fmax(value, before))
            return refuse_repeated(rows, column, err);
    }
    return 1;
}
