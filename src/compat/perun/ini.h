/* INI files as Python's configparser reads them, which inih does not: keys without values, values that go on in
 * indented lines, no comments after a value, and % references. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/lists.h"
#include "base/memory.h"
#include "base/text_index.h"

#define INI_DEFAULT_SECTION "DEFAULT"

struct ini_section {
    char *name;
    struct tags entries; /* A value is as it was written, and is NULL for a bare key. */
    struct text_index places;
};

/* It is empty when zeroed. Sections and keys keep the order in which they first came. */
struct ini_document {
    ARRAY(struct ini_section) sections;
    struct text_index places;
};

/* These two return NULL if there is no such thing. The second takes a NULL section too. */
const struct ini_section *ini_find_section(const struct ini_document *document, const char *name);
const struct tag *ini_find_entry(const struct ini_section *section, const char *key);
/* Adds the section if it is new, which moves the others. */
struct ini_section *ini_edit_section(struct ini_document *document, const char *name);
void ini_set(struct ini_section *section, const char *key, const char *written);
void ini_free(struct ini_document *document);

/* Fills an empty document. Free it after a failure too. */
int ini_read(struct ini_document *document, const char *path, struct error *err);
void ini_append(struct buffer *out, const struct ini_document *document);
/* Appends `written` with its references to the section's other keys resolved. */
int ini_interpolate(struct buffer *out, const struct ini_document *document, const char *section, const char *written,
                    struct error *err);
/* Returns what must be written for a value to be read as `text`. The caller frees it. */
char *ini_escape(const char *text);
