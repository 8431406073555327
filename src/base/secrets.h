/* Masks what looks like a secret, since people share reports. "***" takes the place of each. */
#pragma once

#include "base/buffer.h"

#include <jansson.h>

/* `command` ends with NULL. Returns an array of strings. */
json_t *secrets_mask_command(char *const *command);
/* For text that is no part of a command. The caller frees the result. */
char *secrets_mask_text(const char *text);
/* Masks the values of an object. A hash that its key announces stays. */
void secrets_mask_tags(json_t *tags);
/* Masks the command and tags of a summary's "run", which may come from a file that holds more than these rules allow.
 * It ignores the environment, so that a report depends on its input alone. */
void secrets_mask_run(json_t *run);
/* The values of this process's secret variables are always masked. This adds another's, from environment_read. */
void secrets_add_environment(const struct buffer *variables);
