#include "store/restore.h"

#include "base/clock.h"
#include "base/path.h"
#include "base/text.h"
#include "model/records.h"
#include "store/file_copy.h"
#include "store/liveness.h"
#include "store/load.h"
#include "store/markers.h"
#include "store/pending.h"
#include "store/reader.h"
#include "store/runs.h"
#include "store/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define MAX_SUFFIXES 1000
/* The processes of another machine, container or boot cannot be seen, so their silence must tell. */
#define ABANDONED_SECONDS 3600.0

static unsigned rights_in(const struct run_folder *folder, const char *place)
{
    return folder->is_spooled && text_equal(place, folder->path) ? COPY_OWNS_PLACE : 0;
}

bool restore_update(struct run_folder *folder)
{
    return file_copy_is_original(folder->fd, folder->recording) ||
           (file_copy_update(folder->fd, folder->recording, rights_in(folder, folder->path)) &&
            run_folder_open_recording(folder));
}

static bool update_copies(const struct run_folder *folder, size_t count, const char *place, bool may_create)
{
    bool is_whole = true;
    for (size_t i = 0; i < count && is_whole; i++) {
        struct held_recording recording = run_folder_recording_at(folder, i);
        char *path = xformat("%s/%s", place, recording.name);
        is_whole = file_copy_update(recording.fd, path, rights_in(folder, place) | (may_create ? COPY_MAY_CREATE : 0));
        free(path);
    }
    return is_whole;
}

bool restore_has_earlier_rounds(const struct run_folder *folder)
{
    return update_copies(folder, folder->earlier_rounds.count, folder->path, false);
}

bool restore_deliver(const struct run_folder *folder)
{
    bool is_whole = update_copies(folder, run_folder_recording_count(folder), folder->path, true);
    if (is_whole)
        run_folder_drop_owner_link(folder);
    return is_whole;
}

static bool copy_run(const struct run_folder *folder, const char *place)
{
    if (folder->markers)
        markers_copy(folder, place);
    return update_copies(folder, run_folder_recording_count(folder), place, true);
}

static void clear_pending_place(const struct run_folder *folder, const char *place)
{
    for (size_t i = 0; i < run_folder_recording_count(folder); i++) {
        struct held_recording recording = run_folder_recording_at(folder, i);
        char *path = xformat("%s/%s", place, recording.name);
        /* Another run with the same id may have its only copy here. */
        if (file_copy_exists(recording.fd, path))
            unlink(path);
        free(path);
    }
    if (folder->markers)
        markers_remove(folder, place);
    pending_prune(place);
}

/* Runs that could not make their folders may share an id, so each takes a place of its own. */
static char *take_local_place(const struct run_folder *folder)
{
    char *parent = path_parent(folder->destination), *place = NULL;
    for (int attempt = 1; attempt <= MAX_SUFFIXES && !place; attempt++) {
        char *above = pending_create_temporary(parent);
        if (!above)
            break;
        char *wanted = xformat("%s/%s", above, text_basename(folder->destination));
        place = run_folder_with_suffix(wanted, attempt);
        if (mkdir(place, 0777) < 0 && !text_equal(place, folder->path) && !run_folder_has_copy_in(folder, place)) {
            free(place);
            place = NULL;
        }
        free(wanted);
        free(above);
    }
    free(parent);
    return place;
}

char *restore_keep_locally(const struct run_folder *folder)
{
    char *place = spool_is_in_temporary_folder() ? take_local_place(folder) : NULL;
    if (!place || update_copies(folder, run_folder_recording_count(folder), place, true))
        return place;
    restore_drop_local_copy(folder, place);
    free(place);
    return NULL;
}

void restore_drop_local_copy(const struct run_folder *folder, const char *place)
{
    if (!text_equal(place, folder->path))
        clear_pending_place(folder, place);
}

static void go_on_in(struct run_folder *folder, const char *place)
{
    run_folder_set_path(folder, place);
    if (folder->fd >= 0)
        run_folder_open_recording(folder);
}

bool restore_to_pending(struct run_folder *folder)
{
    char *place = pending_create(folder->destination);
    bool is_there = place && copy_run(folder, place);
    /* Readers prefer the pending place, so a part of the run must not stay there. */
    if (is_there)
        go_on_in(folder, place);
    else if (place && !text_equal(place, folder->path))
        clear_pending_place(folder, place);
    free(place);
    return is_there;
}

