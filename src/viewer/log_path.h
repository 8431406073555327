/* Where a viewer's logs are: a folder, or a URL such as gs://bucket/run. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

bool log_path_is_url(const char *path);
bool log_path_is_in_bucket(const char *path);
/* The one spelling by which paths are compared: no trailing slash, and a folder's real path, even if it is gone.
 * The caller frees it. */
char *log_path_normalize(const char *path);
/* Whether a viewer can be made for a normalized path. */
int log_path_check(const char *path, struct error *err);
/* "gs://bucket". The caller frees it. */
char *log_path_bucket(const char *path);
