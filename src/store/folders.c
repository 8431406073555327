#include "store/folders.h"

#include "base/file_server.h"
#include "base/links.h"
#include "base/path.h"
#include "base/text.h"
#include "store/file_copy.h"
#include "store/load.h"
#include "store/markers.h"
#include "store/owner_link.h"
#include "store/pending.h"
#include "store/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#define MAX_SUFFIXES 1000000
#define RECORDING_FLAGS (O_RDWR | O_APPEND | O_NOFOLLOW | O_CLOEXEC)

char *run_folder_output_dir(const char *destination)
{
    char *parent = path_parent(destination), *output_dir = path_parent(parent);
    free(parent);
    return output_dir;
}

/* Without this file the default folder would make the job's checkout dirty. Returns NULL for any other folder. */
static char *gitignore_of(const char *destination)
{
    char *output_dir = run_folder_output_dir(destination);
    char *path = text_equal(output_dir, setting_table[SETTING_OUTPUT_DIR].fallback)
                     ? xformat("%s/.gitignore", output_dir)
                     : NULL;
    free(output_dir);
    return path;
}

static void note_gitignore(struct run_folder *folder)
{
    char *path = gitignore_of(folder->destination);
    folder->has_gitignore = path && file_exists(path);
    free(path);
}

/* Whoever else can write to the working folder could lead our files anywhere with a link. */
static int refuse_links(const char *path, int parts, struct error *err)
{
    if (parts <= 0 || text_equal(path, ".") || text_equal(path, "/"))
        return 0;
    if (link_exists(path)) {
        error_set(err, "%s is a symbolic link, which is followed only where --output-dir names it", path);
        return error_advise(err, ELOOP, NULL);
    }
    char *parent = path_parent(path);
    int result = refuse_links(parent, parts - 1, err);
    free(parent);
    return result;
}

int run_folder_create_parent(const struct run_folder *folder, const char *destination, struct error *err)
{
    char *parent = path_parent(destination), *output_dir = path_parent(parent), *gitignore = gitignore_of(destination);
    bool is_hidden = gitignore && (folder->has_gitignore || !folder_exists(output_dir));
    int status = refuse_links(parent, folder->untyped_parts - 1, err) < 0 ? -1 : folder_create(parent, err);
    int fd = status == 0 && is_hidden ? open(gitignore, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666) : -1;
    if (fd >= 0) {
        file_write_all(fd, "*\n", 2);
        close(fd);
    }
    free(gitignore);
    free(output_dir);
    free(parent);
    return status;
}

static void replace(char **text, char *value)
{
    free(*text);
    *text = value;
}

static void name_recording(struct run_folder *folder, const char *file_stem)
{
    replace(&folder->recording, xformat("%s/%s%s", folder->path, file_stem, RECORDING_SUFFIX));
    for (char *slash; (slash = strchr(folder->recording + strlen(folder->path) + 1, '/'));)
        *slash = '_';
}

bool run_folder_open_recording(struct run_folder *folder)
{
    if (folder->is_spooled)
        return folder->fd >= 0;
    int fd = open(folder->recording, RECORDING_FLAGS);
    if (fd < 0)
        return false;
    if (folder->fd < 0) {
        folder->fd = fd;
        return true;
    }
    bool is_open = dup3(fd, folder->fd, O_CLOEXEC) >= 0;
    close(fd);
    return is_open;
}

/* Half of the descriptors are left for the recorder's work. The job gets its own limit back. */
static void hold_finished_round(struct run_folder *folder)
{
    struct rlimit files;
    /* The recorder may have gone on in a new file. */
    if (folder->recording)
        run_folder_open_recording(folder);
    if (folder->fd < 0 || getrlimit(RLIMIT_NOFILE, &files) < 0)
        return;
    files.rlim_cur = files.rlim_max;
    if (setrlimit(RLIMIT_NOFILE, &files) == 0 && folder->earlier_rounds.count < files.rlim_max / 2)
        *ARRAY_PUSH(folder->earlier_rounds) =
            (struct held_recording){xstrdup(text_basename(folder->recording)), folder->fd};
    else
        close(folder->fd);
    folder->fd = -1;
}

