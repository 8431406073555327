#include "base/permissions.h"

#include "base/memory.h"

#include <linux/limits.h>
#include <stdbool.h>
#include <sys/xattr.h>
#include <unistd.h>

#define ACCESS_LIST "system.posix_acl_access"

void permissions_copy(int fd, const char *path, const struct stat *old)
{
    char *list = xmalloc(XATTR_SIZE_MAX);
    ssize_t list_size = lgetxattr(path, ACCESS_LIST, list, XATTR_SIZE_MAX);
    bool keeps_group = fchown(fd, old->st_uid, old->st_gid) == 0 || fchown(fd, (uid_t)-1, old->st_gid) == 0;
    bool keeps_list = keeps_group && list_size > 0 && fsetxattr(fd, ACCESS_LIST, list, (size_t)list_size, 0) == 0;
    free(list);
    /* The folder may have handed down a list that the old file did not have. */
    if (!keeps_list)
        fremovexattr(fd, ACCESS_LIST);

    mode_t mode = old->st_mode & ACCESSPERMS, common = mode & (mode >> 3) & S_IRWXO;
    /* With a list, the mode does not tell who was shut out. */
    if (list_size > 0 && !keeps_list)
        mode &= S_IRWXU;
    else if (!keeps_group)
        mode = (mode & S_IRWXU) | common << 3 | common;
    fchmod(fd, mode);
}
