#include "capture/folder_watch.h"

#include "base/clock.h"
#include "base/path.h"
#include "base/text.h"
#include "capture/folder_users.h"
#include "capture/git_stash.h"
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
                                   .next_return = clock_monotonic() + SHORTEST_PAUSE_SECONDS,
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
    struct stat status;
    working_folder_follow();
    bool is_there = restore_update(folder);
    if (is_there && (!with_earlier_rounds || restore_has_earlier_rounds(folder)))
        return;
    if (!watch->is_away) {
        watch->was_deleted = watch->is_away = true;
        watch->was_moved = !is_there && fstat(folder->fd, &status) == 0 && status.st_nlink > 0;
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
    if (is_readable || is_time_to_return || now >= watch->last_look + SHORTEST_PAUSE_SECONDS) {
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
