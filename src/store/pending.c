#include "store/pending.h"

#include "base/environment.h"
#include "base/file.h"
#include "base/file_server.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/text.h"
#include "store/fallback.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/statfs.h>
#include <unistd.h>

/* Another run that ends can prune a folder between two steps of making it. */
#define CREATE_ATTEMPTS 5

enum root {
    ROOT_IN_STATE_FOLDER,
    ROOT_IN_TEMPORARY_FOLDER,
    ROOT_COUNT
};

static char *root_path(enum root root)
{
    char *base = root == ROOT_IN_STATE_FOLDER ? environment_state_folder() : fallback_output_dir();
    char *path = xformat("%s/%s", base, root == ROOT_IN_STATE_FOLDER ? "pending" : ".pending");
    free(base);
    return path;
}

/* Under "sudo -E", HOME is someone else's. */
static bool is_ours_to_fill(const char *path)
{
    struct stat status;
    char *existing = path_existing_part(path);
    bool is_ours = stat(existing, &status) == 0 && status.st_uid == geteuid();
    free(existing);
    return is_ours;
}

static bool would_fill_working_folder(const char *path)
{
    char *here = path_canonical("."), *canonical = path_canonical(path);
    bool would = here && canonical && path_is_within(canonical, here) && folder_is_empty(".");
    free(canonical);
    free(here);
    return would;
}

/* A folder can still be made under a quota that is used up. */
static bool has_room(const char *folder)
{
    static const char block[4096];
    struct rlimit limit = {0};
    /* A write beyond this limit would end the process. */
    getrlimit(RLIMIT_FSIZE, &limit);
    size_t size = limit.rlim_cur < sizeof(block) ? (size_t)limit.rlim_cur : sizeof(block);
    char *path = xformat("%s/.room-XXXXXX", folder);
    int fd = mkostemp(path, O_CLOEXEC);
    bool fits = fd >= 0 && file_write_all(fd, block, size) == size;
    if (fd >= 0) {
        fits &= close(fd) == 0;
        unlink(path);
    }
    free(path);
    return fits;
}

static bool prepare_root(enum root root, const char *path)
{
    struct error unused;
    char *parent = path_parent(path);
    bool is_ready =
        *path == '/' && !would_fill_working_folder(path) &&
        (root == ROOT_IN_STATE_FOLDER ? is_ours_to_fill(path) : fallback_output_dir_prepare(parent, &unused) == 0) &&
        folder_create_private(path, &unused) == 0 && has_room(path);
    free(parent);
    return is_ready;
}

static bool root_exists(enum root root, const char *path)
{
    char *parent = path_parent(path);
    bool exists = root == ROOT_IN_STATE_FOLDER ? folder_exists(path) : fallback_output_dir_is_ours(parent);
    free(parent);
    return exists;
}

static bool create_place(const char *place)
{
    for (int attempt = 0; attempt < CREATE_ATTEMPTS; attempt++)
        if (folder_create(place, &(struct error){0}) == 0)
            return true;
    return false;
}

/* Takes over `absolute`, which may be NULL. Returns its place beneath `start` if `has_place` accepts that. */
static char *place_beneath(const char *start, char *absolute, bool (*has_place)(const char *))
{
    char *place = absolute ? xformat("%s%s", start, text_equal(absolute, "/") ? "" : absolute) : NULL;
    free(absolute);
    if (!place || has_place(place))
        return place;
    free(place);
    return NULL;
}

char *pending_create(const char *path)
{
    char *place = NULL;
    for (enum root root = 0; root < ROOT_COUNT && !place; root++) {
        char *start = root_path(root);
        if (prepare_root(root, start))
            place = place_beneath(start, path_canonical(path), create_place);
        free(start);
    }
    return place;
}

char *pending_create_temporary(const char *path)
{
    struct error unused;
    char *start = root_path(ROOT_IN_TEMPORARY_FOLDER), *parent = path_parent(start);
    bool is_ready = *start == '/' && fallback_output_dir_prepare(parent, &unused) == 0;
    char *place = is_ready ? place_beneath(start, path_absolute(path), create_place) : NULL;
    free(parent);
    free(start);
    return place;
}

char *pending_find(const char *path)
{
    char *place = NULL;
    for (enum root root = 0; *path && root < ROOT_COUNT && !place; root++) {
        char *start = root_path(root);
        /* The second form is for a job that has put a link where the run was to go. */
        if (root_exists(root, start) && !(place = place_beneath(start, path_canonical(path), folder_exists)))
            place = place_beneath(start, path_absolute(path), folder_exists);
        free(start);
    }
    return place;
}

bool pending_places_answer(void)
{
    char *start = root_path(ROOT_IN_STATE_FOLDER);
    bool answers = file_server_answers(start);
    free(start);
    return answers;
}

bool pending_places_are_served(void)
{
    char *start = root_path(ROOT_IN_STATE_FOLDER);
    bool is_served = file_server_path_is_on_nfs(start) || file_server_path_is_on_nfs(fallback_temporary_folder());
    free(start);
    return is_served;
}

/* Returns the length of the root that the place lies beneath, or 0. */
static size_t root_length(const char *place, enum root root)
{
    char *start = root_path(root);
    size_t length = path_is_within(place, start) && !text_equal(place, start) ? strlen(start) : 0;
    free(start);
    return length;
}

char *pending_destination(const char *place)
{
    for (enum root root = 0; root < ROOT_COUNT; root++) {
        size_t length = root_length(place, root);
        if (length)
            return xstrdup(place + length);
    }
    return NULL;
}

void pending_prune(const char *place)
{
    char *destination = pending_destination(place), *parent = path_parent(place);
    if (destination && rmdir(place) == 0)
        pending_prune(parent);
    free(parent);
    free(destination);
}

bool pending_is_volatile(const char *place)
{
    struct stat there, here;
    struct statfs system;
    if (stat(place, &there) < 0 || stat(".", &here) < 0 || there.st_dev == here.st_dev || statfs(place, &system) < 0)
        return false;
    return root_length(place, ROOT_IN_TEMPORARY_FOLDER) || system.f_type == OVERLAYFS_SUPER_MAGIC ||
           system.f_type == TMPFS_MAGIC;
}
