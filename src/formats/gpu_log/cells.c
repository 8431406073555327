#include "formats/gpu_log/cells.h"

#include "base/text.h"

#include <ctype.h>
#include <string.h>

/* Text that was copied from a web page, or saved in some locales, has spaces that do not break. */
static void copy_with_plain_spaces(struct buffer *out, const char *line)
{
    buffer_truncate(out, 0);
    buffer_add(out, line);
    char *to = out->data;
    for (const char *from = line; *from;) {
        size_t width = *from == '\xC2' && from[1] == '\xA0'                        ? 2
                       : *from == '\xE2' && text_starts_with(from, "\xE2\x80\xAF") ? 3
                                                                                   : 0;
        *to++ = (char)(width ? ' ' : *from);
        from += width ? width : 1;
    }
    *to = '\0';
}

/* Ends the cell at `start`, and returns where the next begins, or NULL. */
static char *end_cell(char *start, char separator)
{
    char *from = start + strspn(start, " "), *to = start;
    bool is_quoted = *from == '"';
    for (from += is_quoted; *from; from++) {
        if (is_quoted && *from == '"' && *++from != '"')
            is_quoted = false;
        if (!*from || (!is_quoted && (*from == separator || (separator == ' ' && *from == '\t'))))
            break;
        *to++ = *from;
    }
    char *next = *from ? from + 1 : NULL;
    *to = '\0';
    return next;
}

void cells_split(struct cells *cells, const char *line, char separator)
{
    copy_with_plain_spaces(&cells->text, line);
    cells->count = 0;
    for (char *start = cells->text.data, *next; start; start = next) {
        next = end_cell(start, separator);
        char *cell = text_trim(start);
        if (*cell || separator != ' ')
            *ARRAY_PUSH(*cells) = cell;
    }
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
