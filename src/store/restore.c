#include "store/restore.h"

#include "base/path.h"
#include "base/text.h"
#include "model/records.h"
#include "store/liveness.h"
#include "store/load.h"
#include "store/markers.h"
#include "store/pending.h"
#include "store/reader.h"
#include "store/runs.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/sendfile.h>
#include <unistd.h>

/* The first block has the run's time in it. */
#define COMPARED_BYTES 512
#define MOST_SUFFIXES 1000

static bool starts_alike(int original, int copy)
{
    char ours[COMPARED_BYTES], theirs[COMPARED_BYTES];
    ssize_t size = pread(copy, theirs, sizeof(theirs), 0);
    return size >= 0 && pread(original, ours, (size_t)size, 0) == size && memcmp(ours, theirs, (size_t)size) == 0;
}

/* Fails with EEXIST where the file is no copy of the original. */
static bool append_missing_part(int original, int copy)
{
    struct stat from, to;
    if (fstat(original, &from) < 0 || fstat(copy, &to) < 0)
        return false;
    errno = EEXIST;
    if (!S_ISREG(to.st_mode) || to.st_nlink > 1 || !starts_alike(original, copy))
        return false;
    for (off_t done = lseek(copy, 0, SEEK_END); done < from.st_size;)
        if (sendfile(copy, original, &done, (size_t)(from.st_size - done)) <= 0)
            return false;
    return true;
}

static bool update_copy(int original, const char *path, int flags)
{
    struct stat ours, theirs;
    if (lstat(path, &theirs) == 0 && fstat(original, &ours) == 0 && file_is_same(&ours, &theirs))
        return true;
    int copy = open(path, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC | flags, 0666);
    if (copy < 0)
        return false;
    bool is_whole = append_missing_part(original, copy);
    int code = errno;
    /* NFS reports a failed write only now. */
    if (close(copy) < 0)
        return false;
    errno = code;
    return is_whole;
}

bool restore_update(const struct run_folder *folder)
{
    return update_copy(folder->fd, folder->recording, 0);
}

/* This round's has none if it could not start. */
static size_t recording_count(const struct run_folder *folder)
{
    return folder->earlier_rounds.count + (folder->fd >= 0);
}

/* Each earlier round's, and then this one's. */
static struct held_recording recording_at(const struct run_folder *folder, size_t index)
{
    if (index < folder->earlier_rounds.count)
        return folder->earlier_rounds.items[index];
    return (struct held_recording){(char *)text_basename(folder->recording), folder->fd};
}

static bool update_copies(const struct run_folder *folder, size_t count, const char *place, int flags)
{
    bool is_whole = true;
    for (size_t i = 0; i < count && is_whole; i++) {
        struct held_recording recording = recording_at(folder, i);
        char *path = xformat("%s/%s", place, recording.name);
        is_whole = update_copy(recording.fd, path, flags);
        free(path);
    }
    return is_whole;
}

bool restore_has_earlier_rounds(const struct run_folder *folder)
{
    return update_copies(folder, folder->earlier_rounds.count, folder->path, 0);
}

static bool copy_run(const struct run_folder *folder, const char *place)
{
    if (folder->markers)
        markers_copy(folder, place);
    return update_copies(folder, recording_count(folder), place, O_CREAT);
}

bool restore_to_pending(struct run_folder *folder)
{
    char *place = pending_create(folder->destination);
    bool is_there = place && copy_run(folder, place);
    if (is_there)
        run_folder_set_path(folder, place);
    else if (place)
        pending_prune(place);
    free(place);
    return is_there;
}

static void clear_pending_place(const struct run_folder *folder)
{
    for (size_t i = 0; i < recording_count(folder); i++) {
        char *path = xformat("%s/%s", folder->path, recording_at(folder, i).name);
        unlink(path);
        free(path);
    }
    if (folder->markers)
        markers_remove(folder);
    pending_prune(folder->path);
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
                   ((is_first_choice && !folder->began_pending) || update_copies(folder, 1, destination, 0));
    errno = EEXIST;
    return is_ours;
}

int restore_to_destination(struct run_folder *folder, struct error *err)
{
    if (run_folder_create_parent(folder, folder->destination, err) < 0)
        return -1;
    for (int attempt = 1; attempt <= MOST_SUFFIXES; attempt++) {
        char *destination =
            attempt == 1 ? xstrdup(folder->destination) : xformat("%s-%d", folder->destination, attempt);
        if (take_folder(folder, destination, attempt == 1) && copy_run(folder, destination)) {
            if (run_folder_is_pending(folder))
                clear_pending_place(folder);
            free(folder->destination);
            folder->destination = destination;
            run_folder_set_path(folder, destination);
            return 0;
        }
        free(destination);
        if (errno != EEXIST)
            break;
    }
    return error_from_errno(err, "cannot write to %s", folder->destination);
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
        json_t *records = recording_peek(path);
        is_abandoned = liveness_check(records_get(records, RECORD_RECORDER, "")) == LIVENESS_GONE;
        json_decref(records);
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

void restore_abandoned_runs(const struct run_folder *beside)
{
    char *parent = path_parent(beside->destination), *output_dir = path_parent(parent);
    char *place = pending_find(output_dir);
    struct name_list runs = {0};
    if (place)
        runs_list(&runs, place, RUN_LEVELS, false);
    ARRAY_EACH (run, runs) {
        struct run_folder folder = {.destination = xformat("%s%s", output_dir, *run + strlen(place)),
                                    .path = xstrdup(*run),
                                    .fd = -1,
                                    .began_pending = true,
                                    .untyped_parts = beside->untyped_parts};
        if (open_abandoned_run(&folder))
            restore_to_destination(&folder, &(struct error){0});
        run_folder_free(&folder);
    }
    name_list_free(&runs);
    free(place);
    free(output_dir);
    free(parent);
}
