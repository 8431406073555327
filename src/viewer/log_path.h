/* A viewer's log path, which is a folder, or a URL such as gs://bucket/run. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

bool log_path_is_url(const char *path);
bool log_path_is_in_bucket(const char *path);
/*
 * Returns the one spelling by which paths are compared: no trailing slash, and a folder's real path, even if it is
 * gone. The caller frees it.
 */
char *log_path_normalize(const char *path);
/* Checks that a viewer can be made for a normalized path. */
int log_path_check(const char *path, struct error *err);
/* Returns "gs://bucket". The caller frees it. */
char *log_path_bucket(const char *path);