static int create_recording(struct run_folder *folder, const char *file_stem, struct error *err)
{
    name_recording(folder, file_stem);
    folder->fd = folder->is_spooled ? spool_open() : open(folder->recording, RECORDING_FLAGS | O_CREAT | O_EXCL, 0666);
    return folder->fd < 0 ? error_from_errno(err, "cannot create %s", folder->recording) : 0;
}

int run_folder_add_recording(struct run_folder *folder, const char *file_stem, struct error *err)
{
    hold_finished_round(folder);
    return create_recording(folder, file_stem, err);
}

size_t run_folder_recording_count(const struct run_folder *folder)
{
    return folder->earlier_rounds.count + (folder->fd >= 0);
}

struct held_recording run_folder_recording_at(const struct run_folder *folder, size_t index)
{
    if (index < folder->earlier_rounds.count)
        return folder->earlier_rounds.items[index];
    return (struct held_recording){(char *)text_basename(folder->recording), folder->fd};
}

bool run_folder_has_copy_in(const struct run_folder *folder, const char *place)
{
    struct held_recording first = run_folder_recording_at(folder, 0);
    char *path = xformat("%s/%s", place, first.name);
    bool has_copy = file_copy_exists(first.fd, path);
    free(path);
    return has_copy;
}

char *run_folder_with_suffix(const char *wanted, int attempt)
{
    return attempt == 1 ? xstrdup(wanted) : xformat("%s-%d", wanted, attempt);
}

char *run_folder_find_copy(const struct run_folder *folder, const char *wanted)
{
    bool exists = true;
    for (int attempt = 1; exists; attempt++) {
        char *place = run_folder_with_suffix(wanted, attempt);
        if (run_folder_has_copy_in(folder, place))
            return place;
        exists = file_exists(place);
        free(place);
    }
    return NULL;
}

bool run_folder_find_claimed(struct run_folder *folder)
{
    char *place = run_folder_find_copy(folder, folder->destination);
    if (!place)
        return false;
    replace(&folder->destination, place);
    replace(&folder->id, xstrdup(text_basename(place)));
    run_folder_set_path(folder, place);
    note_gitignore(folder);
    return true;
}

void run_folder_drop_owner_link(const struct run_folder *folder)
{
    if (!folder->markers)
        owner_link_remove(folder->path, folder->claim_identity.token);
}

/* An id is taken by a run in either of its places, unless that is another node of the same launch. */
static bool is_taken_in_other_place(const struct run_folder *folder, const struct folder_claim *claim)
{
    if (folder->began_pending)
        return file_exists(folder->destination);
    char *place = pending_find(folder->destination);
    char *markers = place && claim ? markers_path(place, claim->key) : NULL;
    bool is_taken = place && !(markers && folder_exists(markers));
    free(markers);
    free(place);
    return is_taken;
}

/* mkdir is the lock: of any number of runs that want one id, at most one gets it. Fails with EEXIST for the others. */
static bool take(struct run_folder *folder, const struct folder_request *request)
{
    struct folder_claim *claim = request->claim;
    /* After a late start, a pending run with this id may be the run's own local copy. */
    bool minds_other_place = !request->claim_identity.is_late || folder->began_pending;
    bool is_free = !minds_other_place || !is_taken_in_other_place(folder, claim);
    if (is_free && !claim) {
        if (request->may_be_cut_short
                ? !owner_link_take_folder(folder->path, folder->claim_identity.token, request->claim_identity.is_late)
                : mkdir(folder->path, 0777) < 0)
            return false;
        /* Of two runs that take the two places at once, one at least now sees the other. */
        if (!minds_other_place || !is_taken_in_other_place(folder, NULL))
            return true;
        run_folder_drop_owner_link(folder);
        rmdir(folder->path);
    } else if (is_free && !link_exists(folder->path)) {
        replace(&folder->markers, markers_path(folder->path, claim->key));
        name_recording(folder, request->file_stem);
        return markers_join(folder, request);
    }
    errno = EEXIST;
    return false;
}

