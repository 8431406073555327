/* Finds the words in which two commands differ. */
#pragma once

#include "base/lists.h"

/* It is a stretch of words that became another. A side is NULL where words were only added or removed. */
struct word_change {
    char *sides[2];
};

struct word_changes {
    struct word_change *items;
    size_t count, capacity;
};

/* A changed value comes with the option before it. An argument with spaces, such as a shell's script, counts as its
 * words. The caller frees the array and its texts. */
struct word_changes changed_words(const struct name_list *a, const struct name_list *b);
