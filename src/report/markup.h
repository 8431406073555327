/* Text from outside, made to stay text inside markup. Broken UTF-8 and control characters become U+FFFD. */
#pragma once

#include "base/buffer.h"

/* Appends an element's content or a quoted attribute's value. */
void html_append_text(struct buffer *out, const char *text);
/* Appends `before`, and a JSON string that can stand in a script element. NULL gives null. */
void script_append_text(struct buffer *out, const char *before, const char *text);
/* Appends inline text or a table cell, in CommonMark with GitHub's extensions. Line breaks become spaces. */
void markdown_append_text(struct buffer *out, const char *text);
/* Appends a paragraph or a table cell. Control characters become '?', since LaTeX's fonts lack U+FFFD. */
void latex_append_text(struct buffer *out, const char *text);
/* Appends a cell and its comma. An apostrophe keeps a spreadsheet from running one that starts like a formula. */
void csv_append_cell(struct buffer *out, const char *text);