/* `place` is `parent`, or that folder's pending place. */
static int claim_id(struct run_folder *folder, const struct folder_request *request, const char *parent,
                    const char *place, struct error *err)
{
    for (int attempt = 1; attempt <= MAX_SUFFIXES; attempt++) {
        replace(&folder->id, run_folder_with_suffix(request->id, attempt));
        replace(&folder->destination, xformat("%s/%s", parent, folder->id));
        replace(&folder->path, xformat("%s/%s", place, folder->id));
        if (take(folder, request))
            return 0;
        /* The parent is missing the first time, or when another run has just removed it. */
        if (errno == ENOENT || errno == ENOTDIR) {
            if (run_folder_create_parent(folder, folder->path, err) < 0)
                return -1;
            if (take(folder, request))
                return 0;
        }
        if (errno != EEXIST && errno != ENOENT)
            break;
    }
    return error_from_errno(err, "cannot create the folder %s", folder->path);
}

struct time_text run_folder_default_id(void)
{
    return clock_format_local(clock_unix(), "%Y%m%d-%H%M%S");
}

static char *wanted_parent(const struct folder_request *request)
{
    return xformat("%s%s%s", request->output_dir, text_ends_with(request->output_dir, "/") ? "" : "/", request->name);
}

char *run_folder_wanted(const struct folder_request *request)
{
    char *parent = wanted_parent(request), *destination = xformat("%s/%s", parent, request->id);
    free(parent);
    return destination;
}

int run_folder_create(struct run_folder *folder, const struct folder_request *request, struct error *err)
{
    char *parent = wanted_parent(request);
    char *place = request->wants_pending ? pending_create(parent) : NULL;
    *folder = (struct run_folder){.name = xstrdup(request->name),
                                  .fd = -1,
                                  .claim_identity = request->claim_identity,
                                  .began_pending = place != NULL,
                                  .untyped_parts = request->untyped_parts};
    int status = refuse_links(parent, request->untyped_parts - 1, err) < 0
                     ? -1
                     : claim_id(folder, request, parent, place ? place : parent, err);
    free(place);
    free(parent);
    if (status == 0) {
        note_gitignore(folder);
        name_recording(folder, request->file_stem);
        folder->is_spooled = file_server_path_is_on_nfs(folder->path) ||
                             (folder->began_pending && file_server_path_is_on_nfs(folder->destination));
        if (folder->is_spooled)
            return 0;
        status = create_recording(folder, request->file_stem, err);
        if (request->may_be_cut_short)
            run_folder_drop_owner_link(folder);
        if (status == 0)
            return 0;
        rmdir(folder->path);
    }
    run_folder_free(folder);
    return -1;
}

void run_folder_name(struct run_folder *folder, const char *destination, const char *file_stem, uint64_t key)
{
    char *parent = path_parent(destination);
    replace(&folder->destination, xstrdup(destination));
    replace(&folder->path, xstrdup(destination));
    replace(&folder->name, xstrdup(text_basename(parent)));
    replace(&folder->id, xstrdup(text_basename(destination)));
    replace(&folder->markers, key ? markers_path(destination, key) : NULL);
    name_recording(folder, file_stem);
    free(parent);
}

void run_folder_adopt(struct run_folder *folder, const char *destination, const char *file_stem, uint64_t key,
                      int spool)
{
    bool is_first_round = !folder->path;
    hold_finished_round(folder);
    run_folder_name(folder, destination, file_stem, key);
    folder->fd = spool;
    if (folder->is_spooled)
        return;
    run_folder_locate(folder);
    if (is_first_round) {
        folder->began_pending = run_folder_is_pending(folder);
        note_gitignore(folder);
    }
}

