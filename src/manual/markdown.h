/* The parts of Markdown that the manual's generated tables share. */
#pragma once

#include "base/buffer.h"

/* `text` is Markdown already. Only a bar is escaped, since it would begin another cell. */
void markdown_add_cell_text(struct buffer *page, const char *text);
/* Adds a link to a heading of the same page, by the anchor that GitHub gives it. */
void markdown_add_heading_link(struct buffer *page, const char *text, const char *heading);
