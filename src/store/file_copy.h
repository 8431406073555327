/* Keeps a named copy of a recording in step with the original, which is known only by its descriptor. */
#pragma once

#include <stdbool.h>

enum copy_rights {
    COPY_MAY_CREATE = 1,
    /* The place is known to be the run's. Anywhere else an empty file may be one that another run has just made. */
    COPY_OWNS_PLACE = 2,
};

/* Returns whether the path names the original itself. */
bool file_copy_is_original(int original, const char *path);
/* Returns whether the path names the original, or a file that begins as it does. */
bool file_copy_exists(int original, const char *path);
/* Appends what the copy lacks. Fails with EEXIST where another file has the name. */
bool file_copy_update(int original, const char *path, unsigned rights);
