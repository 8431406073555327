#include "viewer/state.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pwd.h>
#include <stdarg.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

char *state_path(const char *format, ...)
{
    char name[PATH_MAX];
    va_list args;
    va_start(args, format);
    vsnprintf(name, sizeof(name), format, args);
    va_end(args);
    const char *state = getenv("XDG_STATE_HOME"), *home = getenv("HOME");
    if (state && *state == '/')
        return xformat("%s/jobmeter/%s", state, name);
    if (!home || *home != '/') {
        const struct passwd *user = getpwuid(geteuid());
        home = user ? user->pw_dir : "";
    }
    return xformat("%s/.local/state/jobmeter/%s", home, name);
}

int state_lock(const char *folder, struct error *err)
{
    mode_t mask = umask(077);
    int status = folder_create(folder, err);
    umask(mask);
    if (status < 0)
        return error_advise(err, err->code, "XDG_STATE_HOME can name another place for jobmeter's state.");
    char *path = xformat("%s/lock", folder);
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0 || TEMP_FAILURE_RETRY(flock(fd, LOCK_EX)) < 0) {
        error_from_errno(err, "cannot lock %s", path);
        if (fd >= 0)
            close(fd);
        fd = error_advise(err, err->code, "XDG_STATE_HOME can name another place for jobmeter's state.");
    }
    free(path);
    return fd;
}

int state_write(const char *path, const char *text, struct error *err)
{
    struct output output;
    if (output_open(&output, path, err) < 0)
        return -1;
    fputs(text, output.stream);
    return output_finish(&output, err);
}
