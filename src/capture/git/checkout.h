/* Finds the git checkout around a folder. Nothing here runs git. */
#pragma once

#include <stdbool.h>

struct git_checkout {
    char *top;    /* The tracked files lie beneath it. */
    char *own;    /* It holds HEAD and the index, and is .git except in a submodule or a further worktree. */
    char *common; /* It holds the objects, branches and settings that all worktrees share. */
};

/* Returns false unless `folder` is the top of a checkout. */
bool git_checkout_at(struct git_checkout *checkout, const char *folder);
/* Looks upwards from a canonical path, and stops where git would, at the top of its file system. */
bool git_checkout_around(struct git_checkout *checkout, const char *folder);
/* Returns true only if the working folder is in no checkout. It never waits for a disk or a file server. */
bool git_checkout_is_ruled_out(void);
void git_checkout_free(struct git_checkout *checkout);
/* Returns whether a file or its status has changed between this time and now. */
bool git_file_changed_after(const char *path, double unix_time);
