/* What the type of a file system says about it. */
#pragma once

#include <stdbool.h>
#include <sys/vfs.h>

/* Returns whether it is of a type that needs no server. */
bool file_system_is_local(const struct statfs *system);
