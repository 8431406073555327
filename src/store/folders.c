#include "store/folders.h"

#include "base/file.h"
#include "base/json.h"
#include "base/text.h"
#include "model/records.h"
#include "store/load.h"
#include "store/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define MOST_SUFFIXES 1000000
#define LEVELS_ABOVE_A_RUN 2

/* mkdir is the lock: of any number of runs that want one id, exactly one gets it. */
static int claim_id(struct run_folder *folder, const char *parent, const char *id, struct error *err)
{
    for (int attempt = 1; attempt <= MOST_SUFFIXES; attempt++) {
        free(folder->id);
        free(folder->path);
        folder->id = attempt == 1 ? xstrdup(id) : xformat("%s-%d", id, attempt);
        folder->path = xformat("%s/%s", parent, folder->id);
        if (mkdir(folder->path, 0777) == 0)
            return 0;
        /* The first time, or when a run that failed to start has just removed the parent. */
        if (errno == ENOENT || errno == ENOTDIR) {
            if (folder_create(parent, err) < 0)
                return -1;
            if (mkdir(folder->path, 0777) == 0)
                return 0;
        }
        if (errno != EEXIST && errno != ENOENT)
            break;
    }
    return error_from_errno(err, "cannot create the folder %s", folder->path);
}

int run_folder_create(struct run_folder *folder, const char *output_dir, const char *name, const char *id,
                      const char *host, struct error *err)
{
    char date[32];
    if (!id) {
        time_t now = time(NULL);
        struct tm local;
        strftime(date, sizeof(date), "%Y%m%d-%H%M%S", localtime_r(&now, &local));
        id = date;
    }
    *folder = (struct run_folder){.name = xstrdup(name), .fd = -1};
    char *parent = xformat("%s%s%s", output_dir, text_ends_with(output_dir, "/") ? "" : "/", name);
    int status = claim_id(folder, parent, id, err);
    free(parent);
    if (status == 0) {
        folder->recording = xformat("%s/%s%s", folder->path, host, RECORDING_SUFFIX);
        for (char *slash; (slash = strchr(folder->recording + strlen(folder->path) + 1, '/'));)
            *slash = '_';
        folder->fd = open(folder->recording, O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0666);
        if (folder->fd >= 0)
            return 0;
        error_from_errno(err, "cannot create %s", folder->recording);
        run_folder_remove(folder);
    }
    run_folder_free(folder);
    return -1;
}

void run_folder_remove(const struct run_folder *folder)
{
    char parent[4096];
    unlink(folder->recording);
    rmdir(folder->path);
    text_copy(parent, sizeof(parent), folder->path);
    char *slash = strrchr(parent, '/');
    if (slash) {
        *slash = '\0';
        rmdir(parent);
    }
}

void run_folder_free(struct run_folder *folder)
{
    if (folder->fd >= 0)
        close(folder->fd);
    free(folder->path);
    free(folder->name);
    free(folder->id);
    free(folder->recording);
    *folder = (struct run_folder){.fd = -1};
}

char *fallback_output_dir(void)
{
    const char *temporary = getenv("TMPDIR");
    return xformat("%s/jobmeter-results-%u", temporary && *temporary ? temporary : "/tmp", (unsigned)geteuid());
}

bool fallback_output_dir_is_ours(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid();
}

int fallback_output_dir_prepare(const char *path, struct error *err)
{
    if (mkdir(path, 0700) < 0 && errno != EEXIST)
        return error_from_errno(err, "cannot create the folder %s", path);
    return fallback_output_dir_is_ours(path) ? 0 : error_set(err, "%s is not a folder of your own", path);
}

static double start_of(const char *folder, const char *name)
{
    char *path = xformat("%s/%s", folder, name);
    json_t *records = recording_peek(path);
    double started = json_number_at(records_get(records, RECORD_RUN, ""), "unix");
    struct stat status;
    if (isnan(started))
        started = stat(path, &status) == 0 ? (double)status.st_mtime : 0;
    json_decref(records);
    free(path);
    return started;
}

static void search(struct found_runs *runs, const char *folder, int levels)
{
    struct name_list names;
    if (!folder_list(folder, &names))
        return;
    const char *recording = NULL;
    ARRAY_EACH (name, names)
        if (!recording && text_ends_with(*name, RECORDING_SUFFIX))
            recording = *name;
    if (recording)
        *ARRAY_PUSH(*runs) = (struct found_run){xstrdup(folder), start_of(folder, recording)};
    for (size_t i = 0; i < names.count && !recording && levels > 0; i++) {
        char *child = xformat("%s%s%s", folder, text_ends_with(folder, "/") ? "" : "/", names.items[i]);
        search(runs, child, levels - 1);
        free(child);
    }
    name_list_free(&names);
}

static int compare_starts(const void *a, const void *b)
{
    const struct found_run *left = a, *right = b;
    if (left->started_unix != right->started_unix)
        return left->started_unix < right->started_unix ? -1 : 1;
    return strverscmp(left->path, right->path);
}

void runs_find(struct found_runs *runs, const char *folder)
{
    search(runs, folder, LEVELS_ABOVE_A_RUN);
    if (runs->count)
        qsort(runs->items, runs->count, sizeof(*runs->items), compare_starts);
}

void runs_free(struct found_runs *runs)
{
    ARRAY_EACH (run, *runs)
        free(run->path);
    free(runs->items);
    *runs = (struct found_runs){0};
}
