#include "formats/gpu_log/table.h"

#include "base/text.h"
#include "base/units.h"

#include <string.h>

/* dmon repeats its header far more often, so the end of a log that was cut with tail has one too. */
#define MOST_LINES_BEFORE_HEADER 1000

/* With the separator that gives the most numbers. Blanks are the last resort, since cells hold them too. */
static char split_at_best(struct cells *cells, const char *line)
{
    char best = ' ';
    size_t most = 0;
    for (const char *separator = CELL_SEPARATORS; *separator != ' '; separator++) {
        cells_split(cells, line, *separator);
        if (cells->count > 1 && cells_numeric(cells) > most) {
            most = cells_numeric(cells);
            best = *separator;
        }
    }
    cells_split(cells, line, best);
    return best;
}

static bool fits(const struct log_table *table)
{
    size_t columns = table->layout.columns.count;
    return table->cells.count >= columns && cells_filled(&table->cells) <= columns;
}

/* --columns does not name the separator, so the first row that has as many cells does. */
static bool find_separator(struct log_table *table, const char *line)
{
    for (const char *separator = CELL_SEPARATORS; *separator; separator++) {
        cells_split(&table->cells, line, *separator);
        size_t numbers = cells_numeric(&table->cells);
        bool is_prose = *separator == ' ' && (2 * numbers < table->cells.count || strpbrk(line, ",;"));
        if (fits(table) && numbers && !is_prose) {
            table->layout.separator = *separator;
            return true;
        }
    }
    return false;
}

static void note_early_line(struct log_table *table, const char *line)
{
    split_at_best(&table->cells, line);
    size_t numbers = cells_numeric(&table->cells);
    /* A title may hold a date, but is mostly words. */
    bool is_row = numbers && (2 * numbers > cells_filled(&table->cells) || (numbers > 1 && strpbrk(line, ",;")));
    if (!is_row)
        return;
    if (!table->skipped.count)
        buffer_add(&table->early_row, line);
    flaw_note(&table->skipped, table->line, "it comes before the header");
}

static void note_contradictions(struct log_table *table, const struct log_layout *header)
{
    for (size_t i = 0; i < header->columns.count && i < table->layout.columns.count; i++) {
        const struct log_column *named = &header->columns.items[i], *given = &table->layout.columns.items[i];
        if (named->field < LOG_FIELD_COUNT && given->field < LOG_FIELD_COUNT && named->field != given->field)
            flaw_note(&table->overruled, table->line, "'%s' is read as %s", named->name, given->name);
    }
}

static bool take_header(struct log_table *table, const char *line)
{
    if (!text_equal(line, buffer_text(&table->header))) {
        struct log_layout layout = {0};
        if (!layout_from_header(&layout, line))
            return false;
        /* What was taken for a header was a title. */
        if (!table->rows && table->header.size)
            table->skipped = (struct flaw){0};
        if (table->has_given_columns) {
            note_contradictions(table, &layout);
            layout_free(&layout);
        } else {
            layout_free(&table->layout);
            table->layout = layout;
        }
        buffer_truncate(&table->header, 0);
        buffer_add(&table->header, line);
    }
    table->follows_header = true;
    return true;
}

/* nvidia-smi ends every line, but editors may not. A last cell is cut if it has less after its whole number than the
 * one above ("56.1" under "56.12 W"), or where that has nothing there, if it is shorter. */
static bool is_cut_off(const struct log_table *table)
{
    if (line_reader_line_was_ended(table->lines))
        return false;
    if (table->cells.count < table->layout.columns.count || line_reader_was_truncated(table->lines))
        return true;
    size_t last = table->layout.columns.count - 1;
    if (table->cells.count > last + 1 || table->layout.columns.items[last].field > LOG_FIELD_COUNT)
        return false;
    const char *cell = table->cells.items[last], *above = table->last_cell;
    size_t digits = strspn(cell, "0123456789"), digits_above = strspn(above, "0123456789");
    if (!digits_above)
        return strlen(cell) < strlen(above) && text_starts_with(above, cell);
    return above[digits_above] ? strlen(cell + digits) < strlen(above + digits_above) : strlen(cell) < digits_above;
}

static bool take_row(struct log_table *table, const char *line)
{
    if (!line[strspn(line, CELL_SEPARATORS "\"`")])
        return false;
    bool is_comment = line[strspn(line, " \t")] == '#';
    if (!table->layout.separator && (is_comment || !table->has_given_columns || !find_separator(table, line))) {
        if (!take_header(table, line) && !is_comment)
            note_early_line(table, line);
        return false;
    }
    cells_split(&table->cells, line, table->layout.separator);
    bool has_numbers = cells_numeric(&table->cells) > 0;
    if (((is_comment || !has_numbers) && take_header(table, line)) || is_comment)
        return false;
    /* A row of units, say. */
    if (!has_numbers && !table->rows && !strstr(line, "N/A"))
        return false;
    if (is_cut_off(table)) {
        table->cut_off_line = table->line;
        return false;
    }
    size_t columns = table->layout.columns.count;
    if (!fits(table)) {
        flaw_note(&table->skipped, table->line, "it has %zu cell%s, but %s names %zu", table->cells.count,
                  PLURAL(table->cells.count), table->has_given_columns ? "--columns" : "the header", columns);
        return false;
    }
    text_copy(table->last_cell, sizeof(table->last_cell), table->cells.items[columns - 1]);
    table->rows++;
    return true;
}

static int refuse(struct log_table *table, struct error *err)
{
    if (!table->early_row.size && table->has_given_columns)
        return error_set(err, "%s has no row of readings", table->name);
    if (!table->early_row.size)
        return error_set(err, "%s is no recording, summary or nvidia-smi log", table->name);
    split_at_best(&table->cells, buffer_text(&table->early_row));
    if (table->has_given_columns)
        return error_set(err, "%s, line %ld has %zu cells, but --columns names %zu", table->name,
                         table->skipped.first_line, cells_filled(&table->cells), table->layout.columns.count);
    struct buffer names = {0};
    layout_suggest(&names, &table->cells);
    error_set(err, "%s has no header that names its columns, so line %ld is ambiguous. It looks like %.*s", table->name,
              table->skipped.first_line, TEXT_AT_MOST(400, buffer_text(&names)));
    buffer_free(&names);
    return error_advise(err, 0,
                        "Name them with --columns, as they were given to --query-gpu: for example "
                        "--columns timestamp,utilization.gpu,memory.used,power.draw. A - leaves one out.");
}

int log_table_next(struct log_table *table, struct error *err)
{
    table->follows_header = false;
    while (table->layout.separator || table->line < MOST_LINES_BEFORE_HEADER) {
        char *read = NULL;
        int status = table->pending ? 1 : line_reader_next(table->lines, &read, err);
        const char *line = table->pending ? table->pending : read;
        table->pending = NULL;
        if (status < 0)
            return -1;
        if (status == 0)
            break;
        table->line = line_reader_number(table->lines);
        if (take_row(table, line))
            return 1;
    }
    return table->layout.separator ? 0 : refuse(table, err);
}

void log_table_free(struct log_table *table)
{
    layout_free(&table->layout);
    cells_free(&table->cells);
    buffer_free(&table->header);
    buffer_free(&table->early_row);
}
