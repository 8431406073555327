#include "tui/layout.h"

#include "base/text.h"

#include <string.h>

#define WIDEST_TEXT 28
#define SHORTEST_BAR 5
#define LONGEST_BAR 12
#define LONGEST_METER 30
#define SHORTEST_HISTORY 8
#define LINES_AROUND_A_TABLE 2

static int larger(int a, int b)
{
    return a > b ? a : b;
}

static int least_width(const struct grid *grid, size_t index, bool is_kept)
{
    const struct column *column = &grid->columns[index];
    int width = 0;
    ARRAY_EACH (row, grid->rows)
        width = larger(width, text_columns(row->cells[index].text));
    width = width < WIDEST_TEXT ? width : WIDEST_TEXT;
    if (column->kind == COLUMN_HISTORY)
        return SHORTEST_HISTORY;
    /* An empty column is left out, such as NVLINK where no card has a link. */
    if (!width && !is_kept)
        return 0;
    return larger(width + (column->kind == COLUMN_BAR ? SHORTEST_BAR + 1 : 0), (int)strlen(column->heading) + is_kept);
}

static int spare_width(const struct widths *widths, int width)
{
    for (size_t i = 0; i < MAX_COLUMNS; i++)
        width -= widths->whole[i] ? widths->whole[i] + COLUMN_GAP : 0;
    return width + COLUMN_GAP;
}

static bool is_alarming(const struct grid *grid, size_t column)
{
    ARRAY_EACH (row, grid->rows)
        if (row->cells[column].is_alarming)
            return true;
    return false;
}

static bool drop_a_column(const struct grid *grid, size_t kept, struct widths *widths)
{
    size_t chosen = 0;
    int highest = 0;
    for (size_t i = 0; grid->columns[i].heading; i++) {
        if (widths->whole[i] && i != kept && grid->columns[i].drop_order >= larger(highest, 1) &&
            !is_alarming(grid, i)) {
            chosen = i;
            highest = grid->columns[i].drop_order;
        }
    }
    if (highest)
        widths->whole[chosen] = 0;
    return highest > 0;
}

struct widths layout_columns(const struct grid *grid, size_t kept, int width)
{
    struct widths widths = {.bar = SHORTEST_BAR};
    for (size_t i = 0; grid->columns[i].heading; i++)
        widths.whole[i] = least_width(grid, i, i == kept && grid->name);
    while (spare_width(&widths, width) < 0 && drop_a_column(grid, kept, &widths))
        ;
    int bars = 0, spare = larger(spare_width(&widths, width), 0);
    for (size_t i = 0; grid->columns[i].heading; i++)
        bars += widths.whole[i] && grid->columns[i].kind == COLUMN_BAR;
    /* Half of what is left goes to the bars, and the rest to the history. */
    int growth = bars ? spare / 2 / bars : 0, most = (grid->name ? LONGEST_BAR : LONGEST_METER) - SHORTEST_BAR;
    growth = growth < most ? growth : most;
    widths.bar += growth;
    spare -= growth * bars;
    for (size_t i = 0; grid->columns[i].heading; i++) {
        if (widths.whole[i] && grid->columns[i].kind == COLUMN_BAR)
            widths.whole[i] += growth;
        if (widths.whole[i] && grid->columns[i].kind == COLUMN_HISTORY)
            widths.whole[i] = SHORTEST_HISTORY + spare < HISTORY_LENGTH ? SHORTEST_HISTORY + spare : HISTORY_LENGTH;
    }
    return widths;
}

void layout_rows(const struct sheet *sheet, size_t focus, int lines, int *rows)
{
    memset(rows, 0, MAX_GRIDS * sizeof(*rows));
    /* Each table gets a row in turn. The one in focus comes first, and gets two. */
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        for (size_t turn = 0; turn <= sheet->grid_count; turn++) {
            size_t i = turn ? turn - 1 : focus;
            int cost = rows[i] ? 1 : 1 + LINES_AROUND_A_TABLE;
            if (!sheet->grids[i].name || (size_t)rows[i] == sheet->grids[i].rows.count || cost > lines)
                continue;
            rows[i]++;
            lines -= cost;
            has_grown = true;
        }
    }
}
