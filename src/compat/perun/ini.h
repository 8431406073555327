/* INI files as Python's configparser reads them, which inih does not: keys without values, values that go on in
 * indented lines, no comments after a value, and % references.
 * A document is an object of sections, each an object of texts as they were written, with null for a bare key. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#include <jansson.h>

#define INI_DEFAULT_SECTION "DEFAULT"

/* NULL after an error. */
json_t *ini_read(const char *path, struct error *err);
void ini_append(struct buffer *out, const json_t *document);
/* Appends `written` with its references to the section's other keys resolved. */
int ini_interpolate(struct buffer *out, const json_t *document, const char *section, const char *written,
                    struct error *err);
/* What must be written for a value to be read as `text`. The caller frees it. */
char *ini_escape(const char *text);
