#include "store/newest_runs.h"

#include "base/sort.h"
#include "base/text.h"
#include "store/pending.h"

/* A file server's clock may be this far behind a node's. */
#define CLOCK_SKEW_SECONDS 10
#define FIRST_BATCH 4

static int oldest_first(const void *a, const void *b)
{
    return compare_numbers(((const struct unread_folder *)a)->changed_unix,
                           ((const struct unread_folder *)b)->changed_unix);
}

static void add_folder(struct newest_runs *runs, const char *folder)
{
    struct name_list names = {0};
    char *pending = pending_find(folder);
    if (pending || runs_folder_is_run(folder) || !folder_list(folder, &names))
        runs_find(&runs->read, folder);
    ARRAY_EACH (name, names) {
        char *path = runs_child_of(folder, *name);
        struct stat status;
        if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
            *ARRAY_PUSH(runs->unread) = (struct unread_folder){path, (double)status.st_mtime};
        else
            free(path);
    }
    name_list_free(&names);
    free(pending);
}

void newest_runs_open(struct newest_runs *runs, const struct name_list *folders)
{
    *runs = (struct newest_runs){0};
    ARRAY_EACH (folder, *folders)
        add_folder(runs, *folder);
    ARRAY_SORT(runs->unread, oldest_first);
}

/* Reads at least so many folders. Where one proves older than its run, as after some archives, the times say nothing,
 * and it reads them all. */
static void read_folders(struct newest_runs *runs, size_t count)
{
    bool times_hold = true;
    for (size_t i = 0; runs->unread.count && (i < count || !times_hold); i++) {
        struct unread_folder folder = runs->unread.items[--runs->unread.count];
        size_t first = runs->read.count;
        runs_add(&runs->read, folder.path, RUN_LEVELS - 1);
        for (; first < runs->read.count; first++)
            times_hold &= runs->read.items[first].started_unix <= folder.changed_unix + CLOCK_SKEW_SECONDS;
        free(folder.path);
    }
    runs_sort(&runs->read);
}

static bool latest_is_read(const struct newest_runs *runs)
{
    if (!runs->unread.count || !runs->read.count)
        return !runs->unread.count;
    return runs->read.items[runs->read.count - 1].started_unix >
           runs->unread.items[runs->unread.count - 1].changed_unix + CLOCK_SKEW_SECONDS;
}

char *newest_runs_next(struct newest_runs *runs)
{
    /* The batches double, so that the sorting stays cheap. */
    while (!latest_is_read(runs))
        read_folders(runs, FIRST_BATCH + runs->read.count + runs->given.count);
    if (!runs->read.count)
        return NULL;
    struct found_run latest = runs->read.items[--runs->read.count];
    *ARRAY_PUSH(runs->given) = latest;
    return latest.path;
}

void newest_runs_free(struct newest_runs *runs)
{
    runs_free(&runs->read);
    runs_free(&runs->given);
    ARRAY_EACH (folder, runs->unread)
        free(folder->path);
    free(runs->unread.items);
}

char *runs_path_of(const struct settings *settings, const char *source)
{
    struct name_list folders = {0};
    struct newest_runs runs;
    runs_folders_named(&folders, settings, source);
    newest_runs_open(&runs, &folders);
    /* Another program's summary.json is no found run, but may still be read. */
    char *path = xstrdup(text_or(newest_runs_next(&runs), folders.count ? folders.items[0] : source));
    newest_runs_free(&runs);
    name_list_free(&folders);
    return path;
}
