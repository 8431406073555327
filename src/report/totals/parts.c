#include "report/totals/parts.h"

#include <math.h>

#define ROOM_STEPS 32

struct splitter {
    const struct totals_columns *columns;
    const double *widths;
    double room, later_room; /* The second holds from the forced start on. */
};

static bool is_repeated(const struct totals_columns *columns, size_t place)
{
    enum totals_column_kind kind = columns->items[place].kind;
    return kind == COLUMN_RUN || (kind == COLUMN_STATE && columns->has_failure);
}

/* Adds a part with the repeated columns that stand before `place`, and returns their width. */
static double start_part(struct totals_parts *parts, const struct splitter *splitter, size_t place)
{
    struct integers *part = ARRAY_PUSH(*parts);
    double width = 0;
    *part = (struct integers){0};
    for (size_t i = 0; i < place; i++) {
        if (is_repeated(splitter->columns, i)) {
            *ARRAY_PUSH(*part) = (int)i;
            width += splitter->widths[i];
        }
    }
    return width;
}

/* A new part starts where a column does not fit, and at `forced` unless that is 0. */
static struct totals_parts split(const struct splitter *splitter, size_t forced)
{
    struct totals_parts parts = {0};
    double used = start_part(&parts, splitter, 0);
    for (size_t i = 0; i < splitter->columns->count; i++) {
        bool may_start = i && splitter->columns->items[i - 1].kind > COLUMN_STATE;
        if (may_start &&
            (i == forced || used + splitter->widths[i] > (i < forced ? splitter->room : splitter->later_room)))
            used = start_part(&parts, splitter, i);
        *ARRAY_PUSH(parts.items[parts.count - 1]) = (int)i;
        used += splitter->widths[i];
    }
    return parts;
}

static size_t count_parts(const struct splitter *splitter, size_t forced)
{
    struct totals_parts parts = split(splitter, forced);
    size_t count = parts.count;
    totals_parts_free(&parts);
    return count;
}

/* Gives the place where the job's own columns end and jobmeter's figures begin, or the reverse. */
static size_t border_of(const struct totals_columns *columns)
{
    for (size_t i = 1; i < columns->count; i++)
        if (columns->items[i - 1].kind > COLUMN_STATE && !columns->items[i].name != !columns->items[i - 1].name)
            return i;
    return 0;
}

struct totals_parts totals_parts_make(struct totals_view *view, double room,
                                      double (*width_of)(const struct totals_line *line, const char *text))
{
    double *widths = xcalloc(view->columns.count, sizeof(*widths));
    for (const struct totals_line *line; isfinite(room) && (line = totals_view_next(view));)
        for (size_t i = 0; i < line->cells.count; i++)
            widths[i] = fmax(widths[i], width_of(line, line->cells.items[i].text.data));
    struct splitter splitter = {&view->columns, widths, room, room};
    size_t fewest = count_parts(&splitter, 0), border = border_of(&view->columns);
    size_t forced = count_parts(&splitter, border) > fewest ? 0 : border;
    /* The narrowest room that needs no more parts leaves no column alone in the last. */
    for (int step = 1; fewest > 1 && step < ROOM_STEPS / 2; step++) {
        struct splitter narrower = {&view->columns, widths, room, room - step * room / ROOM_STEPS};
        if (count_parts(&narrower, forced) <= fewest)
            splitter = narrower;
    }
    struct totals_parts parts = split(&splitter, forced);
    free(widths);
    return parts;
}

void totals_parts_free(struct totals_parts *parts)
{
    ARRAY_EACH (part, *parts)
        free(part->items);
    free(parts->items);
}
