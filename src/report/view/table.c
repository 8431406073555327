#include "report/view/table.h"

#include "base/text.h"
#include "report/field_words.h"

#include <math.h>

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
    else if (cell->is_number && value.field->unit != UNIT_NONE)
        cell->quantity = (struct detail_quantity){value.field->unit, figure.value, currency};
    else
        value_append_words(&cell->text, value, currency);
}

void detail_row_add_quantity(struct detail_row *row, enum unit unit, double value)
{
    struct detail_cell *cell = ARRAY_PUSH(row->cells);
    cell->is_number = true;
    cell->quantity = (struct detail_quantity){unit, value};
    if (unit == UNIT_NONE)
        buffer_add(&cell->text, format_number(value).text);
}

/* Cells of one group and one kind of quantity are compared with each other. */
static size_t group_of(const struct detail_table *table, const struct detail_row *row, const struct detail_cell *cell)
{
    /* Nobody can compare joules with watt-hours at a glance, even in different columns. */
    if (table->layout == DETAIL_GRID || (cell->quantity.unit == UNIT_JOULES && table->layout != DETAIL_SHEET))
        return 0;
    bool is_list = table->layout == DETAIL_LIST || table->layout == DETAIL_LONG_LIST;
    return (size_t)(is_list ? cell - row->cells.items : row - table->rows.items);
}

static void write_group(struct detail_table *table, size_t group, enum unit unit)
{
    ARRAY(struct detail_cell *) cells = {0};
    double largest = 0;
    ARRAY_EACH (row, table->rows)
        ARRAY_EACH (cell, row->cells)
            if (cell->quantity.unit == unit && group_of(table, row, cell) == group) {
                *ARRAY_PUSH(cells) = cell;
                largest = fmax(largest, fabs(cell->quantity.value));
            }
    ARRAY_EACH (cell, cells) {
        struct detail_quantity *quantity = &(*cell)->quantity;
        /* A value that stands alone reads as it does in the rest of the report. */
        struct quantity words = cells.count == 1
                                    ? unit_quantity(unit, quantity->value, quantity->currency)
                                    : unit_quantity_beside(unit, quantity->value, largest, quantity->currency);
        buffer_add(&(*cell)->text, words.text);
        quantity->unit = UNIT_NONE;
    }
    free((void *)cells.items);
}

static void write_quantities(struct detail_table *table)
{
    ARRAY_EACH (row, table->rows)
        ARRAY_EACH (cell, row->cells)
            if (cell->quantity.unit != UNIT_NONE)
                write_group(table, group_of(table, row, cell), cell->quantity.unit);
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
    write_quantities(table);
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
