/* Reads a text file as people save it: gzipped or not, with any line ending. Its encoding is the one that its
 * byte-order mark or the caller names, and otherwise UTF-8. Memory stays bounded whatever the file's size. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>

struct line_reader;

/* "-" is standard input. */
struct line_reader *line_reader_open(const char *path, struct error *err);
/* Opens a file that a program wrote line by line. `encoding` is the value of --encoding, or NULL. A run of zero bytes,
 * as a crash or a file server leaves it, ends a line here and is no error. */
struct line_reader *line_reader_open_log(const char *path, const char *encoding, struct error *err);
/* Reads a copy of `text`, which is UTF-8. */
struct line_reader *line_reader_open_text(const char *text);
bool line_reader_knows_encoding(const char *encoding);

/* Gives the next line as UTF-8 without its ending. The caller may change it, until the next call.
 * Returns 1, 0 at the end, or -1. */
int line_reader_next(struct line_reader *reader, char **line, struct error *err);
/* Offers the next lines, as far as they are in memory and whole, until `take` refuses one, which stays to be read.
 * This costs far less for each line. Returns how many were taken. */
long line_reader_offer(struct line_reader *reader, bool (*take)(void *context, const char *line), void *context);
/* Appends some of the text that comes next to `out`, at most to the end of a line, and with that ending as it is.
 * A line may then have any length. Returns 1, 0 at the end, or -1. */
int line_reader_next_part(struct line_reader *reader, struct buffer *out, struct error *err);
/* Copies the whole lines in about the next `bytes` bytes, each ended by '\n' alone, and leaves them to be read.
 * The caller frees the copy. Returns NULL on failure. */
char *line_reader_peek(struct line_reader *reader, size_t bytes, struct error *err);
long line_reader_number(const struct line_reader *reader);
/* Returns whether the last line had a line ending. Without one it may have been cut off. */
bool line_reader_line_was_ended(const struct line_reader *reader);
/* Returns whether a run of zero bytes came right before the last line, which may then lack its start, or before the
 * end. */
bool line_reader_line_follows_zeros(const struct line_reader *reader);
/* Returns whether the last line had an ending, and no zero bytes before it. */
bool line_reader_line_is_whole(const struct line_reader *reader);
/* Returns whether a gzip stream stopped before its end. */
bool line_reader_was_truncated(const struct line_reader *reader);
void line_reader_close(struct line_reader *reader);
