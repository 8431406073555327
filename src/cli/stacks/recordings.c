#include "cli/stacks/recordings.h"

#include "base/process.h"
#include "base/text.h"
#include "store/folders.h"
#include "store/liveness.h"
#include "store/load.h"
#include "store/reader.h"
#include "store/runs.h"

#include <unistd.h>

/* The processes can change while they are followed upwards. */
#define MOST_ANCESTORS 256

static void add_if_in_progress(struct name_list *paths, const char *path)
{
    if (!text_ends_with(path, RECORDING_SUFFIX) || name_list_has(paths, path) || !file_is_regular(path))
        return;
    struct records records = recording_peek(path);
    if (liveness_check(RECORD_ONLY(&records, recorder)) == LIVENESS_ALIVE)
        name_list_add(paths, path);
    records_free(&records);
}

/* A supervisor holds its recording open, wherever it was started. */
static void add_open_files(struct name_list *paths, pid_t pid)
{
    struct name_list descriptors = {0};
    char *folder = xformat("/proc/%d/fd", (int)pid);
    folder_list(folder, &descriptors);
    ARRAY_EACH (descriptor, descriptors) {
        char *link = xformat("%s/%s", folder, *descriptor), path[PATH_MAX] = "";
        if (readlink(link, path, sizeof(path) - 1) > 0)
            add_if_in_progress(paths, path);
        free(link);
    }
    name_list_free(&descriptors);
    free(folder);
}

/* On a file server, the supervisor holds only a spool. */
static void add_results_folder(struct name_list *paths, const struct settings *settings)
{
    struct found_runs runs = {0};
    runs_find_by_settings(&runs, settings);
    for (size_t i = runs.count; i--;) {
        struct name_list recordings = {0};
        char *summary = xformat("%s/" SUMMARY_FILE, runs.items[i].path);
        if (!file_exists(summary))
            list_recordings(&recordings, runs.items[i].path, &(struct error){0});
        ARRAY_EACH (path, recordings)
            add_if_in_progress(paths, *path);
        name_list_free(&recordings);
        free(summary);
    }
    runs_free(&runs);
}

void recordings_in_progress_find(struct name_list *paths, pid_t pid, const struct profile_dictionary *sampled,
                                 const struct settings *settings)
{
    struct process_stat stat;
    for (int depth = 0; depth < MOST_ANCESTORS && process_stat_read(pid, &stat); depth++, pid = stat.parent)
        add_open_files(paths, pid);
    /* The ranks' supervisors descend from their launcher. */
    for (profile_id id = 1; id <= item_set_size(&sampled->threads); id++)
        if (profile_thread(sampled, id)->tid == profile_thread(sampled, id)->pid)
            add_open_files(paths, (pid_t)profile_thread(sampled, id)->pid);
    add_results_folder(paths, settings);
}
