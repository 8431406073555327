#include "base/file_system.h"

#include "base/memory.h"

#include <linux/magic.h>

#define ZFS_MAGIC 0x2fc12fc1

bool file_system_is_local(const struct statfs *system)
{
    static const unsigned types[] = {EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC, F2FS_SUPER_MAGIC,
                                     ZFS_MAGIC,        TMPFS_MAGIC,     SQUASHFS_MAGIC,    OVERLAYFS_SUPER_MAGIC};
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if ((unsigned)system->f_type == types[i])
            return true;
    return false;
}
