#include "store/runs.h"

#include "base/clock.h"
#include "base/json.h"
#include "base/sort.h"
#include "base/text.h"
#include "model/records.h"
#include "store/fallback.h"
#include "store/folders.h"
#include "store/load.h"
#include "store/pending.h"
#include "store/reader.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool list_folder(const char *folder, struct name_list *names)
{
    static struct text_index warned_of;
    if (folder_list(folder, names))
        return true;
    if (errno == ENOENT || errno == ENOTDIR || text_index_find(&warned_of, folder, NULL))
        return false;
    say("warning: cannot read the folder %s: %s. Any runs in it are left out.", folder, strerror(errno));
    text_index_add(&warned_of, folder, 0);
    return false;
}

char *runs_child_of(const char *folder, const char *name)
{
    return xformat("%s%s%s", folder, text_ends_with(folder, "/") ? "" : "/", name);
}

static void search(struct name_list *folders, const char *folder, int levels, bool with_summaries)
{
    struct name_list names;
    if (!list_folder(folder, &names))
        return;
    bool has_recording = false, has_summary = false;
    size_t before = folders->count;
    ARRAY_EACH (name, names) {
        has_recording |= text_ends_with(*name, RECORDING_SUFFIX);
        has_summary |= text_equal(*name, SUMMARY_FILE);
    }
    for (size_t i = 0; i < names.count && !has_recording && levels > 0; i++) {
        char *child = runs_child_of(folder, names.items[i]);
        search(folders, child, levels - 1, with_summaries);
        free(child);
    }
    if (has_recording || (with_summaries && has_summary && folders->count == before))
        name_list_add(folders, folder);
    name_list_free(&names);
}

/* Where a run is in both places, it is on its way, and only the pending one is sure to be whole. */
static void add_pending(struct name_list *folders, size_t first, const char *folder, const char *run, const char *rest)
{
    char *destination = *rest ? runs_child_of(folder, rest + 1) : xstrdup(folder);
    size_t index = first;
    while (index < folders->count && !text_equal(folders->items[index], destination))
        index++;
    if (index == folders->count)
        *ARRAY_PUSH(*folders) = NULL;
    free(folders->items[index]);
    folders->items[index] = xstrdup(run);
    free(destination);
}

void runs_list(struct name_list *folders, const char *folder, int levels, bool with_summaries)
{
    struct name_list pending = {0};
    size_t first = folders->count;
    /* The pending ones come first, so that a run which moves meanwhile is seen in one place or the other. */
    char *place = pending_find(folder);
    if (place)
        search(&pending, place, levels, false);
    search(folders, folder, levels, with_summaries);
    for (size_t i = 0; place && i < pending.count; i++)
        if (folder_exists(pending.items[i]))
            add_pending(folders, first, folder, pending.items[i], pending.items[i] + strlen(place));
    name_list_free(&pending);
    free(place);
}

bool runs_folder_exists(const char *folder)
{
    char *place = pending_find(folder);
    bool exists = place || folder_exists(folder);
    free(place);
    return exists;
}

static double start_or_change_of(const char *path, double started_unix)
{
    struct stat status;
    return !isnan(started_unix) ? started_unix : stat(path, &status) == 0 ? (double)status.st_mtime : 0;
}

static void add_recorded_run(struct found_runs *runs, const char *folder, const char *recording)
{
    struct records records = recording_peek_run(recording);
    const struct run_record *about = RECORD_ONLY(&records, run);
    *ARRAY_PUSH(*runs) = (struct found_run){xstrdup(folder), xstrdup(text_or(about->directory, "")),
                                            start_or_change_of(recording, about->unix), .has_recording = true};
    records_free(&records);
}

/* Another program's JSON of that name is no run. A damaged summary is one, so that its reader names the damage. */
static void add_summarized_run(struct found_runs *runs, const char *folder)
{
    char *path = runs_child_of(folder, SUMMARY_FILE);
    struct stat status;
    bool is_file = stat(path, &status) == 0 && S_ISREG(status.st_mode);
    json_t *summary = is_file && status.st_size <= LARGEST_SUMMARY_BYTES ? json_load_file(path, 0, NULL) : NULL;
    if (summary ? json_is_object(json_at(summary, "run")) : is_file)
        *ARRAY_PUSH(*runs) =
            (struct found_run){xstrdup(folder), xstrdup(json_text_at(summary, "run/directory", "")),
                               start_or_change_of(path, clock_parse(json_text_at(summary, "run/started", "")))};
    json_decref(summary);
    free(path);
}

static int compare_starts(const void *a, const void *b)
{
    const struct found_run *left = a, *right = b;
    if (left->started_unix != right->started_unix)
        return left->started_unix < right->started_unix ? -1 : 1;
    return strverscmp(left->path, right->path);
}

void runs_sort(struct found_runs *runs)
{
    ARRAY_SORT(*runs, compare_starts);
}

static void free_found_run(struct found_run *run)
{
    free(run->path);
    free(run->directory);
}

