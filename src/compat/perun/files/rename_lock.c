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

/* What a waiter last saw of the holder, and since when on its own clock: the hosts' clocks may differ. */
struct watch {
    char sign[320];
    double since;
};

static bool has_fallen_silent(struct watch *watch, const char *draft)
{
    /* Opening it makes NFS ask the server. */
    struct stat status = {0};
    int fd = open(draft, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
    if (fd < 0 || fstat(fd, &status) < 0)
        lstat(draft, &status);
    if (fd >= 0)
        close(fd);
    struct watch now = {.since = clock_monotonic()};
    snprintf(now.sign, sizeof(now.sign), "%lld %s", (long long)status.st_mtime, text_basename(draft));
    if (!text_equal(now.sign, watch->sign))
        *watch = now;
    return now.since - watch->since > SILENCE_BEFORE_TAKEOVER_SECONDS;
}

static int end_stale_turn(const struct turn *turn, const char *aside, struct watch *watch, struct error *err)
{
    struct name_list drafts = {0};
    int status = 0;
    if (folder_list(turn->lock, &drafts) && drafts.count) {
        char *draft = xformat("%s/%s", turn->lock, drafts.items[0]);
        /* Moved out first, since NFS keeps a deleted file in its folder while it is open. */
        if (is_known_dead(drafts.items[0]) || has_fallen_silent(watch, draft)) {
            if (rename(draft, aside) == 0)
                unlink(aside);
            else if (errno != ENOENT && errno != ESTALE)
                status = error_from_errno(err, "cannot remove the stale lock %s", turn->lock);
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
static int create_draft(struct turn *turn, const char *own_folder, mode_t folder_mode, struct error *err)
{
    int folder = mkdir(own_folder, 0700) < 0 ? -1 : open(own_folder, O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder >= 0)
        turn->fd =
            openat(folder, text_basename(turn->draft), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, draft_mode(turn->path));
    int status = turn->fd < 0 ? error_from_errno(err, "cannot write beside %s", turn->path) : 0;
    if (folder >= 0) {
        /* Whoever may write the file must be able to end this turn. */
        fchmod(folder, folder_mode);
        close(folder);
    }
    return status;
}

/* A folder can be renamed onto an empty one, and onto no other. Returns 1 if the turn is someone else's. */
static int try_to_take(struct turn *turn, const char *own_folder, mode_t folder_mode, struct error *err)
{
    char *draft = xformat("%s/%s", own_folder, text_basename(turn->draft));
    int status = create_draft(turn, own_folder, folder_mode, err);
    /* This removes a link or a pipe. A real lock is a folder, which it cannot remove. */
    if (!file_is_regular_itself(turn->lock))
        unlink(turn->lock);
    if (status == 0 && rename(own_folder, turn->lock) < 0) {
        int cause = errno;
        /* NFS can report the failure of a repeated request whose first copy worked. */
        status = file_exists(turn->draft) ? 0
                 : cause == ENOTEMPTY || cause == EEXIST
                     ? 1
                     : error_set(err, "cannot make the lock %s: %s", turn->lock, strerror(cause));
    }
    if (status != 0) {
        if (turn->fd >= 0)
            close(turn->fd);
        turn->fd = -1;
        unlink(draft);
        rmdir(own_folder);
    }
    free(draft);
    return status;
}

static void *beat(void *argument)
{
    const struct turn *turn = argument;
    struct pollfd stop = {turn->stop, POLLIN};
    while (clock_poll(&stop, 1, clock_monotonic() + HEARTBEAT_SECONDS) <= 0)
        utimensat(AT_FDCWD, turn->draft, NULL, 0);
    return NULL;
}

static void start_heart(struct turn *turn)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    turn->stop = eventfd(0, EFD_CLOEXEC);
    turn->has_heart = turn->stop >= 0 && pthread_create(&turn->heart, NULL, beat, turn) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

int turn_take(struct turn *turn, const char *path, struct error *err)
{
    char *space = own_pid_space();
    *turn = (struct turn){.path = xstrdup(path), .fd = -1, .stop = -1};
    const char *name = text_basename(turn->path);
    char *folder = xformat("%.*s.", (int)(name - turn->path), turn->path);
    char *token = xformat("%s%d.%.0f", space, (int)getpid(), clock_unix() * 1e6);
    char *own_folder = xformat("%s%s", folder, token);
    turn->lock = xformat("%s%s.lock", folder, name);
    turn->draft = xformat("%s/%s", turn->lock, token);

    struct stat parent = {.st_mode = 0700};
    stat(folder, &parent);
    struct watch watch = {""};
    double deadline = clock_monotonic() + LONGEST_WAIT_SECONDS;
    int status;
    while ((status = try_to_take(turn, own_folder, parent.st_mode & 07777, err)) > 0 &&
           (status = end_stale_turn(turn, own_folder, &watch, err)) == 0) {
        if (clock_monotonic() > deadline) {
            status = error_set(err, "others have held the lock %s for 10 minutes", turn->lock);
            break;
        }
        clock_poll(NULL, 0, clock_monotonic() + RETRY_SECONDS * (1 + getpid() % 8 / 8.0));
    }
    if (status == 0)
        start_heart(turn);
    free(space);
    free(folder);
    free(token);
    free(own_folder);
    return status;
}

int turn_copy_file_to_draft(struct turn *turn, struct error *err)
{
    int source = open(turn->path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    ssize_t copied = source < 0 ? -1 : 1;
    /* The first lets a file server or a copy-on-write file system do the work. */
    while (copied > 0 && copy_file_range(source, NULL, turn->fd, NULL, COPY_STEP_BYTES, 0) > 0)
        continue;
    while (copied > 0)
        copied = sendfile(turn->fd, source, NULL, COPY_STEP_BYTES);
    int status = copied < 0 ? error_from_errno(err, "cannot copy %s", turn->path) : 0;
    if (source >= 0)
        close(source);
    return status;
}

int turn_commit(struct turn *turn, struct error *err)
{
    struct stat draft, file;
    if (lstat(turn->path, &file) == 0 && S_ISREG(file.st_mode))
        permissions_copy(turn->fd, turn->path, &file);
    if (fsync(turn->fd) < 0 || fstat(turn->fd, &draft) < 0)
        return error_from_errno(err, "cannot write %s", turn->path);
    if (rename(turn->draft, turn->path) == 0)
        return 0;
    error_from_errno(err, "cannot write %s", turn->path);
    return stat(turn->path, &file) == 0 && file.st_ino == draft.st_ino ? 0 : -1;
}

bool turn_was_lost(const struct turn *turn)
{
    return turn->fd >= 0 && !file_exists(turn->draft);
}

void turn_end(struct turn *turn)
{
    if (turn->has_heart && eventfd_write(turn->stop, 1) == 0)
        pthread_join(turn->heart, NULL);
    if (turn->stop >= 0)
        close(turn->stop);
    if (turn->fd >= 0) {
        close(turn->fd);
        unlink(turn->draft);
        /* It fails, as it should, if the next turn has begun. */
        rmdir(turn->lock);
    }
    free(turn->path);
    free(turn->lock);
    free(turn->draft);
}
