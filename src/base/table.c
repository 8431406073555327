#include "base/table.h"

#include "base/memory.h"
#include "base/text.h"

#include <limits.h>
#include <string.h>

#define COLUMN_GAP 2
/* No cell can start with this, since cells are printable. */
#define BLANK_LINE '\n'

struct table_column {
    int width;
    bool is_right_aligned;
};

struct table {
    ARRAY(struct table_column) columns;
    int indent, first_column_limit;
    bool has_rows;
    struct buffer cells; /* Each cell ends with a NUL. One buffer keeps a table of many thousand runs small. */
};

struct table *table_new_without_headings(const char *alignments, int indent)
{
    struct table *table = xcalloc(1, sizeof(*table));
    *table = (struct table){.indent = indent, .first_column_limit = INT_MAX};
    for (; *alignments; alignments++)
        *ARRAY_PUSH(table->columns) = (struct table_column){.is_right_aligned = *alignments == '>'};
    return table;
}

static void add_cell(struct table *table, size_t column, const char *text)
{
    size_t start = table->cells.size;
    buffer_append(&table->cells, text, strlen(text) + 1);
    text_make_printable(table->cells.data + start);
    int width = text_columns(table->cells.data + start);
    if (width > table->columns.items[column].width && (column || width <= table->first_column_limit))
        table->columns.items[column].width = width;
}

struct table *table_new(const char *const *headings)
{
    struct table *table = table_new_without_headings("", 0);
    for (size_t i = 0; headings[i]; i++) {
        bool is_right_aligned = *headings[i] == '>';
        *ARRAY_PUSH(table->columns) = (struct table_column){.is_right_aligned = is_right_aligned};
        add_cell(table, i, headings[i] + is_right_aligned);
    }
    return table;
}

void table_limit_first_column(struct table *table, int width)
{
    table->first_column_limit = width;
}

void table_add_row(struct table *table, const char *const *cells)
{
    for (size_t i = 0; i < table->columns.count; i++)
        add_cell(table, i, cells[i]);
    table->has_rows = true;
}

void table_add_blank_line(struct table *table)
{
    buffer_append(&table->cells, &(char){BLANK_LINE}, 1);
}

static void append_spaces(struct buffer *out, int count)
{
    memset(buffer_reserve(out, (size_t)count), ' ', (size_t)count);
    buffer_truncate(out, out->size + (size_t)count);
}

/* Appends the line whose first cell is `cell`, and returns the first cell of the next line. */
static const char *append_line(struct buffer *out, const struct table *table, const char *cell)
{
    if (*cell == BLANK_LINE) {
        buffer_add(out, "\n");
        return cell + 1;
    }
    /* Spaces are written only before a cell that has text, so that no line ends with them. */
    int spaces = table->indent;
    ARRAY_EACH (column, table->columns) {
        int padding = column->width - text_columns(cell);
        spaces += column->is_right_aligned && padding > 0 ? padding : 0;
        if (*cell) {
            append_spaces(out, spaces);
            buffer_add(out, cell);
            spaces = 0;
        }
        if (padding < 0) {
            buffer_add(out, "\n");
            spaces = table->indent + column->width;
        }
        spaces += COLUMN_GAP + (!column->is_right_aligned && padding > 0 ? padding : 0);
        cell += strlen(cell) + 1;
    }
    buffer_add(out, "\n");
    return cell;
}

/* With a `stream`, `text` holds only one line at a time. */
static void write_and_free(struct table *table, struct buffer *text, FILE *stream)
{
    for (const char *cell = table->cells.data; table->has_rows && cell < table->cells.data + table->cells.size;) {
        cell = append_line(text, table, cell);
        if (stream) {
            fputs(text->data, stream);
            buffer_truncate(text, 0);
        }
    }
    free(table->columns.items);
    buffer_free(&table->cells);
    free(table);
}

void table_print_and_free(struct table *table, FILE *out)
{
    struct buffer line = {0};
    write_and_free(table, &line, out);
    buffer_free(&line);
}

void table_append_and_free(struct table *table, struct buffer *out)
{
    write_and_free(table, out, NULL);
}