/* A run that began in its folder still has the right to it, and other nodes may have made it again. */
static bool take_folder(const struct run_folder *folder, const char *destination, bool is_first_choice)
{
    struct stat status;
    if (mkdir(destination, 0777) == 0)
        return true;
    if (errno != EEXIST)
        return false;
    bool is_ours = lstat(destination, &status) == 0 && S_ISDIR(status.st_mode) &&
                   ((is_first_choice && !folder->began_pending) || update_copies(folder, 1, destination, false));
    errno = EEXIST;
    return is_ours;
}

int restore_to_destination(struct run_folder *folder, struct error *err)
{
    if (run_folder_create_parent(folder, folder->destination, err) < 0)
        return -1;
    for (int attempt = 1; attempt <= MAX_SUFFIXES; attempt++) {
        char *destination = run_folder_with_suffix(folder->destination, attempt);
        if (take_folder(folder, destination, attempt == 1) && copy_run(folder, destination)) {
            if (run_folder_is_pending(folder))
                clear_pending_place(folder, folder->path);
            free(folder->destination);
            folder->destination = destination;
            go_on_in(folder, destination);
            return 0;
        }
        free(destination);
        if (errno != EEXIST)
            break;
    }
    return error_from_errno(err, "cannot write to %s", folder->destination);
}

static bool has_lost_its_writer(const char *path)
{
    struct stat status;
    struct records records = recording_peek(path);
    enum liveness liveness = liveness_check(RECORD_ONLY(&records, recorder));
    records_free(&records);
    return liveness == LIVENESS_GONE || (liveness == LIVENESS_UNKNOWN && stat(path, &status) == 0 &&
                                         clock_unix() - (double)status.st_mtime > ABANDONED_SECONDS);
}

/* Fails unless every file in it is a recording whose processes are gone. */
static bool open_abandoned_run(struct run_folder *folder)
{
    struct name_list names;
    bool is_abandoned = folder_list(folder->path, &names);
    for (size_t i = 0; i < names.count && is_abandoned; i++) {
        char *path = xformat("%s/%s", folder->path, names.items[i]);
        if (markers_is_name(names.items[i]) && !folder->markers) {
            folder->markers = path;
            continue;
        }
        is_abandoned = text_ends_with(path, RECORDING_SUFFIX) && has_lost_its_writer(path);
        if (folder->recording)
            *ARRAY_PUSH(folder->earlier_rounds) =
                (struct held_recording){xstrdup(text_basename(folder->recording)), folder->fd};
        free(folder->recording);
        folder->recording = path;
        folder->fd = open(path, O_RDONLY | O_CLOEXEC);
    }
    name_list_free(&names);
    return is_abandoned && folder->fd >= 0;
}

/* A local copy's suffix need not be that of the folder in which the run has its beginning. */
static void aim_at_own_folder(struct run_folder *folder)
{
    struct records records = recording_peek(folder->recording);
    const char *id = text_or(RECORD_ONLY(&records, run)->run_id, text_basename(folder->destination));
    char *parent = path_parent(folder->destination), *wanted = xformat("%s/%s", parent, text_basename(id));
    char *own = run_folder_find_copy(folder, wanted);
    if (own) {
        free(folder->destination);
        folder->destination = own;
    }
    free(wanted);
    free(parent);
    records_free(&records);
}

void restore_abandoned_runs(const struct run_folder *beside)
{
    if (!pending_places_answer())
        return;
    char *output_dir = run_folder_output_dir(beside->destination);
    char *place = pending_find(output_dir);
    struct name_list runs = {0};
    /* One of the runs that end at once does it for all. NFS gives no lock on a folder. */
    int lock = place ? open(place, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (lock >= 0 && (flock(lock, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK))
        runs_list(&runs, place, RUN_LEVELS, false);
    ARRAY_EACH (run, runs) {
        struct run_folder folder = {.destination = xformat("%s%s", output_dir, *run + strlen(place)),
                                    .path = xstrdup(*run),
                                    .fd = -1,
                                    .began_pending = true,
                                    .untyped_parts = beside->untyped_parts};
        if (open_abandoned_run(&folder)) {
            aim_at_own_folder(&folder);
            restore_to_destination(&folder, &(struct error){0});
        }
        run_folder_free(&folder);
    }
    if (lock >= 0)
        close(lock);
    name_list_free(&runs);
    free(place);
    free(output_dir);
}
