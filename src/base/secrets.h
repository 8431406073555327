/* Masks what looks like a secret, since people share reports. "***" takes the place of each. */
#pragma once

#include "base/buffer.h"
#include "base/lists.h"
#include "base/secrets/mask.h"

#include <stdbool.h>

/* `command` ends with NULL. The words of the result are valid UTF-8. */
struct name_list secrets_mask_command(char *const *command);
/* Does as secrets_mask_command, but words that only look random stay whole. */
struct name_list secrets_mask_command_keeping_random(char *const *command);
/* Masks text that is no part of a command. The caller frees the result. */
char *secrets_mask_text(const char *text);
/* Masks the values of tags. A tag is typed to be seen, so a value that only looks random stays. */
void secrets_mask_tags(struct tags *tags);
/* Masks the command and tags of a run, which may come from a file that holds more than these rules allow.
 * It ignores the environment, so that a report depends on its input alone. */
void secrets_mask_run(struct name_list *command, struct tags *tags, struct tags *tag_setting);
/* Returns whether `masked` holds a mask, and could have been `text` before. */
bool secrets_may_hide(const char *masked, const char *text);
/* The values of this process's secret variables are always masked. This adds another's, from environment_read. */
void secrets_add_environment(const struct buffer *variables);
