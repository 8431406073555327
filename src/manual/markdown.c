#include "manual/markdown.h"

#include <ctype.h>

void markdown_add_cell_text(struct buffer *page, const char *text)
{
    for (const char *c = text; *c; c++)
        buffer_printf(page, "%s%c", *c == '|' ? "\\" : "", *c);
}

void markdown_add_heading_link(struct buffer *page, const char *text, const char *heading)
{
    buffer_printf(page, "[%s](#", text);
    for (const unsigned char *c = (const unsigned char *)heading; *c; c++)
        if (isalnum(*c) || *c == '_' || *c == '-' || *c == ' ')
            buffer_printf(page, "%c", *c == ' ' ? '-' : tolower(*c));
    buffer_add(page, ")");
}
