/* Small string tools, and the cleaning of text that comes from outside. */
#pragma once

#include "base/buffer.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

#define DIGITS "0123456789"
#define ESCAPE '\x1b'

/* Unlike isdigit this is no call, which matters where every row of a log passes. */
static inline bool text_is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline bool text_is_blank(char c)
{
    return c == ' ' || c == '\t';
}

bool text_equal(const char *a, const char *b);
static inline const char *text_or(const char *text, const char *fallback)
{
    return text ? text : fallback;
}

/* Gives NULL for NULL. */
char *text_duplicate(const char *text);
/* Replaces a text that `owner` owns by a copy of `text`, which may be NULL. */
void text_set(char **owner, const char *text);
void text_setf(char **owner, const char *format, ...) PRINTF_LIKE(2);
/* Both texts are NULL or are clauses with "; " between them. Adds those that `*owner` lacks, and returns whether there
 * were any. */
bool text_add_clauses(char **owner, const char *clauses);
bool text_starts_with(const char *text, const char *prefix);
/* Returns what follows the prefix, or NULL if the text does not start with it. */
const char *text_after_prefix(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
/* `words` ends with NULL. */
bool text_is_one_of(const char *text, const char *const *words);
/* Returns the second text of the pair whose first is `key`, or else `fallback`. */
const char *text_look_up(const char *key, const char *const pairs[][2], size_t count, const char *fallback);
const char *text_basename(const char *path);
/* Returns the size of the longest start of `text` that has at most `most` bytes and splits no UTF-8 character. */
int text_fitting_size(const char *text, size_t most);
/* Gives that start as the two arguments of "%.*s". A plain "%.60s" can split a character. */
#define TEXT_AT_MOST(most, text) text_fitting_size(text, most), (text)
/* These two cut to fit, between characters, and always terminate. */
void text_copy(char *to, size_t size, const char *from);
void text_vformat(char *to, size_t size, const char *format, va_list args) __attribute__((format(printf, 3, 0)));
char *text_trim(char *text);

/* Appends `text` with U+FFFD in place of each byte that is not UTF-8. */
void text_append_utf8(struct buffer *out, const char *text);
/* Returns the same as a copy, which the caller frees. */
char *text_as_utf8(const char *text);
/* Returns the size of the character at `text` if it can drive a terminal or turn a line around, or else 0. */
size_t text_control_size(const char *text);
/* Replaces control characters and broken UTF-8 with '?', so that a name cannot drive a terminal. */
void text_make_printable(char *text);
/* Replaces each character outside ASCII with as many '?' as it has columns, for a terminal that lacks UTF-8. */
void text_make_ascii(char *text);
/* Returns how many columns of a terminal `text` fills, whatever the locale: two for a wide character such as a Chinese
 * one or an emoji, and none for a combining mark. */
int text_columns(const char *text);
/* Returns the size in bytes of the longest start of `text` that fills at most `most_columns`. */
size_t text_size_within_columns(const char *text, int most_columns);
/* Appends a printable paragraph for an 80-column terminal: `start`, then `text`, with later lines indented to match. */
void text_append_wrapped(struct buffer *out, const char *start, const char *text);
/* Appends `word` so that a shell reads it back as one word. */
void text_append_quoted(struct buffer *out, const char *word);

/* Returns whether `typed` is probably a misspelling of `known`. Ignores case, and takes '-' for '_'. */
bool text_resembles(const char *typed, const char *known);
