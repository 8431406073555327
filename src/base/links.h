/* Symbolic links on the way to a file that is to be written. Only a path that the user typed may have any. */
#pragma once

#include <stdbool.h>

bool link_exists(const char *path);
/* Returns false for a link to a plain file. */
bool file_is_regular_itself(const char *path);

/* Follows a path's last part from link to link, also to a file that does not exist yet. It stops at a process's
 * descriptor, such as /proc/self/fd/1, whose target is an open file and not a name. The caller frees the result. */
char *link_resolve(const char *path);
/* Returns the number of this process's own descriptor that a path from link_resolve stands for, or -1. */
int link_own_descriptor(const char *path);

/* Returns the path, or if that is a link the first of PATH-2, PATH-3 and so on that is none. The caller frees it. */
char *link_free_name(const char *path);
/* Returns whether a relative path leads through a link. An absolute one owes nothing to the working folder, and gives
 * false. */
bool path_leads_through_link(const char *path);
/* Does as link_free_name for each part of a relative path. The caller frees the result. */
char *link_free_path(const char *path);
