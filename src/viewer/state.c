#include "viewer/state.h"

#include "base/environment.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdarg.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define OPEN_FOLDERS 16

char *state_path(const char *format, ...)
{
    char name[PATH_MAX];
    va_list args;
    va_start(args, format);
    vsnprintf(name, sizeof(name), format, args);
    va_end(args);
    char *folder = environment_state_folder(), *path = xformat("%s/%s", folder, name);
    free(folder);
    return path;
}

int state_lock(const char *folder, struct error *err)
{
    if (folder_create_private(folder, err) < 0)
        return error_advise(err, err->code, STATE_ADVICE);
    char *path = xformat("%s/lock", folder);
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0 || TEMP_FAILURE_RETRY(flock(fd, LOCK_EX)) < 0) {
        error_from_errno(err, "cannot lock %s", path);
        if (fd >= 0)
            close(fd);
        fd = error_advise(err, err->code, STATE_ADVICE);
    }
    free(path);
    return fd;
}

int state_write(const char *path, const char *text, struct error *err)
{
    struct output output;
    mode_t mask = umask(077);
    int status = output_open(&output, path, err);
    umask(mask);
    if (status < 0)
        return -1;
    fputs(text, output.stream);
    return output_finish(&output, err);
}

bool state_folder_is_private(const char *folder)
{
    struct stat status;
    return lstat(folder, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
           !(status.st_mode & 077);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

int state_remove(const char *path, struct error *err)
{
    if (nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS) == 0 || errno == ENOENT)
        return 0;
    return error_from_errno(err, "cannot remove %s", path);
}
