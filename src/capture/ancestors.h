/*
 * A walk over the processes above this one. Variables are inherited, so only these processes can tell which launcher
 * set them.
 */
#pragma once

#include "base/buffer.h"
#include "base/process.h"

/* A walk starts with a zeroed struct. */
struct ancestor {
    pid_t pid;
    struct process_stat stat;
    int depth;
};

/* Moves on to the next parent. Returns false after the last one that /proc shows. */
bool ancestor_next(struct ancestor *ancestor);

/* Reads a process's arguments, each of which ends with a zero. */
bool process_words_read(pid_t pid, struct buffer *words);
/* Returns the argument after the first that equals `word`, or NULL. */
const char *process_word_after(const struct buffer *words, const char *word);