void run_folder_copy_names(struct run_folder *to, const struct run_folder *from)
{
    replace(&to->destination, xstrdup(from->destination));
    replace(&to->path, xstrdup(from->path));
    replace(&to->name, xstrdup(from->name));
    replace(&to->id, xstrdup(from->id));
    replace(&to->recording, xstrdup(from->recording));
    replace(&to->markers, from->markers ? xstrdup(from->markers) : NULL);
    *to->new_destination = '\0';
    to->claim_identity = from->claim_identity;
    to->is_spooled = from->is_spooled;
    to->is_unclaimed = from->is_unclaimed;
    to->began_pending = from->began_pending;
    to->has_gitignore = from->has_gitignore;
    to->untyped_parts = from->untyped_parts;
}

bool run_folder_is_pending(const struct run_folder *folder)
{
    return !text_equal(folder->path, folder->destination);
}

void run_folder_set_path(struct run_folder *folder, const char *path)
{
    replace(&folder->path, xstrdup(path));
    replace(&folder->recording, xformat("%s/%s", folder->path, text_basename(folder->recording)));
    if (folder->markers)
        replace(&folder->markers, xformat("%s/%s", folder->path, text_basename(folder->markers)));
}

void run_folder_follow_recorder(struct run_folder *folder)
{
    if (!folder->path || !*folder->new_destination || text_equal(folder->new_destination, folder->destination))
        return;
    replace(&folder->destination, xstrdup(folder->new_destination));
    run_folder_set_path(folder, folder->destination);
}

/* A spooled round has no file before it is first copied, so the earlier rounds or the folder itself must tell. */
static bool is_at_path(const struct run_folder *folder)
{
    if (!folder->is_spooled)
        return file_exists(folder->recording);
    char *first =
        xformat("%s/%s", folder->path, folder->earlier_rounds.count ? folder->earlier_rounds.items->name : "");
    bool exists = file_exists(first);
    free(first);
    return exists;
}

void run_folder_locate(struct run_folder *folder)
{
    if (!folder->path)
        return;
    /* The working folder may have been renamed since the pending place was chosen. */
    if (run_folder_is_pending(folder) && is_at_path(folder))
        return;
    if (*folder->new_destination)
        replace(&folder->destination, xstrdup(folder->new_destination));
    char *place = pending_find(folder->destination);
    /* Another run with the same id may have left its local copy there. */
    bool may_be_ours = place && (!folder->is_spooled || run_folder_has_copy_in(folder, place));
    if (may_be_ours)
        run_folder_set_path(folder, place);
    if (!may_be_ours || !is_at_path(folder))
        run_folder_set_path(folder, folder->destination);
    free(place);
}

static void remove_files(void *data)
{
    const struct run_folder *folder = data;
    unlink(folder->recording);
    run_folder_drop_owner_link(folder);
    if (folder->markers)
        markers_remove_if_unused(folder);
    char *parent = path_parent(folder->path);
    if (run_folder_is_pending(folder))
        pending_prune(folder->path);
    else if (rmdir(folder->path) == 0)
        rmdir(parent);
    free(parent);
}

void run_folder_remove(struct run_folder *folder)
{
    if (folder->fd < 0)
        return;
    close(folder->fd);
    folder->fd = -1;
    if (!folder->is_unclaimed)
        file_server_call(remove_files, folder, sizeof(*folder));
}

void run_folder_free_names(struct run_folder *folder)
{
    char **names[] = {&folder->destination, &folder->path,      &folder->name,
                      &folder->id,          &folder->recording, &folder->markers};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        replace(names[i], NULL);
}

void run_folder_free(struct run_folder *folder)
{
    if (folder->fd >= 0)
        close(folder->fd);
    ARRAY_EACH (round, folder->earlier_rounds) {
        close(round->fd);
        free(round->name);
    }
    free(folder->earlier_rounds.items);
    run_folder_free_names(folder);
    *folder = (struct run_folder){.fd = -1};
}
