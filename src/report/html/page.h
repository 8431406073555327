/* The frame of an HTML page that is one file and asks nothing of the network. web/page.css has its classes. */
#pragma once

#include "base/buffer.h"
#include "report/embedded.h"

/* Appends all up to and including <main>. `title` is plain text. `script` is the only one that may run, or NULL. */
void html_page_begin(struct buffer *out, const char *title, const struct embedded *script);
/* Begins a page whose script asks its own server for more. */
void html_live_page_begin(struct buffer *out, const char *title, const struct embedded *script);
/* `script` must be the one that the page began with. */
void html_page_end(struct buffer *out, const struct embedded *script);
/* These two take several scripts, which end with NULL and run in their order. */
void html_page_begin_with_scripts(struct buffer *out, const char *title, const struct embedded *const *scripts);
void html_page_end_with_scripts(struct buffer *out, const struct embedded *const *scripts);
/* Opens a <table> in a <div> that the keyboard can reach and scroll. `label` is plain text, which names the table to
 * a screen reader. `classes` are for the <div>, and may be empty. */
void html_table_begin(struct buffer *out, const char *classes, const char *label);
/* Appends `before`, the escaped `text`, and `after`. */
void html_append_between(struct buffer *out, const char *before, const char *text, const char *after);
