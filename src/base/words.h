/* A command line, as a list of words. */
#pragma once

#include "base/file.h"

void words_add(struct name_list *words, const char *format, ...) PRINTF_LIKE(2);
/* `more` ends with NULL. */
void words_add_all(struct name_list *words, const char *const *more);
/* Returns the words as exec takes them. The array is valid until the list changes. */
char **words_argv(struct name_list *words);
/* Shows the command as one could type it. */
void words_print(const struct name_list *words);
