#include "capture/descriptors.h"

#include "base/clock.h"
#include "base/environment.h"
#include "base/file.h"
#include "base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_LOCKED 1024
#define FOLLOW_SECONDS 0.1

/* Closing any descriptor of a file drops its POSIX locks, so this lists all those of each locked file. */
static struct {
    int fds[MAX_LOCKED];
    size_t count;
    bool is_incomplete, is_followed;
} locked;

static bool is_inherited(int fd)
{
    /* Our own descriptors all close on exec. */
    return fcntl(fd, F_GETFD) == 0;
}

static bool is_locked(int fd)
{
    for (size_t i = 0; i < locked.count; i++)
        if (locked.fds[i] == fd)
            return true;
    return false;
}

static void note_if_same_file(int fd, void *context)
{
    struct stat status;
    if (fstat(fd, &status) < 0 || !file_is_same(&status, context) || is_locked(fd))
        return;
    if (locked.count < MAX_LOCKED)
        locked.fds[locked.count++] = fd;
    else
        locked.is_incomplete = true;
}

static void note_if_locked(int fd, void *context)
{
    (void)context;
    char path[40], info[1024];
    struct stat status;
    snprintf(path, sizeof(path), "/proc/self/fdinfo/%d", fd);
    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && file_read_short(path, info, sizeof(info)) &&
        strstr(info, " POSIX "))
        process_each_number("/proc/self/fd", note_if_same_file, &status);
}

void descriptors_note_locks(void)
{
    process_each_number("/proc/self/fd", note_if_locked, NULL);
}

static void release(int fd)
{
    if (fd > STDERR_FILENO) {
        close(fd);
    } else if (fd < STDERR_FILENO) {
        int null = open("/dev/null", O_RDWR | O_CLOEXEC);
        if (null < 0)
            return;
        dup2(null, fd);
        close(null);
    }
}

static void release_unless_needed(int fd, void *context)
{
    (void)context;
    /* MPICH would kill this process when its socket closed, and never learn the job's status. */
    bool is_needed = fd == environment_count("PMI_FD", -1) || (fd < STDERR_FILENO && isatty(fd)) || is_locked(fd);
    if (!is_needed && is_inherited(fd))
        release(fd);
}

void descriptors_release(void)
{
    if (!locked.is_incomplete)
        process_each_number("/proc/self/fd", release_unless_needed, NULL);
    locked.is_followed = locked.count && process_procfs_matches_namespace();
}

static void release_if_extra(int fd, void *context)
{
    (void)context;
    if (fd > STDERR_FILENO && is_inherited(fd))
        release(fd);
}

void descriptors_release_extra(void)
{
    process_each_number("/proc/self/fd", release_if_extra, NULL);
}

static bool has_closed(pid_t job, int fd)
{
    char path[48];
    struct stat ours, theirs;
    struct process_stat process;
    snprintf(path, sizeof(path), "/proc/%d/fd/%d", (int)job, fd);
    bool is_gone = stat(path, &theirs) < 0 ? errno == ENOENT : fstat(fd, &ours) == 0 && !file_is_same(&ours, &theirs);
    /* A process whose first thread has left lists no descriptors, although its other threads still have them. */
    return is_gone && process_stat_read(job, &process) && process.state != 'Z';
}

double descriptors_follow(pid_t job)
{
    if (!locked.is_followed || !locked.count)
        return INFINITY;
    for (size_t i = locked.count; i-- > 0;) {
        if (!has_closed(job, locked.fds[i]))
            continue;
        release(locked.fds[i]);
        locked.fds[i] = locked.fds[--locked.count];
    }
    return clock_monotonic() + FOLLOW_SECONDS;
}