static void describe_and_free(struct found_runs *runs, struct name_list *folders)
{
    ARRAY_EACH (folder, *folders) {
        struct name_list recordings = {0};
        bool has_recording = list_recordings(&recordings, *folder, &(struct error){0}) == 0;
        /* A pending run may just have moved, and its reader then looks again. */
        if (has_recording || !folder_exists(*folder))
            add_recorded_run(runs, *folder, has_recording ? recordings.items[0] : *folder);
        else
            add_summarized_run(runs, *folder);
        name_list_free(&recordings);
    }
    name_list_free(folders);
}

void runs_add(struct found_runs *runs, const char *folder, int levels)
{
    struct name_list folders = {0};
    search(&folders, folder, levels, true);
    describe_and_free(runs, &folders);
}

void runs_find(struct found_runs *runs, const char *folder)
{
    struct name_list folders = {0};
    runs_list(&folders, folder, RUN_LEVELS, true);
    describe_and_free(runs, &folders);
    runs_sort(runs);
}

/* The temporary folder holds the runs of all working folders. */
static void find_started_here(struct found_runs *runs, const char *folder)
{
    struct found_runs all = {0};
    char *here = getcwd(NULL, 0);
    runs_find(&all, folder);
    ARRAY_EACH (run, all) {
        if (here && text_equal(run->directory, here))
            *ARRAY_PUSH(*runs) = *run;
        else
            free_found_run(run);
    }
    runs_sort(runs);
    free(all.items);
    free(here);
}

/* Returns the fallback folder, or NULL where it is not in use. */
static char *fallback_of(const struct settings *settings)
{
    char *fallback = fallback_output_dir();
    if (settings_is_default(settings, SETTING_OUTPUT_DIR) && fallback_output_dir_is_ours(fallback))
        return fallback;
    free(fallback);
    return NULL;
}

void runs_find_by_settings(struct found_runs *runs, const struct settings *settings)
{
    char *fallback = fallback_of(settings);
    runs_find(runs, settings_text(settings, SETTING_OUTPUT_DIR));
    if (fallback)
        find_started_here(runs, fallback);
    free(fallback);
}

static bool has_form_of_name(const char *source)
{
    const char *slash = strchr(source, '/');
    size_t length = strcspn(source, "/");
    bool is_dots = length <= 2 && strspn(source, ".") == length;
    return !is_dots && !text_equal(source, "-") && (!slash || (slash[1] && !strchr(slash + 1, '/')));
}

static bool is_same_folder(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && file_is_same(&first, &second);
}

static bool lists_a_run(const char *folder, int levels, bool with_summaries)
{
    struct name_list runs = {0};
    runs_list(&runs, folder, levels, with_summaries);
    bool has_runs = runs.count > 0;
    name_list_free(&runs);
    return has_runs;
}

/* A job's folder may hold a copy of a summary beside its runs. */
static bool is_run_without_recording(const char *folder)
{
    struct name_list runs = {0};
    char *summary = runs_child_of(folder, SUMMARY_FILE);
    if (file_is_regular(summary))
        search(&runs, folder, RUN_LEVELS, true);
    bool is_run = runs.count && text_equal(runs.items[0], folder);
    name_list_free(&runs);
    free(summary);
    return is_run;
}

bool runs_folder_is_run(const char *folder)
{
    return lists_a_run(folder, 0, false) || is_run_without_recording(folder);
}

/* A job's last entry is nearly always a run, which spares opening thousands more. */
static bool add_if_it_has_runs(struct name_list *folders, const char *folder)
{
    struct name_list names = {0};
    char *last =
        folder_list(folder, &names) && names.count ? runs_child_of(folder, names.items[names.count - 1]) : NULL;
    bool has_runs = (last && lists_a_run(last, 0, true)) || lists_a_run(folder, RUN_LEVELS, true);
    if (has_runs)
        name_list_add(folders, folder);
    name_list_free(&names);
    free(last);
    return has_runs;
}

bool runs_folders_named(struct name_list *folders, const struct settings *settings, const char *source)
{
    const char *output_dir = settings_text(settings, SETTING_OUTPUT_DIR);
    if (!has_form_of_name(source) || is_same_folder(source, output_dir))
        return false;
    size_t before = folders->count;
    char *named = runs_child_of(output_dir, source), *fallback = fallback_of(settings);
    bool is_here = !is_same_folder(source, named) && add_if_it_has_runs(folders, named);
    if (fallback) {
        struct found_runs runs = {0};
        char *other = runs_child_of(fallback, source);
        find_started_here(&runs, other);
        ARRAY_EACH (run, runs)
            name_list_add(folders, run->path);
        /* A run from another working folder counts only where nothing else has that name. */
        if (!is_here && !runs.count && !file_exists(source))
            add_if_it_has_runs(folders, other);
        runs_free(&runs);
        free(other);
    }
    free(fallback);
    free(named);
    return folders->count > before;
}

bool runs_find_source(struct found_runs *runs, const struct settings *settings, const char *source)
{
    struct name_list folders = {0};
    if (!runs_folders_named(&folders, settings, source) && runs_folder_exists(source))
        name_list_add(&folders, source);
    bool exists = folders.count > 0;
    ARRAY_EACH (folder, folders)
        runs_find(runs, *folder);
    name_list_free(&folders);
    return exists;
}

void runs_free(struct found_runs *runs)
{
    ARRAY_EACH (run, *runs)
        free_found_run(run);
    free(runs->items);
    *runs = (struct found_runs){0};
}
