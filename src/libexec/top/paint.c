#include "libexec/top/paint.h"

#include "base/text.h"
#include "tui/layout.h"

#include <curses.h>
#include <langinfo.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

/* The full block is left out, since it would join the rows. */
#define HEIGHTS 7
/* Notes give way to the tables in a short terminal. */
#define LINES_FOR_A_TABLE 4

enum colour {
    COLOUR_BAR = 1,
    COLOUR_ALARM,
    COLOUR_HISTORY,
};

static const struct glyphs {
    const char *full, *empty, *rising, *falling;
    const char *heights[HEIGHTS];
} unicode = {"▇", "·", "▲", "▼", {"▁", "▂", "▃", "▄", "▅", "▆", "▇"}},
  ascii = {"#", ".", "^", "v", {"_", ".", ":", "-", "=", "*", "#"}}, *glyphs = &ascii;

void paint_prepare(void)
{
    if (text_equal(nl_langinfo(CODESET), "UTF-8"))
        glyphs = &unicode;
    const char *refusal = getenv("NO_COLOR");
    if (!has_colors() || (refusal && *refusal))
        return;
    start_color();
    short background = use_default_colors() == OK ? -1 : COLOR_BLACK;
    init_pair(COLOUR_BAR, COLOR_GREEN, background);
    init_pair(COLOUR_ALARM, COLOR_RED, background);
    init_pair(COLOUR_HISTORY, COLOR_CYAN, background);
}

/* Cuts the text to `width`, and to the screen, at whose edge ncurses would wrap. */
static void put(int y, int x, int width, attr_t style, const char *text)
{
    char shown[1024];
    text_copy(shown, sizeof(shown), text);
    text_make_printable(shown);
    if (glyphs == &ascii)
        text_make_ascii(shown);
    int bytes = (int)text_size_within_columns(shown, width < COLS - x ? width : COLS - x);
    attrset(style);
    if (y < LINES && bytes)
        mvaddnstr(y, x, shown, bytes);
}

static void put_right(int y, int x, int width, attr_t style, const char *text)
{
    /* A number without its last digits would be another number. */
    int padding = width - text_columns(text);
    if (x + width <= COLS)
        put(y, x + (padding > 0 ? padding : 0), width, style, text);
}

static void paint_bar(int y, int x, int width, const struct cell *cell)
{
    if (isnan(cell->share))
        return;
    long full = lround(fmax(fmin(cell->share, 1), 0) * width);
    for (int i = 0; i < width; i++)
        put(y, x + i, 1, i < full ? COLOR_PAIR(cell->is_alarming ? COLOUR_ALARM : COLOUR_BAR) : A_DIM,
            i < full ? glyphs->full : glyphs->empty);
}

static void paint_history(int y, int x, int width, const struct history *history)
{
    for (int i = 0; i < width; i++) {
        double share = history->values[HISTORY_LENGTH - width + i];
        if (!isnan(share))
            put(y, x + i, 1, COLOR_PAIR(COLOUR_HISTORY),
                glyphs->heights[lround(fmax(fmin(share, 1), 0) * (HEIGHTS - 1))]);
    }
}

static void paint_row(int y, const struct grid *grid, const struct widths *widths, const struct row *row)
{
    for (int i = 0, x = 0; grid->columns[i].heading; i++) {
        const struct cell *cell = &row->cells[i];
        enum column_kind kind = grid->columns[i].kind;
        attr_t style = cell->is_alarming ? COLOR_PAIR(COLOUR_ALARM) | A_BOLD : A_NORMAL;
        int width = widths->whole[i];
        if (!width)
            continue;
        if (kind == COLUMN_BAR)
            paint_bar(y, x, widths->bar, cell);
        if (kind == COLUMN_HISTORY)
            paint_history(y, x, width, &row->history);
        else if (kind == COLUMN_TEXT)
            put(y, x, width, style, cell->text);
        else
            put_right(y, x, width, style, cell->text);
        x += width + COLUMN_GAP;
    }
}

static void paint_headings(int y, const struct grid *grid, const struct widths *widths, size_t sorted_by,
                           bool is_reversed, attr_t style)
{
    attrset(style);
    mvhline(y, 0, ' ' | style, COLS);
    for (int i = 0, x = 0; grid->columns[i].heading; i++) {
        const struct column *column = &grid->columns[i];
        bool rises = (column->kind == COLUMN_TEXT || column->ascending) != is_reversed;
        bool is_right = column->kind == COLUMN_NUMBER || column->kind == COLUMN_HISTORY;
        char heading[64];
        snprintf(heading, sizeof(heading), "%s%s", column->heading,
                 (size_t)i != sorted_by ? "" : (rises ? glyphs->rising : glyphs->falling));
        if (!widths->whole[i])
            continue;
        (is_right ? put_right : put)(y, x, widths->whole[i], style, heading);
        x += widths->whole[i] + COLUMN_GAP;
    }
}

/* The line above the headings says what does not fit. Returns the next free line. */
static int paint_table(int y, const struct sheet *sheet, struct controls *controls, size_t index, int rows)
{
    const struct grid *grid = &sheet->grids[index];
    struct grid_choice *choice = &controls->choices[index];
    size_t sorted_by = controls_sorted_by(controls, sheet, index);
    struct widths widths = layout_columns(grid, sorted_by, COLS);
    int count = (int)grid->rows.count;
    choice->page = rows;
    choice->top = choice->top > count - rows ? count - rows : choice->top < 0 ? 0 : choice->top;
    char range[64];
    snprintf(range, sizeof(range), "%d-%d of %d %s", choice->top + 1, choice->top + rows, count, grid->name);
    if (rows < count)
        put_right(y, 0, COLS, A_DIM, range);
    paint_headings(y + 1, grid, &widths, sorted_by, choice->is_reversed, index == controls->focus ? A_REVERSE : A_BOLD);
    for (int i = 0; i < rows; i++)
        paint_row(y + 2 + i, grid, &widths, &grid->rows.items[choice->top + i]);
    return y + 2 + rows;
}

static int paint_meters(int y, const struct grid *grid)
{
    struct widths widths = layout_columns(grid, 0, COLS);
    ARRAY_EACH (row, grid->rows)
        paint_row(y++, grid, &widths, row);
    return y;
}

void paint(const struct sheet *sheet, struct controls *controls)
{
    static const char start[] = "jobmeter top: ";
    int y = 1, last = LINES - 1, rows[MAX_GRIDS];
    erase();
    put(0, 0, COLS, A_NORMAL, start);
    put(0, (int)strlen(start), COLS, A_BOLD, sheet->title);
    for (size_t i = 0; i < sheet->grid_count; i++)
        if (!sheet->grids[i].name)
            y = paint_meters(y, &sheet->grids[i]);
    ARRAY_EACH (note, sheet->notes)
        if (y < last - LINES_FOR_A_TABLE)
            put(y++, 0, COLS, A_NORMAL, *note);
    layout_rows(sheet, controls->focus, last - y, rows);
    for (size_t i = 0; i < sheet->grid_count; i++)
        if (rows[i])
            y = paint_table(y, sheet, controls, i, rows[i]);
    if (y <= last)
        put(last, 0, COLS, A_DIM, "q quit   Tab next table   Left/Right sort   r reverse   Up/Down scroll");
    refresh();
}
