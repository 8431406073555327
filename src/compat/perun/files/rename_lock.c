#include "compat/perun/files/rename_lock.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/links.h"
#include "base/memory.h"
#include "base/permissions.h"
#include "base/process.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#define HEARTBEAT_SECONDS 1.0
#define SILENCE_BEFORE_TAKEOVER_SECONDS 10.0
#define LONGEST_WAIT_SECONDS 600.0
#define RETRY_SECONDS 0.05
#define COPY_STEP_BYTES (1 << 30)

/* A draft's name is this, its writer's pid and a moment. Processes with the same start can see each other. */
static char *own_pid_space(void)
{
    char boot[64] = "";
    struct stat space = {0};
    file_read_short("/proc/sys/kernel/random/boot_id", boot, sizeof(boot));
    stat("/proc/self/ns/pid", &space);
    return xformat("%s.%lu.", boot, (unsigned long)space.st_ino);
}

static bool is_known_dead(const char *draft_name)
{
    char *space = own_pid_space();
    struct process_stat writer;
    pid_t pid = text_starts_with(draft_name, space) ? (pid_t)strtol(draft_name + strlen(space), NULL, 10) : 0;
    free(space);
    return pid > 0 &&
           (process_stat_read(pid, &writer) ? !process_is_alive(&writer) : kill(pid, 0) < 0 && errno == ESRCH);
}

/* A waiter notes what it last saw of the holder, and since when. It uses its own clock, since the hosts' may differ. */
struct holder_state {
    char version[320];
    double since;
};

