/* Finds a process's cgroup for a controller, under cgroup v1, v2 or a mix of both. */
#pragma once

#include "base/buffer.h"

#include <stdbool.h>
#include <sys/types.h>

struct cgroup_tables {
    struct buffer memberships, mounts;
};

struct cgroup {
    char folder[2048];
    size_t mount_length; /* So much of `folder` is the mount point, which is the highest ancestor in sight. */
    int version;
};

/* A `pid` of 0 means this process. */
void cgroup_tables_read(struct cgroup_tables *tables, const char *procfs, pid_t pid);
void cgroup_tables_free(struct cgroup_tables *tables);
/* Mount points under /sys are looked for under `sysfs`. */
bool cgroup_find(const struct cgroup_tables *tables, const char *sysfs, const char *controller, struct cgroup *cgroup);
/* Moves to the parent cgroup. Returns false at the top. */
bool cgroup_go_up(struct cgroup *cgroup);
