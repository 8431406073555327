#include "store/markers.h"

#include "base/file.h"
#include "base/scan.h"
#include "base/text.h"
#include "store/load.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define FOLDER_PREFIX ".launch-"
#define OVER_PREFIX "over."
#define NODE_PREFIX "node."
#define START_PREFIX "start."
#define LATE_MARKER "late"
#define FAILED_MARKER "failed"
/* Where a key can repeat, a folder is an earlier run's once a node has failed this long ago. */
#define FAILURE_GRACE_SECONDS 3.0
/* It is also an earlier run's once nothing has been written to it for this long. */
#define LONGEST_SILENCE_SECONDS 600.0

char *markers_path(const char *run_folder, uint64_t key)
{
    return xformat("%s/" FOLDER_PREFIX "%016" PRIx64, run_folder, key);
}

bool markers_is_name(const char *name)
{
    return text_starts_with(name, FOLDER_PREFIX);
}

static bool put_marker(const struct run_folder *folder, const char *name)
{
    char *path = xformat("%s/%s", folder->markers, name);
    int status = mkdir(path, 0777), code = errno;
    free(path);
    errno = code;
    return status == 0;
}

/* The time is by the file server's clock, since the nodes' may differ. Returns NAN if there is no such file. */
static double changed_at(const char *folder, const char *name)
{
    struct stat status;
    char *path = xformat("%s/%s", folder, name);
    bool exists = stat(path, &status) == 0;
    free(path);
    return exists ? (double)status.st_mtim.tv_sec + (double)status.st_mtim.tv_nsec * 1e-9 : NAN;
}

static void remove_marker(const struct run_folder *folder, const char *name)
{
    char *path = xformat("%s/%s", folder->markers, name);
    int code = errno;
    rmdir(path);
    free(path);
    errno = code;
}

/* Finds a marker whose name is the prefix and a number. */
static bool read_number(const struct run_folder *folder, const char *prefix, uint64_t *number)
{
    struct name_list names = {0};
    bool found = false;
    if (folder_list(folder->markers, &names))
        for (size_t i = 0; i < names.count && !found; i++)
            found = text_starts_with(names.items[i], prefix) &&
                    scan_u64(&(const char *){names.items[i] + strlen(prefix)}, number);
    name_list_free(&names);
    return found;
}

static char *draft_path(const struct run_folder *folder)
{
    return xformat("%.*s.new-%016" PRIx64, (int)(text_basename(folder->path) - folder->path), folder->path,
                   folder->claim_identity.token);
}

static void remove_draft(const struct run_folder *folder)
{
    char *draft = draft_path(folder), *inner = xformat("%s/run", draft);
    markers_remove(folder, inner);
    rmdir(inner);
    rmdir(draft);
    free(inner);
    free(draft);
}

static bool put_start(const struct run_folder *draft, const struct folder_request *request)
{
    char name[48];
    snprintf(name, sizeof(name), START_PREFIX "%lld", llround(request->claim_identity.started_unix * 1000));
    return put_marker(draft, name) && (!request->claim_identity.is_late || put_marker(draft, LATE_MARKER));
}

/* The folder appears with its key in it, or not at all. `now` gets the file server's time. */
static bool create_with_key(const struct run_folder *folder, const struct folder_request *request, double *now)
{
    char *draft = draft_path(folder), *inner = xformat("%s/run", draft);
    struct run_folder unfinished = {.markers = xformat("%s/%s", inner, text_basename(folder->markers))};
    bool has_draft = mkdir(draft, 0700) == 0, done = false;
    if (has_draft) {
        *now = changed_at(draft, ".");
        /* The folder is made one level down, so that the draft stays private and the folder follows the umask. */
        done = mkdir(inner, 0777) == 0 && mkdir(unfinished.markers, 0777) == 0 &&
               (!request->claim->key_can_repeat || put_start(&unfinished, request)) && rename(inner, folder->path) == 0;
    }
    /* An NFS client can still remember that there was no such folder. */
    int code = errno == ENOTEMPTY ? EEXIST : errno;
    if (has_draft && !done && file_exists(folder->path))
        code = EEXIST;
    if (done)
        rmdir(draft);
    else if (has_draft || code == EEXIST)
        remove_draft(folder);
    free(unfinished.markers);
    free(inner);
    free(draft);
    errno = code;
    return done;
}

