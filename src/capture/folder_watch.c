#include "capture/folder_watch.h"

#include "base/clock.h"
#include "base/path.h"
#include "base/text.h"
#include "capture/folder_users.h"
#include "capture/git/stash.h"
#include "capture/working_folder.h"
#include "store/pending.h"
#include "store/restore.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

/*
 * The folder is polled this often where the kernel sends no notices. Otherwise a check only shares a sample's wake-up.
 */
#define CHECK_SECONDS 0.55
#define SHORTEST_PAUSE_SECONDS 0.4
/* The job may go on to delete more, or to make the folder itself. */
#define FIRST_RETURN_SECONDS 0.2
#define RETURN_PAUSE_GROWTH 1.25
#define LONGEST_RETURN_PAUSE_SECONDS 60.0
/* By then the loss of the run would weigh more than a folder that is no longer empty. */
#define LONGEST_VOLATILE_SECONDS 60.0
/* A job may keep a folder open without deleting anything. */
#define LONGEST_HOLD_SECONDS 5.0
#define LISTING_SIGNAL SIGURG

/* This is dnotify. Unlike inotify, it takes nothing from a limit that the job shares, and costs nothing to close. */
static void request_notices(int *fd, const char *folder, unsigned events, int signal)
{
    if (*fd >= 0)
        close(*fd);
    *fd = folder ? open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (*fd >= 0 && ((signal != SIGIO && fcntl(*fd, F_SETSIG, signal) < 0) || fcntl(*fd, F_NOTIFY, events) < 0)) {
        close(*fd);
        *fd = -1;
    }
}

static void watch_for_deletion(struct folder_watch *watch)
{
    request_notices(&watch->watched, watch->signals < 0 ? NULL : watch->folder->path, DN_DELETE, SIGIO);
    if (!watch->folder->is_spooled)
        return;
    char *above[] = {path_parent(watch->folder->path), run_folder_output_dir(watch->folder->path)};
    for (size_t i = 0; i < COUNT_OF(above); i++) {
        request_notices(&watch->listed[i], above[i], DN_ACCESS | DN_MULTISHOT, LISTING_SIGNAL);
        free(above[i]);
    }
}

static bool was_listed(void)
{
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, LISTING_SIGNAL);
    return sigtimedwait(&one, NULL, &(struct timespec){0}) > 0;
}

/* NFS only renames a deleted file while it is open, and "rm -r" then fails on its folder. Whatever deletes a tree first
 * reads the folders above, so the file stays closed while the job is in them. */
static bool gives_way_to_job(struct folder_watch *watch, const struct job *job, bool has_seen_deletion)
{
    if (!watch->folder->is_spooled || watch->is_away || !(was_listed() || has_seen_deletion || watch->held_since > 0))
        return false;
    char *output_dir = run_folder_output_dir(watch->folder->path);
    double now = clock_monotonic(), since = watch->held_since > 0 ? watch->held_since : now;
    bool gives_way = now < since + LONGEST_HOLD_SECONDS && (folder_is_in_use(output_dir, job) || was_listed());
    watch->held_since = gives_way ? since : 0;
    free(output_dir);
    return gives_way;
}

