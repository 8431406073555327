#include "import/gpu_log/rows.h"

#include "base/text.h"
#include "import/gpu_log/values.h"
#include "sensors/nvidia/library.h"

#include <ctype.h>
#include <string.h>

void log_row_clear(struct log_row *row)
{
    row->line = row->date_line = 0;
    row->follows_header = false;
    row->time = row->date_above = NAN;
    row->gpu.index = -1;
    *row->gpu.uuid = *row->gpu.bus_id = *row->gpu.name = *row->gpu.host = '\0';
    row->fields = 0;
}

void log_rows_open(struct log_rows *rows, const struct log_form *form, const struct import_file *file)
{
    *rows = (struct log_rows){form,         xcalloc(1, form->state_size), file,
                              form->source, form->default_interval,       .date_above = NAN};
}

void log_row_expand_mask(struct log_row *row)
{
    if (!(row->fields >> LOG_THROTTLE_MASK & 1))
        return;
    unsigned mask = (unsigned)row->values[LOG_THROTTLE_MASK];
    log_row_set(row, LOG_POWER_THROTTLED, (mask & NVML_SLOWED_BY_POWER) != 0);
    log_row_set(row, LOG_THERMAL_THROTTLED, (mask & NVML_SLOWED_BY_HEAT) != 0);
    log_row_set(row, LOG_HARDWARE_THROTTLED, (mask & NVML_SLOWED_BY_HARDWARE) != 0);
}

static void count_rows(struct log_rows *rows, uint64_t fields, long count)
{
    for (; fields; fields &= fields - 1)
        rows->good_cells[__builtin_ctzll(fields)] += count;
    rows->count += count;
}

int log_rows_next(struct log_rows *rows, struct log_row *row, struct error *err)
{
    log_row_clear(row);
    int status = rows->form->next(rows, row, err);
    if (status <= 0)
        return status;
    if (!row->line) {
        row->line = rows->line;
        row->date_above = rows->date_above;
        row->date_line = rows->date_line;
    }
    count_rows(rows, row->fields, 1);
    log_row_expand_mask(row);
    times_above_note_row(&rows->times_above);
    return 1;
}

void log_rows_offer_more(struct log_rows *rows, struct log_row *row, log_row_taker *take, void *context)
{
    uint64_t fields = row->fields;
    if (!rows->form->offer_more)
        return;
    count_rows(rows, fields, rows->form->offer_more(rows, row, take, context));
    rows->line = line_reader_number(rows->file->lines);
}

void log_rows_close(struct log_rows *rows)
{
    if (rows->form && rows->form->close)
        rows->form->close(rows);
    free(rows->state);
}

/* A code is ESC and one character, or ESC [ or ESC ( and then all up to a letter. */
static void remove_escape_codes(char *from)
{
    char *to = from;
    while (*from) {
        if (*from != ESCAPE) {
            *to++ = *from++;
            continue;
        }
        from++;
        if (*from == '[' || *from == '(')
            from += 1 + strspn(from + 1, "0123456789;?");
        from += *from > 0;
    }
    *to = '\0';
}

void log_rows_note_place(struct log_rows *rows)
{
    rows->line = line_reader_number(rows->file->lines);
    if (line_reader_line_follows_zeros(rows->file->lines))
        parse_error_note(&rows->zeros, rows->line, "a crash or a file server leaves them, and rows may be lost there");
}

int log_rows_next_line(struct log_rows *rows, char **line, struct error *err)
{
    int status = line_reader_next(rows->file->lines, line, err);
    log_rows_note_place(rows);
    if (status <= 0)
        return status;
    char *escape = strchr(*line, ESCAPE);
    if (escape)
        remove_escape_codes(escape);
    return 1;
}

bool log_rows_note_other_line(struct log_rows *rows, const char *line)
{
    times_above_note_line(&rows->times_above, line, rows->line);
    double time = date_line_read(&rows->date_clock, &rows->date_style, rows->file, line);
    if (isnan(time))
        return false;
    rows->date_above = time;
    rows->date_line = rows->line;
    return true;
}

int log_rows_find_row(struct log_rows *rows, struct log_row *row,
                      int (*take_line)(struct log_rows *rows, struct log_row *row, char *line, struct error *err),
                      struct error *err)
{
    char *line;
    int status;
    while ((status = log_rows_next_line(rows, &line, err)) > 0 && !(status = take_line(rows, row, line, err)))
        log_row_clear(row);
    return status;
}

int log_rows_read_cell(struct log_rows *rows, struct log_row *row, const char *cell, const struct log_column *column,
                       char separator, struct error *err)
{
    struct cell_value read = log_read_value(cell, column, separator);
    if (read.status == CELL_READ)
        log_row_set(row, column->field, read.value);
    else if (read.status == CELL_BAD)
        parse_error_note(&rows->bad_cells[column->field], rows->line, "'%.*s' under %s %s", TEXT_AT_MOST(60, cell),
                         column->name, read.problem);
    return read.status == CELL_AMBIGUOUS ? log_rows_refuse_cell(rows, cell, read.problem, err) : 0;
}

int log_rows_refuse_cell(const struct log_rows *rows, const char *cell, const char *problem, struct error *err)
{
    error_set(err, "%s, line %ld: '%.*s' %s", rows->file->name, rows->line, TEXT_AT_MOST(60, cell), problem);
    text_make_printable(err->message);
    return -1;
}
