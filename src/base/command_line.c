#include "base/command_line.h"

#include "base/file.h"
#include "base/memory.h"

#include <stdio.h>
#include <string.h>

bool command_line_read(pid_t pid, size_t limit, struct buffer *text)
{
    char path[32];
    snprintf(path, sizeof(path), "/proc/%d/cmdline", (int)pid);
    if (!file_read_all(path, limit, text))
        buffer_truncate(text, 0);
    return text->size > 0;
}

char **command_line_split(const struct buffer *text)
{
    ARRAY(char *) words = {0};
    for (size_t at = 0; at < text->size; at += strlen(text->data + at) + 1)
        *ARRAY_PUSH(words) = text->data + at;
    *ARRAY_PUSH(words) = NULL;
    return words.items;
}