static bool has_recent_writing(const struct run_folder *folder, double now)
{
    struct name_list names = {0};
    bool is_recent = now - changed_at(folder->markers, ".") < LONGEST_SILENCE_SECONDS;
    if (!is_recent && folder_list(folder->path, &names))
        for (size_t i = 0; i < names.count && !is_recent; i++)
            is_recent = text_ends_with(names.items[i], RECORDING_SUFFIX) &&
                        now - changed_at(folder->path, names.items[i]) < LONGEST_SILENCE_SECONDS;
    name_list_free(&names);
    return is_recent;
}

static bool could_be_ours(const struct run_folder *folder)
{
    return folder_exists(folder->markers) && !file_exists(folder->recording) &&
           isnan(changed_at(folder->markers, TASK_REPORT));
}

static bool is_still_open(const struct run_folder *folder, double now)
{
    return !(now - changed_at(folder->markers, FAILED_MARKER) > FAILURE_GRACE_SECONDS) &&
           has_recent_writing(folder, now);
}

static int count_markers(const struct run_folder *folder, const char *prefix)
{
    struct name_list names = {0};
    int count = 0;
    if (folder_list(folder->markers, &names))
        ARRAY_EACH (name, names)
            count += text_starts_with(*name, prefix);
    name_list_free(&names);
    return count;
}

/* The order of arrival tells launches apart only while every node has come on time. */
static bool is_same_launch(const struct run_folder *folder, const struct folder_request *request, double now)
{
    uint64_t milliseconds;
    if (!request->claim_identity.is_late && isnan(changed_at(folder->markers, LATE_MARKER)))
        return is_still_open(folder, now);
    return read_number(folder, START_PREFIX, &milliseconds) &&
           fabs((double)milliseconds / 1000 - folder->claim_identity.started_unix) <= MARKERS_SAME_START_SECONDS;
}

struct marker_name {
    char text[48];
};

/* A node that may be killed in the middle notes which slot it is about to take, under this prefix. */
static struct marker_name attempt_prefix(const struct run_folder *folder)
{
    struct marker_name name;
    snprintf(name.text, sizeof(name.text), "attempt.%016" PRIx64 ".", folder->claim_identity.token);
    return name;
}

static struct marker_name slot_name(int launch_slot)
{
    struct marker_name name;
    snprintf(name.text, sizeof(name.text), NODE_PREFIX "%d", launch_slot);
    return name;
}

static bool try_slot(const struct run_folder *folder, int launch_slot, bool may_be_cut_short)
{
    if (!may_be_cut_short)
        return put_marker(folder, slot_name(launch_slot).text);
    if (!isnan(changed_at(folder->markers, slot_name(launch_slot).text))) {
        errno = EEXIST;
        return false;
    }
    char attempt[64];
    snprintf(attempt, sizeof(attempt), "%s%d", attempt_prefix(folder).text, launch_slot);
    bool is_taken = put_marker(folder, attempt) && put_marker(folder, slot_name(launch_slot).text);
    if (!is_taken)
        remove_marker(folder, attempt);
    return is_taken;
}

static bool resume_attempt(const struct run_folder *folder, struct folder_claim *claim)
{
    uint64_t launch_slot;
    if (!read_number(folder, attempt_prefix(folder).text, &launch_slot) || launch_slot >= (uint64_t)claim->launch_slots)
        return false;
    claim->launch_slot = (int)launch_slot;
    return put_marker(folder, slot_name(claim->launch_slot).text) || errno == EEXIST;
}

