#include "libexec/profile/mounts.h"

#include "base/file_system.h"
#include "base/memory.h"
#include "base/scan.h"
#include "sensors/source.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define NO_MOUNT UINT64_MAX

static uint64_t mount_of_file(int fd)
{
    char text[256];
    uint64_t id;
    bool is_read = fd >= 0 && path_read_text(text, sizeof(text), "/proc/self/fdinfo/%d", fd);
    return is_read && scan_keyed_u64(text, "mnt_id:", &id) ? id : NO_MOUNT;
}

static uint64_t mount_of_path(const char *path)
{
    int fd = open(path, O_PATH | O_CLOEXEC);
    uint64_t id = mount_of_file(fd);
    if (fd >= 0)
        close(fd);
    return id;
}

/* jobmeter keeps these mounts busy in any case. */
static bool is_own_mount(uint64_t id)
{
    static const char *const paths[] = {"/", "/proc/self/cwd", "/proc/self/exe"};
    static uint64_t ids[COUNT_OF(paths)];
    static size_t known;
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        if (i == known)
            ids[known++] = mount_of_path(paths[i]);
        if (ids[i] == id)
            return true;
    }
    return false;
}

/* A container's root goes with its namespace, busy or not. After a mere chroot, the link shows a longer path. */
static bool is_root_of_namespace(uint64_t id, pid_t pid)
{
    char path[32], target[2];
    snprintf(path, sizeof(path), "/proc/%d/root", (int)pid);
    return readlink(path, target, sizeof(target)) == 1 && mount_of_path(path) == id;
}

bool mount_allows_holding(int fd, pid_t pid)
{
    struct statfs system;
    /* NFS keeps a deleted file in its folder while it is open. */
    if (fstatfs(fd, &system) != 0 || !file_system_is_local(&system))
        return false;
    uint64_t id = mount_of_file(fd);
    return id != NO_MOUNT && (is_own_mount(id) || is_root_of_namespace(id, pid));
}
