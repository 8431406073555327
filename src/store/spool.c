#include "store/spool.h"

#include "base/file.h"
#include "base/file_server.h"
#include "base/units.h"
#include "store/fallback.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define MIN_FREE_BYTES (256 * MIB)

static void check_temporary_folder(void *is_fit)
{
    struct statvfs system;
    const char *folder = fallback_temporary_folder();
    *(bool *)is_fit = !file_server_path_is_on_nfs(folder) && statvfs(folder, &system) == 0 &&
                      (double)system.f_bavail * (double)system.f_frsize >= MIN_FREE_BYTES;
}

bool spool_is_in_temporary_folder(void)
{
    static bool is_checked, is_fit;
    if (!is_checked)
        file_server_call(check_temporary_folder, &is_fit, sizeof(is_fit));
    is_checked = true;
    return is_fit;
}

static int open_in_memory(void)
{
    return memfd_create("jobmeter-recording", MFD_CLOEXEC);
}

int spool_open(void)
{
    const char *folder = fallback_temporary_folder();
    int fd = spool_is_in_temporary_folder() ? open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600) : -1;
    if (fd < 0)
        fd = open_in_memory();
    if (fd >= 0)
        fcntl(fd, F_SETFL, O_APPEND);
    return fd;
}

bool spool_move_to_memory(int spool)
{
    int fd = open_in_memory();
    if (fd < 0)
        return false;
    bool is_moved =
        file_append_missing_part(spool, fd) && fcntl(fd, F_SETFL, O_APPEND) == 0 && dup3(fd, spool, O_CLOEXEC) >= 0;
    close(fd);
    return is_moved;
}
