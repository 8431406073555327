/* A titled list of labelled texts, such as the findings or the checks. */
#pragma once

#include "base/memory.h"

struct view_item {
    char label[16];
    char *text;
    const char *tone; /* It is a CSS class: "good", "info", "warning", "critical" or "". */
};

struct view_list {
    const char *title;
    ARRAY(struct view_item) entries;
};

/* Takes over `text`. */
void view_list_add(struct view_list *list, const char *label, const char *tone, char *text);
