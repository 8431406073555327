/* Gives a new file the permissions of the file that it is to replace. */
#pragma once

#include <sys/stat.h>

/* Copies the mode, and the owner, group and access list as far as this user may. Where the group cannot be kept, the
 * new file gives its group and all others only what both could do before. `old` is the status of the file at `path`. */
void permissions_copy(int fd, const char *path, const struct stat *old);
