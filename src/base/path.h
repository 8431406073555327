/* Paths as text, and the folders that they lead through. The caller frees each result. */
#pragma once

#include <stdbool.h>

/* Returns the path without its last part: "." for a bare name, and "/" for the root. */
char *path_parent(const char *path);
/* Returns the path if it exists, or else the nearest folder above it that exists. */
char *path_existing_part(const char *path);
/* Returns the absolute path, with its links left in, or NULL if the working folder has no name. */
char *path_absolute(const char *path);
/* Returns the absolute path with its links followed, or NULL. Unlike for realpath, its end need not exist. */
char *path_canonical(const char *path);
/* Returns a canonical path as it is reached from the working folder, if it lies beneath that. */
char *path_shortest(const char *path);
/* Returns whether `path` is `folder` or lies beneath it. Both are canonical. */
bool path_is_within(const char *path, const char *folder);
/* Returns the way to `path` from the folder that holds the file `from`. Both are canonical. */
char *path_relative(const char *path, const char *from);
