/* Reads a checkout's commit from the plain files that name it, so that git need not be installed. */
#pragma once

#include "capture/git/checkout.h"

#define GIT_COMMIT_SIZE 65
#define GIT_UNBORN "the branch has no commit yet"
#define GIT_HEAD_UNREADABLE "the checkout's HEAD cannot be read"

/* Copies the hash, if that is all of `text`. */
bool git_commit_parse(char commit[GIT_COMMIT_SIZE], const char *text);
/* Returns why the commit that was checked out at the job's start is not known, or NULL. */
const char *git_head_read(const struct git_checkout *checkout, double start_unix, char commit[GIT_COMMIT_SIZE]);
