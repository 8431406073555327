#include "import/cells.h"

#include "base/text.h"

#include <ctype.h>
#include <string.h>

/* Text that was copied from a web page, or saved in some locales, has spaces that do not break. */
static size_t width_of_space(const char *text)
{
    return text_starts_with(text, "\xC2\xA0") ? 2 : text_starts_with(text, "\xE2\x80\xAF") ? 3 : 0;
}

/* Copies the cell at `from` to `*out`, moves that to its end, and returns the separator or the end of the line. */
static const char *copy_cell(const char *from, char separator, char **out)
{
    char *to = *out;
    const char also = (char)(separator == ' ' ? '\t' : separator);
    while (*from == ' ')
        from++;
    bool is_quoted = *from == '"';
    for (from += is_quoted;; from++) {
        /* Every byte of a log passes here, and digits and letters are most of them. */
        while ((signed char)*from > ',' && *from != separator)
            *to++ = *from++;
        if (is_quoted && *from == '"' && *++from != '"')
            is_quoted = false;
        if (!*from || (!is_quoted && (*from == separator || *from == also)))
            break;
        size_t space = *from & 0x80 ? width_of_space(from) : 0;
        *to++ = (char)(space ? ' ' : *from);
        from += space ? space - 1 : 0;
    }
    *out = to;
    return from;
}

void cells_split(struct cells *cells, const char *line, char separator)
{
    char *to = buffer_reserve(&cells->text, strlen(line) + 1);
    cells->count = 0;
    do {
        char *cell = to;
        line = copy_cell(line, separator, &to);
        while (to > cell && text_is_blank(to[-1]))
            to--;
        *to++ = '\0';
        while (text_is_blank(*cell))
            cell++;
        if (cells->count == cells->capacity)
            ARRAY_RESERVE(*cells, cells->count + 1);
        if (*cell || separator != ' ')
            cells->items[cells->count++] = cell;
    } while (*line++);
}

/* Only a quote at a cell's start opens it. */
bool cells_end_within_quotes(const char *line, char separator)
{
    bool is_open = false;
    for (const char *quote = line; (quote = strchr(quote, '"')); quote++) {
        if (is_open && quote[1] == '"')
            quote++;
        else
            is_open = !is_open && (quote == line || quote[-1] == separator);
    }
    return is_open;
}

size_t cells_filled(const struct cells *cells)
{
    size_t count = cells->count;
    while (count && !*cells->items[count - 1])
        count--;
    return count;
}

size_t cells_numeric(const struct cells *cells)
{
    size_t count = 0;
    ARRAY_EACH (cell, *cells)
        count += isdigit((unsigned char)**cell) != 0;
    return count;
}

void cells_free(struct cells *cells)
{
    free((void *)cells->items);
    buffer_free(&cells->text);
}

bool cell_is_one_of(const char *cell, const char *const *words)
{
    while (*words && strcasecmp(cell, *words) != 0)
        words++;
    return *words != NULL;
}

bool cell_is_absent(const char *cell)
{
    static const char *const words[] = {
        "", "-", "--", "n/a", "na", "#n/a", "nan", "null", "none", "err!", "not supported", "unknown error", NULL};
    /* No such word starts with a digit or is longer than this, which spares comparing most cells. */
    if (isdigit((unsigned char)*cell) || (*cell != '[' && strlen(cell) > strlen("not supported")))
        return false;
    /* nvidia-smi puts the driver's errors in brackets: [N/A], [GPU is lost]. */
    return (*cell == '[' && text_ends_with(cell, "]")) || cell_is_one_of(cell, words);
}

bool cell_seems_cut(const char *cell, const char *above)
{
    size_t digits = strspn(cell, "0123456789"), digits_above = strspn(above, "0123456789");
    if (!digits_above)
        return strlen(cell) < strlen(above) && text_starts_with(above, cell);
    return above[digits_above] ? strlen(cell + digits) < strlen(above + digits_above) : strlen(cell) < digits_above;
}
