/* "git stash --all" takes the results away, and "git stash pop" fails if it finds them there again. */
#pragma once

#include <stdbool.h>

/* Returns whether the repository around the working folder has a stash that changed after this time. */
bool git_stash_is_newer_than(double unix_time);
