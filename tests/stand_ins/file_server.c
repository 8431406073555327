/* Preloaded, this makes a local folder look like NFS to jobmeter's own processes, and leaves the job's alone.
 *
 *   SERVED_FOLDER   the absolute path of that folder
 *   SERVER_STOPPED  while this file exists, calls that look up a path in the folder do not return
 *   STOPS_AT_CALL   the server stops, as above, at this call of those that all processes make, counting from 1
 *   SLOW_MKDIR      a mkdir that makes a path with this ending, served or not, returns only after 2.3 s
 *
 * tests/kernel has the same scenes on a real server, where closing a file and exiting can block too. */
#undef _FILE_OFFSET_BITS
#undef _FORTIFY_SOURCE

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))
#define PAUSE_MICROSECONDS 10000
#define SLOW_MICROSECONDS 2300000

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
static const char *served, *stopped, *slow, *last_call;

__attribute__((constructor)) static void begin(void)
{
    if (strcmp(program_invocation_short_name, "jobmeter") != 0)
        return;
    served = getenv("SERVED_FOLDER");
    stopped = getenv("SERVER_STOPPED");
    last_call = getenv("STOPS_AT_CALL");
    slow = getenv("SLOW_MKDIR");
}

/* The count is the size of a file beside SERVER_STOPPED. */
static void count_call(void)
{
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s.calls", stopped);
    int fd = (int)syscall(SYS_openat, AT_FDCWD, path, O_WRONLY | O_CREAT | O_APPEND, 0600);
    if (write(fd, ".", 1) == 1 && lseek(fd, 0, SEEK_CUR) == strtol(last_call, NULL, 10))
        close((int)syscall(SYS_openat, AT_FDCWD, stopped, O_WRONLY | O_CREAT, 0600));
    close(fd);
}

/* Returns whether the path is served, once the server answers. */
static bool ask_server(const char *path)
{
    char here[PATH_MAX];
    int code = errno;
    const char *start = *path == '/' ? path : getcwd(here, sizeof(here));
    bool is_served = served && start && strncmp(start, served, strlen(served)) == 0;
    if (is_served && last_call)
        count_call();
    while (is_served && stopped && syscall(SYS_faccessat, AT_FDCWD, stopped, F_OK) == 0)
        usleep(PAUSE_MICROSECONDS);
    errno = code;
    return is_served;
}

int access(const char *path, int mode)
{
    ask_server(path);
    return served && strcmp(path, "/proc/fs/nfsfs") == 0 ? 0 : REAL(access)(path, mode);
}

int statfs64(const char *path, struct statfs64 *system)
{
    bool is_served = ask_server(path);
    int status = REAL(statfs64)(path, system);
    if (status == 0 && is_served)
        system->f_type = NFS_SUPER_MAGIC;
    return status;
}

int stat64(const char *path, struct stat64 *status)
{
    ask_server(path);
    return REAL(stat64)(path, status);
}

int lstat64(const char *path, struct stat64 *status)
{
    ask_server(path);
    return REAL(lstat64)(path, status);
}

int mkdir(const char *path, mode_t mode)
{
    ask_server(path);
    int status = REAL(mkdir)(path, mode);
    if (status == 0 && slow && strlen(path) >= strlen(slow) && strcmp(path + strlen(path) - strlen(slow), slow) == 0)
        usleep(SLOW_MICROSECONDS);
    return status;
}

DIR *opendir(const char *path)
{
    ask_server(path);
    return REAL(opendir)(path);
}

int open64(const char *path, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    mode_t mode = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    ask_server(path);
    return REAL(open64)(path, flags, mode);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
