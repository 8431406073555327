/* Files and folders. Unless there is a struct error, a failure leaves its cause in errno. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/lists.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/types.h>

/* Reads the start of a file, in one call, as a string without trailing newlines. */
bool file_read_short(const char *path, char *text, size_t size);
bool file_read_u64(const char *path, uint64_t *value);
/* Reads a whole file, and refuses one of more than `limit` bytes with EFBIG. */
bool file_read_all(const char *path, size_t limit, struct buffer *out);

/* Returns how much was written, which is less than `size` only after an error. */
size_t file_write_all(int fd, const void *data, size_t size);
/* Appends to `copy` what lies beyond its end in `original`. The copy must not be open with O_APPEND. */
bool file_append_missing_part(int original, int copy);

bool file_is_same(const struct stat *a, const struct stat *b);
bool file_exists(const char *path);
bool file_is_regular(const char *path);
/* Returns the absolute path of a program on PATH, or NULL. The caller frees it. */
char *file_find_program(const char *name);
bool folder_exists(const char *path);
/* Creates the folder and any missing ones above it, as mkdir -p does. */
int folder_create(const char *path, struct error *err);
/* Does as folder_create, but only this user may enter the new folders. */
int folder_create_private(const char *path, struct error *err);
/* A folder that cannot be read does not count as empty. */
bool folder_is_empty(const char *path);

/* Lists a folder in natural order ("cpu2" before "cpu10"), without "." and "..". */
bool folder_list(const char *path, struct name_list *names);
