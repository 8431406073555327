/* Masks what looks like a secret in a command line, since people share reports. */
#pragma once

#include <jansson.h>

/* `command` ends with NULL. Returns an array of strings, with "***" in place of each secret. */
json_t *secrets_mask_command(char *const *command);
