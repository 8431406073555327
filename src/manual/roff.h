/* The parts of a man page. All text is plain, and is escaped here. */
#pragma once

#include "base/buffer.h"

void roff_begin(struct buffer *page, const char *name, int section, const char *summary);
void roff_section(struct buffer *page, const char *heading);
void roff_synopsis(struct buffer *page, const char *command, const char *arguments);
void roff_paragraph(struct buffer *page, const char *text);
/* The text keeps its line breaks and spaces. */
void roff_verbatim(struct buffer *page, const char *text);
/* Adds an entry to a list. `placeholder` and `fallback` may be NULL. */
void roff_entry(struct buffer *page, const char *term, const char *placeholder, const char *text, const char *fallback);
void roff_next_line(struct buffer *page, const char *text);
