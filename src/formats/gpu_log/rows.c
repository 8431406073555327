#include "formats/gpu_log/rows.h"

#include "base/text.h"
#include "sensors/nvidia/library.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#define LARGEST_INDEX 9999

/* The cell of the field's preferred column, or NULL if there is no such column. */
static const char *cell_of(const struct log_table *table, enum log_field field)
{
    int position = layout_find(&table->layout, field);
    return position < 0 ? NULL : table->cells.items[position];
}

static int refuse_ambiguous(const struct log_table *table, const char *cell, const char *problem, struct error *err)
{
    error_set(err, "%s, line %ld: '%.*s' %s", table->name, table->line, TEXT_AT_MOST(60, cell), problem);
    text_make_printable(err->message);
    return -1;
}

/* This and the next return 1, 0 if the row is to be skipped, or -1. */
static int read_time(struct log_rows *rows, struct log_row *row, struct error *err)
{
    struct log_table *table = &rows->table;
    const char *time = cell_of(table, LOG_TIME), *date = cell_of(table, LOG_DATE), *text = time ? time : date;
    char joined[96];
    row->time = NAN;
    /* dmon -o D gives the day alone, which does not place a row. */
    if (!text || (!time && table->layout.is_dmon))
        return 1;
    if (time && date && log_is_time_of_day(time)) {
        snprintf(joined, sizeof(joined), "%s %s", date, time);
        text = joined;
    }
    const struct log_unit *unit = time ? table->layout.columns.items[layout_find(&table->layout, LOG_TIME)].unit : NULL;
    struct cell_value read = log_read_time(&rows->clock, text, unit);
    if (read.status == CELL_AMBIGUOUS)
        return refuse_ambiguous(table, text, read.problem, err);
    if (read.status != CELL_READ)
        flaw_note(&table->skipped, table->line, "'%.*s' %s", TEXT_AT_MOST(60, text), read.problem);
    row->time = read.value;
    return read.status == CELL_READ;
}

static void copy_text(const struct log_table *table, enum log_field field, char *to, size_t size)
{
    const char *cell = cell_of(table, field);
    text_copy(to, size, cell && !log_cell_is_absent(cell) ? cell : "");
}

static int read_identity(struct log_table *table, struct log_identity *gpu)
{
    copy_text(table, LOG_UUID, gpu->uuid, sizeof(gpu->uuid));
    copy_text(table, LOG_BUS_ID, gpu->bus_id, sizeof(gpu->bus_id));
    copy_text(table, LOG_NAME, gpu->name, sizeof(gpu->name));
    copy_text(table, LOG_HOST, gpu->host, sizeof(gpu->host));
    gpu->index = -1;
    const char *cell = cell_of(table, LOG_INDEX);
    if (!cell)
        return 1;
    /* A column named "gpu" may hold a UUID, "GPU 0" or "cuda:0". */
    if (text_starts_with(cell, "GPU-") && strlen(cell) > strlen("GPU-9999")) {
        text_copy(gpu->uuid, sizeof(gpu->uuid), cell);
        return 1;
    }
    const char *digits = cell + strspn(cell, "GPUgpucda:_- ");
    char *end;
    long index = strtol(digits, &end, 10);
    if (isdigit((unsigned char)*digits) && !end[strspn(end, ".,0")] && index <= LARGEST_INDEX)
        gpu->index = (int)index;
    else
        flaw_note(&table->skipped, table->line, "'%.*s' is no index of a GPU", TEXT_AT_MOST(60, cell));
    return gpu->index >= 0;
}

static void expand_throttle_mask(double *values)
{
    if (isnan(values[LOG_THROTTLE_MASK]))
        return;
    unsigned mask = (unsigned)values[LOG_THROTTLE_MASK];
    values[LOG_POWER_THROTTLED] = (mask & NVML_SLOWED_BY_POWER) != 0;
    values[LOG_THERMAL_THROTTLED] = (mask & NVML_SLOWED_BY_HEAT) != 0;
    values[LOG_HARDWARE_THROTTLED] = (mask & NVML_SLOWED_BY_HARDWARE) != 0;
}

static int read_values(struct log_rows *rows, double *values, struct error *err)
{
    const struct log_table *table = &rows->table;
    int ranks[LOG_FIELD_COUNT] = {0};
    for (size_t field = 0; field < LOG_FIELD_COUNT; field++)
        values[field] = NAN;
    ARRAY_EACH (column, table->layout.columns) {
        enum log_field field = column->field;
        if (field < LOG_FIRST_READING || field >= LOG_FIELD_COUNT)
            continue;
        const char *cell = table->cells.items[column - table->layout.columns.items];
        struct cell_value read = log_read_value(cell, column, table->layout.separator);
        if (read.status == CELL_AMBIGUOUS)
            return refuse_ambiguous(table, cell, read.problem, err);
        if (read.status == CELL_BAD)
            flaw_note(&rows->bad_cells[field], table->line, "'%.*s' under %s %s", TEXT_AT_MOST(60, cell), column->name,
                      read.problem);
        if (read.status != CELL_READ)
            continue;
        rows->good_cells[field]++;
        if (column->dimension == DIMENSION_SWITCH) {
            values[field] = fmax(values[field], read.value);
        } else if (isnan(values[field]) || column->rank < ranks[field]) {
            values[field] = read.value;
            ranks[field] = column->rank;
        }
    }
    expand_throttle_mask(values);
    return 1;
}

int log_rows_next(struct log_rows *rows, struct log_row *row, struct error *err)
{
    for (int status; (status = log_table_next(&rows->table, err)) != 0;) {
        if (status < 0)
            return -1;
        row->line = rows->table.line;
        row->follows_header = rows->table.follows_header;
        status = read_identity(&rows->table, &row->gpu) ? read_time(rows, row, err) : 0;
        if (status)
            return status < 0 ? -1 : read_values(rows, row->values, err);
    }
    return 0;
}