static bool has_fallen_silent(struct holder_state *seen, const char *draft)
{
    /* Opening it makes NFS ask the server. */
    struct stat status = {0};
    int fd = open(draft, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
    if (fd < 0 || fstat(fd, &status) < 0)
        lstat(draft, &status);
    if (fd >= 0)
        close(fd);
    struct holder_state now = {.since = clock_monotonic()};
    snprintf(now.version, sizeof(now.version), "%lld %s", (long long)status.st_mtime, text_basename(draft));
    if (!text_equal(now.version, seen->version))
        *seen = now;
    return now.since - seen->since > SILENCE_BEFORE_TAKEOVER_SECONDS;
}

static int break_stale_lock(const struct rename_lock *lock, const char *aside, struct holder_state *seen,
                            struct error *err)
{
    struct name_list drafts = {0};
    int status = 0;
    if (folder_list(lock->folder, &drafts) && drafts.count) {
        char *draft = xformat("%s/%s", lock->folder, drafts.items[0]);
        /* The draft is moved out first, since NFS keeps a deleted file in its folder while it is open. */
        if (is_known_dead(drafts.items[0]) || has_fallen_silent(seen, draft)) {
            if (rename(draft, aside) == 0)
                unlink(aside);
            else if (errno != ENOENT && errno != ESTALE)
                status = error_from_errno(err, "cannot remove the stale lock %s", lock->folder);
        }
        free(draft);
    }
    name_list_free(&drafts);
    return status;
}

/* The copy of a private file must be private from the start. */
static mode_t draft_mode(const char *path)
{
    struct stat file;
    return lstat(path, &file) == 0 && S_ISREG(file.st_mode) ? (file.st_mode & DEFFILEMODE) | S_IRUSR | S_IWUSR
                                                            : DEFFILEMODE;
}

/* It works by descriptor, since another user could put a link in the new folder's place. */
static int create_draft(struct rename_lock *lock, const char *own_folder, mode_t folder_mode, struct error *err)
{
    int folder = mkdir(own_folder, 0700) < 0 ? -1 : open(own_folder, O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder >= 0)
        lock->fd =
            openat(folder, text_basename(lock->draft), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, draft_mode(lock->path));
    int status = lock->fd < 0 ? error_from_errno(err, "cannot write beside %s", lock->path) : 0;
    if (folder >= 0) {
        /* Whoever may write the file must be able to break this lock. */
        fchmod(folder, folder_mode);
        close(folder);
    }
    return status;
}

/* A folder can be renamed onto an empty one, and onto no other. Returns 1 if the lock is someone else's. */
static int try_to_take(struct rename_lock *lock, const char *own_folder, mode_t folder_mode, struct error *err)
{
    char *draft = xformat("%s/%s", own_folder, text_basename(lock->draft));
    int status = create_draft(lock, own_folder, folder_mode, err);
    /* This removes a link or a pipe. A real lock is a folder, which it cannot remove. */
    if (!file_is_regular_itself(lock->folder))
        unlink(lock->folder);
    if (status == 0 && rename(own_folder, lock->folder) < 0) {
        int cause = errno;
        /* NFS can report the failure of a repeated request whose first copy worked. */
        status = file_exists(lock->draft) ? 0
                 : cause == ENOTEMPTY || cause == EEXIST
                     ? 1
                     : error_set(err, "cannot make the lock %s: %s", lock->folder, strerror(cause));
    }
    if (status != 0) {
        if (lock->fd >= 0)
            close(lock->fd);
        lock->fd = -1;
        unlink(draft);
        rmdir(own_folder);
    }
    free(draft);
    return status;
}

static void *beat(void *argument)
{
    const struct rename_lock *lock = argument;
    struct pollfd stop = {lock->stop, POLLIN};
    while (clock_poll(&stop, 1, clock_monotonic() + HEARTBEAT_SECONDS) <= 0)
        utimensat(AT_FDCWD, lock->draft, NULL, 0);
    return NULL;
}

static void start_heartbeat(struct rename_lock *lock)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    lock->stop = eventfd(0, EFD_CLOEXEC);
    lock->has_heartbeat = lock->stop >= 0 && pthread_create(&lock->heartbeat, NULL, beat, lock) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

int rename_lock_acquire(struct rename_lock *lock, const char *path, struct error *err)
{
    char *space = own_pid_space();
    *lock = (struct rename_lock){.path = xstrdup(path), .fd = -1, .stop = -1};
    const char *name = text_basename(lock->path);
    char *folder = xformat("%.*s.", (int)(name - lock->path), lock->path);
    char *token = xformat("%s%d.%.0f", space, (int)getpid(), clock_unix() * 1e6);
    char *own_folder = xformat("%s%s", folder, token);
    lock->folder = xformat("%s%s.lock", folder, name);
    lock->draft = xformat("%s/%s", lock->folder, token);

    struct stat parent = {.st_mode = 0700};
    stat(folder, &parent);
    struct holder_state seen = {""};
    double deadline = clock_monotonic() + LONGEST_WAIT_SECONDS;
    int status;
    while ((status = try_to_take(lock, own_folder, parent.st_mode & 07777, err)) > 0 &&
           (status = break_stale_lock(lock, own_folder, &seen, err)) == 0) {
        if (clock_monotonic() > deadline) {
            status = error_set(err, "others have held the lock %s for 10 minutes", lock->folder);
            break;
        }
        clock_poll(NULL, 0, clock_monotonic() + RETRY_SECONDS * (1 + getpid() % 8 / 8.0));
    }
    if (status == 0)
        start_heartbeat(lock);
    free(space);
    free(folder);
    free(token);
    free(own_folder);
    return status;
}

int rename_lock_copy_file_to_draft(struct rename_lock *lock, struct error *err)
{
    int source = open(lock->path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    ssize_t copied = source < 0 ? -1 : 1;
    /* The first lets a file server or a copy-on-write file system do the work. */
    while (copied > 0 && copy_file_range(source, NULL, lock->fd, NULL, COPY_STEP_BYTES, 0) > 0)
        continue;
    while (copied > 0)
        copied = sendfile(lock->fd, source, NULL, COPY_STEP_BYTES);
    int status = copied < 0 ? error_from_errno(err, "cannot copy %s", lock->path) : 0;
    if (source >= 0)
        close(source);
    return status;
}

int rename_lock_commit(struct rename_lock *lock, struct error *err)
{
    struct stat draft, file;
    if (lstat(lock->path, &file) == 0 && S_ISREG(file.st_mode))
        permissions_copy(lock->fd, lock->path, &file);
    if (fsync(lock->fd) < 0 || fstat(lock->fd, &draft) < 0)
        return error_from_errno(err, "cannot write %s", lock->path);
    if (rename(lock->draft, lock->path) == 0)
        return 0;
    error_from_errno(err, "cannot write %s", lock->path);
    return stat(lock->path, &file) == 0 && file.st_ino == draft.st_ino ? 0 : -1;
}

bool rename_lock_was_lost(const struct rename_lock *lock)
{
    return lock->fd >= 0 && !file_exists(lock->draft);
}

void rename_lock_release(struct rename_lock *lock)
{
    if (lock->has_heartbeat && eventfd_write(lock->stop, 1) == 0)
        pthread_join(lock->heartbeat, NULL);
    if (lock->stop >= 0)
        close(lock->stop);
    if (lock->fd >= 0) {
        close(lock->fd);
        unlink(lock->draft);
        /* It fails, as it should, if the next writer has the lock. */
        rmdir(lock->folder);
    }
    free(lock->path);
    free(lock->folder);
    free(lock->draft);
}
