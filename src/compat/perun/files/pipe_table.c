#include "compat/perun/files/pipe_table.h"

#include "base/memory.h"
#include "base/text.h"

#include <string.h>

struct column {
    const char *title;
    int width;
};

struct columns {
    struct column *items;
    size_t count, capacity;
};

struct tags *pipe_table_add_row(struct pipe_table *table)
{
    return ARRAY_PUSH(*table);
}

void pipe_table_free(struct pipe_table *table)
{
    ARRAY_EACH (row, *table)
        tags_free(row);
    free(table->items);
}

static const char *cell_in(const struct tags *row, const char *title)
{
    return text_or(tags_get(row, title), "");
}

/* A name can neither drive the terminal nor end its cell. */
static char *escaped(const char *text)
{
    struct buffer cell = {0};
    for (const char *c = text; *c; c++)
        buffer_append(&cell, *c == '|' ? "\\|" : c, *c == '|' ? 2 : 1);
    char *safe = xstrdup(buffer_text(&cell));
    buffer_free(&cell);
    text_make_printable(safe);
    return safe;
}

static void widen(struct column *column, const char *text)
{
    char *cell = escaped(text);
    if (text_columns(cell) > column->width)
        column->width = text_columns(cell);
    free(cell);
}

static struct column *find_or_add_column(struct columns *columns, const char *title)
{
    ARRAY_EACH (known, *columns)
        if (text_equal(known->title, title))
            return known;
    struct column *column = ARRAY_PUSH(*columns);
    column->title = title;
    widen(column, title);
    return column;
}

/* Without a row, it prints the header. */
static void print_row(const struct columns *columns, const struct tags *row, FILE *out)
{
    ARRAY_EACH (column, *columns) {
        char *cell = escaped(row ? cell_in(row, column->title) : column->title);
        fprintf(out, "| %*s%s ", column->width - text_columns(cell), "", cell);
        free(cell);
    }
    fputs("|\n", out);
}

static int by_columns(const void *a, const void *b, void *order)
{
    int difference = 0;
    for (const char *const *title = (const char *const *)order; !difference && *title; title++)
        difference = strverscmp(cell_in(a, *title), cell_in(b, *title));
    return difference;
}

void pipe_table_print(struct pipe_table *table, const char *const *order, FILE *out)
{
    struct columns columns = {0};
    ARRAY_EACH (row, *table)
        ARRAY_EACH (cell, *row)
            widen(find_or_add_column(&columns, cell->key), cell->value);
    if (table->count)
        qsort_r(table->items, table->count, sizeof(*table->items), by_columns, (void *)order);
    print_row(&columns, NULL, out);
    ARRAY_EACH (column, columns) {
        fputc('|', out);
        for (int i = 0; i <= column->width; i++)
            fputc('-', out);
        fputc(':', out);
    }
    fputs("|\n", out);
    ARRAY_EACH (row, *table)
        print_row(&columns, row, out);
    free(columns.items);
}
