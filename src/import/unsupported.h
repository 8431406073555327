/* Files that jobmeter knows but does not read. Each function returns true if it has set an error that names the file.
 */
#pragma once

#include "base/error.h"

#include <stdbool.h>

/* `head` is the file's first text. */
bool unsupported_explain(const char *name, const char *head, struct error *err);
/* Does the same for the kinds that would pass for a table of GPU readings, and so are tested before any reader. */
bool unsupported_explain_lookalike(const char *name, const char *head, struct error *err);
/* Does the same for a plain file that is no text, by its first bytes. */
bool unsupported_explain_binary(const char *path, struct error *err);
