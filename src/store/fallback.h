/* The folder for runs when the default one cannot be written. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

const char *fallback_temporary_folder(void);
/* The caller frees the result. */
char *fallback_output_dir(void);
/* Makes the folder if needed. It lies in a shared place, so it must be this user's own. */
int fallback_output_dir_prepare(const char *path, struct error *err);
bool fallback_output_dir_is_ours(const char *path);