static bool take_slot(const struct run_folder *folder, const struct folder_request *request)
{
    struct folder_claim *claim = request->claim;
    if (request->claim_identity.is_late && resume_attempt(folder, claim))
        return true;
    int first = claim->launch_slot < 0 ? count_markers(folder, NODE_PREFIX) : claim->launch_slot;
    errno = EEXIST;
    for (int tries = 0;
         tries < (claim->launch_slot < 0 ? claim->launch_slots : 1) && first < claim->launch_slots && errno == EEXIST;
         tries++) {
        int launch_slot = (first + tries) % claim->launch_slots;
        if (try_slot(folder, launch_slot, request->may_be_cut_short)) {
            claim->launch_slot = launch_slot;
            return true;
        }
    }
    return false;
}

bool markers_join(const struct run_folder *folder, const struct folder_request *request)
{
    const struct folder_claim *claim = request->claim;
    double now = NAN;
    if (request->claim_identity.is_late)
        remove_draft(folder);
    bool exists = file_exists(folder->path), is_ours = exists && could_be_ours(folder);
    /* The draft also gives the time. */
    if (!exists || (is_ours && claim->key_can_repeat)) {
        bool is_new = create_with_key(folder, request, &now);
        if (!is_new && errno != EEXIST)
            return false;
        is_ours = is_new || (could_be_ours(folder) && (!claim->key_can_repeat || is_same_launch(folder, request, now)));
    }
    errno = EEXIST;
    return is_ours && (claim->launch_slots <= 0 || take_slot(folder, request));
}

int markers_ranks_over(const struct run_folder *folder)
{
    struct name_list names = {0};
    uint64_t total = 0, ranks;
    if (folder_list(folder->markers, &names)) {
        ARRAY_EACH (name, names) {
            const char *cursor = text_starts_with(*name, OVER_PREFIX) ? strrchr(*name, '.') + 1 : "";
            total += scan_u64(&cursor, &ranks) ? ranks : 0;
        }
    }
    name_list_free(&names);
    return total < INT32_MAX ? (int)total : INT32_MAX;
}

int markers_leave(const struct run_folder *folder, int first_rank, int count, bool failed)
{
    char own[48];
    snprintf(own, sizeof(own), OVER_PREFIX "%d.%d", first_rank, count);
    if (failed)
        put_marker(folder, FAILED_MARKER);
    return put_marker(folder, own) ? markers_ranks_over(folder) : 0;
}

int markers_nodes_present(const struct run_folder *folder)
{
    /* In this order, a node that comes in between is counted as still there. */
    int left = count_markers(folder, OVER_PREFIX);
    return count_markers(folder, NODE_PREFIX) - left;
}

bool markers_all_have_left(const struct run_folder *folder)
{
    return markers_nodes_present(folder) <= 0;
}

bool markers_take_task(const struct run_folder *folder, const char *task)
{
    return put_marker(folder, task);
}

void markers_copy(const struct run_folder *folder, const char *place)
{
    struct name_list names;
    struct run_folder copy = {.markers = xformat("%s/%s", place, text_basename(folder->markers))};
    folder_list(folder->markers, &names);
    if (mkdir(copy.markers, 0777) == 0)
        ARRAY_EACH (name, names)
            if (!text_starts_with(*name, MARKERS_STALL_PREFIX))
                put_marker(&copy, *name);
    name_list_free(&names);
    free(copy.markers);
}

void markers_remove(const struct run_folder *folder, const char *place)
{
    struct name_list names;
    char *markers = xformat("%s/%s", place, text_basename(folder->markers));
    folder_list(markers, &names);
    ARRAY_EACH (name, names) {
        char *path = xformat("%s/%s", markers, *name);
        remove(path);
        free(path);
    }
    rmdir(markers);
    free(markers);
    name_list_free(&names);
}

void markers_remove_if_unused(const struct run_folder *folder)
{
    struct name_list others = {0};
    if (folder_list(folder->path, &others) && others.count == 1)
        markers_remove(folder, folder->path);
    name_list_free(&others);
}

char *markers_stall_path(const struct run_folder *folder, int round, int first_rank, size_t ranks)
{
    return xformat("%s/" MARKERS_STALL_PREFIX "%d.%d.%zu", folder->markers, round, first_rank, ranks);
}
