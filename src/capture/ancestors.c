#include "capture/ancestors.h"

#include "base/command_line.h"
#include "base/text.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define MAX_DEPTH 64
#define MAX_COMMAND_BYTES (2U << 20)

bool ancestor_next(struct ancestor *ancestor)
{
    if (ancestor->depth == 0 && !process_procfs_matches_namespace())
        return false;
    ancestor->pid = ancestor->depth ? ancestor->stat.parent : getppid();
    return ancestor->depth++ < MAX_DEPTH && ancestor->pid > 0 && process_stat_read(ancestor->pid, &ancestor->stat);
}

bool process_words_read(pid_t pid, struct buffer *words)
{
    return command_line_read(pid, MAX_COMMAND_BYTES, words);
}

const char *process_word_after(const struct buffer *words, const char *word)
{
    for (size_t at = 0, next; at < words->size && (next = at + strlen(words->data + at) + 1) < words->size; at = next)
        if (text_equal(words->data + at, word))
            return words->data + next;
    return NULL;
}
