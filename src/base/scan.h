/* Scanning of the kernel's text files. Nothing here allocates. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Reads a decimal number after any blanks on the same line, and moves the cursor past it. */
bool scan_u64(const char **cursor, uint64_t *value);
/* Reads up to `count` numbers, and returns how many there were. */
size_t scan_u64s(const char **cursor, uint64_t *values, size_t count);
/* Copies the next blank-separated word of the line, cut to fit. */
bool scan_word(const char **cursor, char *word, size_t size);
void scan_skip_words(const char **cursor, int count);

/* Returns the start of the next line, or NULL at the end. */
const char *scan_next_line(const char *text);
/* Returns what follows `key` on the first line that starts with it, or NULL. */
const char *scan_after_key(const char *text, const char *key);
/* Reads the number that follows `key`. The key includes its separator: "MemTotal:", "oom_kill ". */
bool scan_keyed_u64(const char *text, const char *key, uint64_t *value);
/* Gives the kibibytes after `key` as bytes, or `fallback` if there are none. */
double scan_keyed_kib(const char *text, const char *key, double fallback);
/* Gives `fallback` unless all of `text` is a count that fits an int. `text` may be NULL. */
int scan_whole_count(const char *text, int fallback);
