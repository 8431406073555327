/* The command line of another process. */
#pragma once

#include "base/buffer.h"

#include <stdbool.h>
#include <sys/types.h>

/* Replaces `text` with the process's arguments, each of which ends with a NUL. Returns false, and leaves `text` empty,
 * if there are none, as for a zombie, or if they take more than `limit` bytes. */
bool command_line_read(pid_t pid, size_t limit, struct buffer *text);
/* Returns the arguments in `text` as an array that ends with NULL and points into `text`. The caller frees the array.
 */
char **command_line_split(const struct buffer *text);
