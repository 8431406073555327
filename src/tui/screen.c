#include "tui/screen.h"

#include "base/sort.h"
#include "base/text.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define NEARLY_FULL 0.95

void screen_note(struct top_screen *screen, const char *format, ...)
{
    char note[512];
    va_list args;
    va_start(args, format);
    text_vformat(note, sizeof(note), format, args);
    va_end(args);
    text_make_printable(note);
    *ARRAY_PUSH(screen->notes) = xstrdup(note);
}

struct grid *screen_add_grid(struct top_screen *screen, const char *name, const struct column *columns,
                             size_t sorted_by)
{
    screen->grids[screen->grid_count] = (struct grid){name, columns, sorted_by};
    return &screen->grids[screen->grid_count++];
}

static void write_quantity(struct cell *cell, double largest)
{
    if (cell->total > 0) {
        double unit = largest >= GIB ? GIB : MIB;
        int decimals = unit == GIB && cell->total < 100 * GIB;
        snprintf(cell->text, sizeof(cell->text), "%.*f/%.*f %s", decimals, cell->value / unit, decimals,
                 cell->total / unit, unit == GIB ? "GiB" : "MiB");
        return;
    }
    enum scale scale = cell->quantity == QUANTITY_TIME ? SCALE_TIME : SCALE_BYTES;
    snprintf(cell->text, sizeof(cell->text), "%s%s", format_beside(scale, cell->value, largest).text,
             cell->quantity == QUANTITY_RATE ? "/s" : "");
}

void screen_write_quantities(struct top_screen *screen)
{
    for (struct grid *grid = screen->grids; grid < screen->grids + screen->grid_count; grid++) {
        for (size_t i = 0; grid->columns[i].heading; i++) {
            double largest = 0;
            ARRAY_EACH (row, grid->rows)
                largest = fmax(largest, fmax(row->cells[i].value, row->cells[i].total));
            ARRAY_EACH (row, grid->rows)
                if (row->cells[i].quantity != QUANTITY_NONE)
                    write_quantity(&row->cells[i], largest);
        }
    }
}

void screen_free(struct top_screen *screen)
{
    for (size_t i = 0; i < screen->grid_count; i++)
        free(screen->grids[i].rows.items);
    ARRAY_EACH (note, screen->notes)
        free(*note);
    free((void *)screen->notes.items);
    free(screen->title);
    *screen = (struct top_screen){0};
}

struct row *grid_add_row(struct grid *grid)
{
    struct row *row = ARRAY_PUSH(grid->rows);
    row->place = grid->rows.count;
    return row;
}

struct order {
    size_t column;
    bool by_text, rises;
};

static int compare_rows(const void *a, const void *b, void *context)
{
    const struct order *order = context;
    const struct row *first = a, *second = b;
    const struct cell *left = &first->cells[order->column], *right = &second->cells[order->column];
    if (!order->by_text && isnan(left->value) != isnan(right->value))
        return isnan(left->value) ? 1 : -1;
    int sign = order->by_text ? strverscmp(left->text, right->text) : compare_numbers(left->value, right->value);
    if (sign)
        return (sign > 0) == order->rises ? 1 : -1;
    return (first->place > second->place) - (first->place < second->place);
}

void grid_sort(struct grid *grid, size_t column, bool reversed)
{
    bool by_text = grid->columns[column].kind == COLUMN_TEXT;
    struct order order = {column, by_text, (by_text || grid->columns[column].ascending) != reversed};
    if (grid->rows.count)
        qsort_r(grid->rows.items, grid->rows.count, sizeof(struct row), compare_rows, &order);
}

struct cell *put_text(struct row *row, const char *text)
{
    struct cell *cell = &row->cells[row->filled++];
    *cell = (struct cell){.value = NAN, .share = NAN};
    text_copy(cell->text, sizeof(cell->text), text ? text : "-");
    text_make_printable(cell->text);
    return cell;
}

struct cell *put_number(struct row *row, double value, const char *format, ...)
{
    struct cell *cell = put_text(row, NULL);
    va_list args;
    va_start(args, format);
    if (!isnan(value))
        text_vformat(cell->text, sizeof(cell->text), format, args);
    va_end(args);
    cell->value = value;
    return cell;
}

static struct cell *put_quantity(struct row *row, enum cell_quantity quantity, double value)
{
    struct cell *cell = put_text(row, NULL);
    cell->value = value;
    cell->quantity = isnan(value) ? QUANTITY_NONE : quantity;
    return cell;
}

struct cell *put_bytes(struct row *row, double bytes)
{
    return put_quantity(row, QUANTITY_BYTES, bytes);
}

void put_rate(struct row *row, double bytes_a_second)
{
    put_quantity(row, QUANTITY_RATE, round(bytes_a_second));
}

void put_time(struct row *row, double seconds)
{
    put_quantity(row, QUANTITY_TIME, seconds);
}

void put_percent_bar(struct row *row, double percent)
{
    put_number(row, percent, "%3.0f%%", percent)->share = percent / 100;
}

void put_memory_bar(struct row *row, double used, double total)
{
    struct cell *cell = put_bytes(row, used);
    cell->total = total;
    cell->share = total > 0 ? used / total : NAN;
    cell->is_alarming = cell->share > NEARLY_FULL;
}

void put_history(struct row *row, struct history history, double ceiling)
{
    put_text(row, "");
    for (size_t i = 0; i < HISTORY_LENGTH; i++)
        row->history.values[i] = ceiling > 0 ? (float)(history.values[i] / ceiling) : NAN;
}
