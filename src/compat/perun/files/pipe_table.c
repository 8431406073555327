#include "compat/perun/files/pipe_table.h"

#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"

#include <string.h>

/* A name can neither drive the terminal nor end its cell. */
static char *cell_text(const json_t *row, const char *column)
{
    const json_t *value = json_object_get(row, column);
    struct buffer cell = {0};
    for (const char *c = row ? json_text_at(value, "", "") : column; *c; c++)
        buffer_append(&cell, *c == '|' ? "\\|" : c, *c == '|' ? 2 : 1);
    char *text = xstrdup(buffer_text(&cell));
    buffer_free(&cell);
    text_make_printable(text);
    return text;
}

static void widen(json_t *widths, const json_t *row, const char *column)
{
    char *cell = cell_text(row, column);
    if (text_columns(cell) > json_integer_value(json_object_get(widths, column)))
        json_put_number(widths, column, text_columns(cell));
    free(cell);
}

/* Without a row, it prints the header. */
static void print_row(json_t *widths, const json_t *row, FILE *out)
{
    const char *column;
    json_t *width;
    json_object_foreach (widths, column, width) {
        char *cell = cell_text(row, column);
        fprintf(out, "| %*s%s ", (int)json_integer_value(width) - text_columns(cell), "", cell);
        free(cell);
    }
    fputs("|\n", out);
}

static int by_columns(const void *a, const void *b, void *order)
{
    int difference = 0;
    for (const char *const *column = (const char *const *)order; !difference && *column; column++)
        difference = strverscmp(json_text_at(json_object_get(*(json_t *const *)a, *column), "", ""),
                                json_text_at(json_object_get(*(json_t *const *)b, *column), "", ""));
    return difference;
}

void pipe_table_print(const json_t *rows, const char *const *order, FILE *out)
{
    json_t *widths = json_object(), **sorted = (json_t **)xcalloc(json_array_size(rows) + 1, sizeof(json_t *)), *row,
           *value;
    const char *column;
    size_t index;
    json_array_foreach (rows, index, row) {
        sorted[index] = row;
        json_object_foreach (row, column, value) {
            widen(widths, NULL, column);
            widen(widths, row, column);
        }
    }
    qsort_r((void *)sorted, json_array_size(rows), sizeof(json_t *), by_columns, (void *)order);
    print_row(widths, NULL, out);
    json_object_foreach (widths, column, value) {
        fputc('|', out);
        for (json_int_t i = 0; i <= json_integer_value(value); i++)
            fputc('-', out);
        fputc(':', out);
    }
    fputs("|\n", out);
    for (index = 0; index < json_array_size(rows); index++)
        print_row(widths, sorted[index], out);
    free((void *)sorted);
    json_decref(widths);
}
