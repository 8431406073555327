/* The few settings of git that say how to read a checkout. None of them names a program. */
#pragma once

#include "capture/git/checkout.h"

enum git_key {
    GIT_FILE_MODE,
    GIT_SYMLINKS,
    GIT_ATTRIBUTES_FILE,
    GIT_BARE,
    GIT_WORKTREE,
    GIT_OBJECT_FORMAT,
    GIT_REF_STORAGE,
    GIT_KEY_COUNT,
};

struct git_config {
    char *of[GIT_KEY_COUNT]; /* Each is NULL if it is not set. */
};

/* Reads the system's, the user's and the checkout's file, but none that they include. */
struct git_config git_config_read(const struct git_checkout *checkout);
bool git_config_switch(const struct git_config *config, enum git_key key, bool fallback);
void git_config_free(struct git_config *config);
