/* Masks what looks like a secret, since people share reports. "***" takes the place of each. */
#pragma once

#include "base/buffer.h"

#include <jansson.h>

/* `command` ends with NULL. Returns an array of strings. */
json_t *secrets_mask_command(char *const *command);
/* For text that is no part of a command. The caller frees the result. */
char *secrets_mask_text(const char *text);
/* For KEY=VALUE. The key stays, and so does a hash that the key announces. The caller frees the result. */
char *secrets_mask_tag(const char *tag);
/* The values of this process's secret variables are always masked. This adds another's, from environment_read. */
void secrets_add_environment(const struct buffer *variables);
