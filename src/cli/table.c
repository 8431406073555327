#include "cli/table.h"

#include "base/memory.h"
#include "base/text.h"

#include <libsmartcols.h>
#include <locale.h>

struct table {
    struct libscols_table *columns;
};

struct table *table_new(const char *const *headings)
{
    /* Otherwise the library shows names that are not ASCII as escapes. */
    setlocale(LC_CTYPE, "");
    struct table *table = xcalloc(1, sizeof(*table));
    table->columns = scols_new_table();
    scols_table_set_column_separator(table->columns, "  ");
    scols_table_set_termforce(table->columns, SCOLS_TERMFORCE_NEVER);
    for (; *headings; headings++) {
        bool right = **headings == '>';
        scols_table_new_column(table->columns, *headings + right, 0, right ? SCOLS_FL_RIGHT : 0);
    }
    return table;
}

void table_add_row(struct table *table, const char *const *cells)
{
    struct libscols_line *line = scols_table_new_line(table->columns, NULL);
    for (size_t i = 0; i < scols_table_get_ncols(table->columns); i++) {
        char *cell = xstrdup(cells[i]);
        text_make_printable(cell);
        scols_line_set_data(line, i, cell);
        free(cell);
    }
}

void table_print_and_free(struct table *table)
{
    scols_print_table(table->columns);
    scols_unref_table(table->columns);
    free(table);
}
