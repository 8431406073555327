#include "capture/folder_watch.h"

#include "base/clock.h"
#include "base/path.h"
#include "capture/folder_users.h"
#include "capture/working_folder.h"
#include "store/pending.h"
#include "store/restore.h"

#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

/* Where the kernel gives no word. Otherwise a look only shares a wake-up that a sample causes. */
#define LOOK_SECONDS 0.55
#define SHORTEST_PAUSE_SECONDS 0.4
/* The job may go on to delete more, or to make the folder itself. */
#define FIRST_RETURN_SECONDS 0.2
#define RETURN_PAUSE_GROWTH 1.25
#define LONGEST_RETURN_PAUSE_SECONDS 60.0
/* By then the loss of the run would weigh more than a folder that is no longer empty. */
#define LONGEST_VOLATILE_SECONDS 60.0

/* This is dnotify. Unlike inotify, it takes nothing from a limit that the job shares, and costs nothing to close. */
static void watch_for_deletion(struct folder_watch *watch)
{
    if (watch->watched >= 0)
        close(watch->watched);
    watch->watched = watch->signals < 0 ? -1 : open(watch->folder->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (watch->watched >= 0 && fcntl(watch->watched, F_NOTIFY, DN_DELETE) < 0) {
        close(watch->watched);
        watch->watched = -1;
    }
}

void folder_watch_open(struct folder_watch *watch, struct run_folder *folder)
{
    *watch = (struct folder_watch){.folder = folder,
                                   .is_away = run_folder_is_pending(folder),
                                   .last_look = clock_monotonic(),
                                   .return_pause = FIRST_RETURN_SECONDS,
                                   .signals = -1,
                                   .watched = -1};
}

struct pollfd folder_watch_descriptor(const struct folder_watch *watch)
{
    return (struct pollfd){.fd = watch->signals, .events = POLLIN};
}

static void take_signals(struct folder_watch *watch)
{
    struct signalfd_siginfo info;
    sigset_t io;
    sigemptyset(&io);
    sigaddset(&io, SIGIO);
    if (watch->signals < 0)
        watch->signals = signalfd(-1, &io, SFD_CLOEXEC | SFD_NONBLOCK);
    while (read(watch->signals, &info, sizeof(info)) > 0)
        continue;
}

static void keep_whole(struct folder_watch *watch, bool with_earlier_rounds)
{
    struct run_folder *folder = watch->folder;
    working_folder_follow();
    if (restore_update(folder) && (!with_earlier_rounds || restore_has_earlier_rounds(folder)))
        return;
    if (!watch->is_away) {
        watch->was_deleted = watch->is_away = true;
        watch->return_pause = FIRST_RETURN_SECONDS;
        watch->next_return = clock_monotonic() + FIRST_RETURN_SECONDS;
    }
    watch->has_moved = true;
    restore_to_pending(folder);
}

static bool is_volatile(const struct run_folder *folder)
{
    return !run_folder_is_pending(folder) || pending_is_volatile(folder->path);
}

static bool may_return(const struct run_folder *folder, const struct job *job)
{
    bool is_overdue = clock_monotonic() - job->started > LONGEST_VOLATILE_SECONDS && is_volatile(folder);
    if (*folder->destination != '/' && (!working_folder_follow() || (folder_is_empty(".") && !is_overdue)))
        return false;
    char *existing = path_existing_part(folder->destination);
    bool may = !folder_is_in_use(existing, job);
    free(existing);
    return may;
}

static void try_to_return(struct folder_watch *watch, const struct job *job)
{
    struct run_folder *folder = watch->folder;
    if (folder->began_pending && !is_volatile(folder)) {
        watch->next_return = INFINITY;
        return;
    }
    watch->is_away = !may_return(folder, job) || restore_to_destination(folder, &(struct error){0}) < 0;
    watch->has_moved |= !watch->is_away;
    watch->next_return = clock_monotonic() + watch->return_pause;
    watch->return_pause = fmin(watch->return_pause * RETURN_PAUSE_GROWTH, LONGEST_RETURN_PAUSE_SECONDS);
}

double folder_watch_work(struct folder_watch *watch, const struct job *job, bool is_readable)
{
    double now = clock_monotonic();
    bool is_time_to_return = watch->is_away && now >= watch->next_return;
    if (is_readable || is_time_to_return || watch->has_moved || now >= watch->last_look + SHORTEST_PAUSE_SECONDS) {
        bool was_away = watch->is_away;
        watch->last_look = now;
        if (is_readable || watch->signals < 0) {
            take_signals(watch);
            watch_for_deletion(watch);
        }
        keep_whole(watch, is_readable);
        if (is_time_to_return)
            try_to_return(watch, job);
        if (watch->is_away != was_away)
            watch_for_deletion(watch);
    }
    return fmin(watch->watched < 0 ? watch->last_look + LOOK_SECONDS : INFINITY,
                watch->is_away ? watch->next_return : INFINITY);
}

int folder_watch_finish(struct folder_watch *watch, bool is_last_round, struct error *err)
{
    struct run_folder *folder = watch->folder;
    keep_whole(watch, true);
    bool can_wait = !is_last_round && run_folder_is_pending(folder);
    if (!watch->is_away || can_wait)
        return 0;
    if (*folder->destination != '/')
        working_folder_recreate();
    return restore_to_destination(folder, err);
}
