#include "tui/controls.h"

#include "base/text.h"

static bool takes_focus(const struct grid *grid)
{
    return grid->name && grid->rows.count;
}

static size_t neighbour(size_t index, int step, size_t count)
{
    return (index + (step > 0 ? 1 : count - 1)) % count;
}

size_t controls_sorted_by(const struct controls *controls, const struct top_screen *screen, size_t grid)
{
    const struct column *columns = screen->grids[grid].columns;
    for (size_t i = 0; columns[i].heading; i++)
        if (text_equal(columns[i].heading, controls->choices[grid].heading))
            return i;
    return screen->grids[grid].first_sorted_by;
}

void controls_apply(struct controls *controls, struct top_screen *screen)
{
    for (size_t i = 0; i < screen->grid_count; i++)
        if (screen->grids[i].name)
            grid_sort(&screen->grids[i], controls_sorted_by(controls, screen, i), controls->choices[i].is_reversed);
    if (!takes_focus(&screen->grids[controls->focus]))
        controls_move_focus(controls, screen, 1);
}

void controls_move_focus(struct controls *controls, const struct top_screen *screen, int step)
{
    size_t next = controls->focus;
    for (size_t tries = 0; tries < screen->grid_count; tries++) {
        next = neighbour(next, step, screen->grid_count);
        if (takes_focus(&screen->grids[next])) {
            controls->focus = next;
            return;
        }
    }
}

void controls_move_sorting(struct controls *controls, const struct top_screen *screen, int step)
{
    const struct column *columns = screen->grids[controls->focus].columns;
    size_t count = 1, next = controls_sorted_by(controls, screen, controls->focus);
    while (columns[count].heading)
        count++;
    do
        next = neighbour(next, step, count);
    while (columns[next].kind == COLUMN_HISTORY);
    controls->choices[controls->focus] = (struct grid_choice){columns[next].heading};
}
