/* Which of the job's files the profiler may keep open between samples. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Returns whether holding a file of process `pid` cannot make the job's rmdir or umount fail. */
bool mount_allows_holding(int fd, pid_t pid);
