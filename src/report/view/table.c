#include "report/view/table.h"

#include "base/text.h"
#include "report/field_words.h"

struct detail_row *detail_table_add_row(struct detail_table *table, const char *label)
{
    struct detail_row *row = ARRAY_PUSH(table->rows);
    row->label = text_duplicate(label);
    return row;
}

void detail_row_add_value(struct detail_row *row, struct value value, const char *currency)
{
    struct detail_cell *cell = ARRAY_PUSH(row->cells);
    struct figure figure = value.field ? value_figure(value) : figure_unset();
    cell->caveat = (struct caveat){figure.quality, figure_reason(figure)};
    cell->is_number = figure_known(figure);
    cell->is_unknown = !value.field || !value_is_known(value);
    if (cell->is_unknown)
        buffer_add(&cell->text, "unknown");
    else
        value_append_words(&cell->text, value, currency);
}

static void table_free(struct detail_table *table)
{
    ARRAY_EACH (row, table->rows) {
        ARRAY_EACH (cell, row->cells)
            buffer_free(&cell->text);
        free(row->cells.items);
        free(row->label);
    }
    free(table->rows.items);
    free(table->columns.items);
    name_list_free(&table->notes);
}

void detail_tables_add(struct detail_tables *tables, struct detail_table *table)
{
    if (table->rows.count)
        *ARRAY_PUSH(*tables) = *table;
    else
        table_free(table);
}

void detail_tables_free(struct detail_tables *tables)
{
    ARRAY_EACH (table, *tables)
        table_free(table);
    free(tables->items);
}