/* A spool has no name, so only the watched folder can show that the run went somewhere. */
static bool exists_elsewhere(const struct folder_watch *watch)
{
    const struct run_folder *folder = watch->folder;
    struct stat status;
    if (!folder->is_spooled)
        return fstat(folder->fd, &status) == 0 && status.st_nlink > 0;
    /* The order matters, since the job may be about to remove the folder. NFS can misreport its count of links. */
    char *link = xformat("/proc/self/fd/%d", watch->watched);
    char *new_path = folder_exists(folder->path) ? NULL : realpath(link, NULL);
    bool exists = new_path != NULL;
    free(new_path);
    free(link);
    return exists;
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

void folder_watch_open(struct folder_watch *watch, struct run_folder *folder)
{
    *watch = (struct folder_watch){.folder = folder,
                                   .is_away = run_folder_is_pending(folder),
                                   .check_pause = SHORTEST_PAUSE_SECONDS,
                                   .last_check = clock_monotonic(),
                                   .next_return = clock_monotonic() + SHORTEST_PAUSE_SECONDS,
                                   .return_pause = FIRST_RETURN_SECONDS,
                                   .signals = -1,
                                   .watched = -1,
                                   .listed = {-1, -1}};
    if (folder->is_spooled) {
        take_signals(watch);
        watch_for_deletion(watch);
    }
}

struct pollfd folder_watch_descriptor(const struct folder_watch *watch)
{
    return (struct pollfd){.fd = watch->signals, .events = POLLIN};
}

static void keep_whole(struct folder_watch *watch, bool with_earlier_rounds)
{
    struct run_folder *folder = watch->folder;
    /* A working folder on a silent server must not hold up a run that lies elsewhere. */
    if (working_folder_holds(folder->destination))
        working_folder_follow();
    bool is_there = restore_update(folder), is_full = !is_there && (errno == ENOSPC || errno == EDQUOT);
    watch->is_behind = false;
    if (is_there && (!with_earlier_rounds || restore_has_earlier_rounds(folder)))
        return;
    if (!watch->is_away) {
        watch->is_away = true;
        watch->was_deleted |= !is_full;
        watch->was_moved = !is_there && exists_elsewhere(watch);
        watch->return_pause = FIRST_RETURN_SECONDS;
        watch->next_return = clock_monotonic() + FIRST_RETURN_SECONDS;
    }
    restore_to_pending(folder);
}

static bool is_at_risk(const struct folder_watch *watch)
{
    return watch->lacks_room || !run_folder_is_pending(watch->folder) || pending_is_volatile(watch->folder->path);
}

/* A folder with a name that the user chose may be the job's too, which then makes it again itself. */
static bool lacks_a_chosen_folder(const char *destination)
{
    char *output_dir = run_folder_output_dir(destination);
    bool lacks = !text_equal(text_basename(output_dir), setting_table[SETTING_OUTPUT_DIR].fallback) &&
                 !folder_exists(output_dir);
    free(output_dir);
    return lacks;
}

static bool waits_for_the_end(const struct folder_watch *watch)
{
    return watch->was_moved || (watch->folder->began_pending && !is_at_risk(watch));
}

static bool may_return(const struct folder_watch *watch, const struct job *job)
{
    const char *destination = watch->folder->destination;
    double age = clock_monotonic() - job->started;
    bool is_inside = working_folder_holds(destination);
    if (waits_for_the_end(watch) ||
        (is_inside && (!working_folder_follow() || git_stash_is_newer_than(clock_unix() - age))))
        return false;
    bool is_in_the_way = (is_inside && folder_is_empty(".")) || lacks_a_chosen_folder(destination);
    if (is_in_the_way && !(age > LONGEST_VOLATILE_SECONDS && is_at_risk(watch)))
        return false;
    char *existing = path_existing_part(destination);
    bool may = !folder_is_in_use(existing, job);
    free(existing);
    return may;
}

static void try_to_return(struct folder_watch *watch, const struct job *job)
{
    struct run_folder *folder = watch->folder;
    watch->is_away = !may_return(watch, job) || restore_to_destination(folder, &(struct error){0}) < 0;
    watch->next_return = waits_for_the_end(watch) ? INFINITY : clock_monotonic() + watch->return_pause;
    watch->return_pause = fmin(watch->return_pause * RETURN_PAUSE_GROWTH, LONGEST_RETURN_PAUSE_SECONDS);
}

void folder_watch_note_growth(struct folder_watch *watch, bool is_urgent)
{
    watch->is_behind = true;
    if (is_urgent)
        watch->last_check = 0;
}

void folder_watch_note_lack_of_room(struct folder_watch *watch)
{
    if (watch->lacks_room || !run_folder_is_pending(watch->folder))
        return;
    watch->lacks_room = true;
    watch->next_return = 0;
}

double folder_watch_work(struct folder_watch *watch, const struct job *job, bool is_readable)
{
    double now = clock_monotonic();
    bool is_time_to_return = watch->is_away && now >= watch->next_return;
    if (is_readable || is_time_to_return || now >= watch->last_check + watch->check_pause) {
        bool was_away = watch->is_away;
        watch->last_check = now;
        bool had_given_way = watch->held_since > 0;
        if (is_readable || watch->signals < 0) {
            take_signals(watch);
            watch_for_deletion(watch);
        }
        if (!gives_way_to_job(watch, job, is_readable))
            keep_whole(watch, is_readable || had_given_way);
        if (is_time_to_return)
            try_to_return(watch, job);
        if (watch->is_away != was_away)
            watch_for_deletion(watch);
    }
    double pause = watch->is_behind || watch->held_since > 0 ? watch->check_pause
                   : watch->watched < 0                      ? fmax(CHECK_SECONDS, watch->check_pause)
                                                             : INFINITY;
    return fmin(watch->last_check + pause, watch->is_away ? watch->next_return : INFINITY);
}

int folder_watch_finish(struct folder_watch *watch, const struct job *job, bool is_last_round, struct error *err)
{
    struct run_folder *folder = watch->folder;
    keep_whole(watch, true);
    /* Between rounds no job is at work, which makes that the best time to return. */
    if (!watch->is_away || (!is_last_round && run_folder_is_pending(folder) && !may_return(watch, job)))
        return 0;
    if (working_folder_holds(folder->destination))
        working_folder_recreate();
    watch->is_away = restore_to_destination(folder, err) < 0;
    return watch->is_away ? -1 : 0;
}
