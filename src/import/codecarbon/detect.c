#include "import/codecarbon/detect.h"

#include "import/codecarbon/codecarbon.h"

#include <string.h>

#define MAX_TITLE_LINES 100
#define SEPARATORS ",;\t|"

static bool may_be_header(const char *line)
{
    return strcasestr(line, "energy") != NULL;
}

char codecarbon_read_header(struct codecarbon_layout *layout, struct cells *cells, const char *line)
{
    for (const char *separator = CELL_SEPARATORS; *separator && may_be_header(line); separator++) {
        if (!strchr(line, *separator))
            continue;
        cells_split(cells, line, *separator);
        /* A sentence or a line of code can hold the same words, but no figures stand among a header's. */
        if (cells_numeric(cells) <= 1 && !strpbrk(line, "={") && codecarbon_layout_of_header(layout, cells) &&
            (*separator != ' ' || layout->places[COLUMN_DURATION]))
            return *separator;
    }
    return 0;
}

char codecarbon_separator_of_row(struct cells *cells, const char *line)
{
    struct codecarbon_layout layout;
    for (const char *separator = SEPARATORS; *separator; separator++) {
        if (!strchr(line, *separator))
            continue;
        cells_split(cells, line, *separator);
        if (codecarbon_layout_of_row(&layout, cells, *separator))
            return *separator;
    }
    return 0;
}

/* --columns may be meant for another of the sources, so it claims only a table of its own width. */
static bool is_named_by(const char *columns, const struct cells *cells)
{
    struct cells names = {0};
    cells_split(&names, columns, ',');
    bool is_named = names.count >= cells_filled(cells) && names.count <= cells->count;
    cells_free(&names);
    return is_named;
}

bool codecarbon_owns(struct import_file *file)
{
    struct codecarbon_layout layout;
    struct cells cells = {0};
    char *head = xstrdup(file->head), *rest = head, *line;
    bool is_own = false;
    for (int i = 0; i < MAX_TITLE_LINES && !is_own && (line = strsep(&rest, "\n")); i++)
        is_own = codecarbon_read_header(&layout, &cells, line) || codecarbon_separator_of_row(&cells, line);
    if (is_own && file->options->columns)
        is_own = !is_named_by(file->options->columns, &cells);
    cells_free(&cells);
    free(head);
    return is_own;
}
