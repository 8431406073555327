#include "store/copies.h"

#include "base/parallel.h"
#include "base/path.h"
#include "base/text.h"
#include "model/ranks.h"
#include "model/records.h"
#include "store/load.h"
#include "store/reader.h"

#include <math.h>
#include <sys/stat.h>

#define MAX_THREADS 16

struct recording_identity {
    char *run;  /* It is NULL if the recording's start is damaged. */
    char *node; /* This joins the host and the round. */
    double started;
    off_t size;
    bool is_launch;
};

struct sorting {
    struct name_list *paths;
    struct recording_identity *identities;
};

char *copies_identity(const struct run_record *about)
{
    /* Each of torchrun's agents counts only the restarts that it began. The run id tells its attempts apart. */
    bool has_attempt = about->launch.launcher != LAUNCHER_TORCHRUN;
    const char *key = about->launch.key;
    return xformat("%s/%s/%s/%d", key ? "" : text_or(about->name, ""), text_or(about->run_id, ""), key ? key : "",
                   has_attempt ? integer_or(about->attempt, 0) : 0);
}

/* A run that began without its folder has recorded the id that it asked for, which another launch may have too. */
static void take_id_from_folder(struct run_record *about, const char *path)
{
    char *canonical = path_canonical(path), *folder = path_parent(canonical ? canonical : path);
    text_set(&about->run_id, text_basename(folder));
    free(folder);
    free(canonical);
}

static struct recording_identity read_identity(const char *path)
{
    struct records records = recording_peek(path);
    struct run_record *about = RECORD_EDIT(&records, run, "");
    if (about->began_without_folder)
        take_id_from_folder(about, path);
    struct recording_identity identity = {0};
    struct stat status;
    if (about->host)
        identity = (struct recording_identity){
            copies_identity(about), xformat("%s/%d", about->host, integer_or(about->round, 0)), about->unix,
            stat(path, &status) == 0 ? status.st_size : 0, about->launch.key != NULL};
    records_free(&records);
    return identity;
}

char *copies_launch_in(const char *folder)
{
    struct name_list paths = {0};
    struct recording_identity identity = {0};
    list_recordings(&paths, folder, &(struct error){0});
    for (size_t i = 0; i < paths.count && !identity.run; i++)
        identity = read_identity(paths.items[i]);
    name_list_free(&paths);
    free(identity.node);
    if (!identity.is_launch)
        free(identity.run);
    return identity.is_launch ? identity.run : NULL;
}

static void *read_one_identity(void *context, size_t index)
{
    struct sorting *sorting = context;
    sorting->identities[index] = read_identity(sorting->paths->items[index]);
    return NULL;
}

/* Frees the paths of the lesser copies, and leaves NULL in their places. */
static enum copies_verdict compare_all(char **paths, const struct recording_identity *identities, size_t count,
                                       struct error *err)
{
    struct text_index nodes = {0};
    size_t *kept_copies = xcalloc(count, sizeof(size_t)); /* A node's entry is at the place of its first copy. */
    enum copies_verdict verdict = COPIES_OF_ONE_RUN;
    const char *first_run = NULL;
    for (size_t i = 0, latest = 0; i < count && verdict == COPIES_OF_ONE_RUN; i++) {
        const struct recording_identity *identity = &identities[i];
        if (!identity->run)
            continue;
        first_run = first_run ? first_run : identity->run;
        size_t first_copy = text_index_add(&nodes, identity->node, i);
        bool duplicate = first_copy != i;
        size_t other = duplicate ? kept_copies[first_copy] : latest, kept = i;
        if (!text_equal(identity->run, first_run) ||
            (duplicate && fabs(identity->started - identities[other].started) > 0))
            verdict = COPIES_OF_SEVERAL_RUNS;
        else if (duplicate && !identity->is_launch)
            verdict = COPIES_REPEAT_A_JOB;
        if (verdict != COPIES_OF_ONE_RUN) {
            error_set(err, "%s and %s are not different nodes of one run", paths[other], paths[i]);
        } else if (duplicate) {
            kept = identity->size > identities[other].size ? i : other;
            free(paths[kept == i ? other : i]);
            paths[kept == i ? other : i] = NULL;
        }
        latest = kept_copies[first_copy] = kept;
    }
    text_index_free(&nodes);
    free(kept_copies);
    return verdict;
}

enum copies_verdict copies_sort_out(struct name_list *paths, struct error *err)
{
    if (paths->count < 2)
        return COPIES_OF_ONE_RUN;
    size_t count = paths->count;
    struct sorting sorting = {paths, xcalloc(count, sizeof(struct recording_identity))};
    parallel_run(&(struct parallel_tasks){count, read_one_identity, NULL, &sorting}, MAX_THREADS);
    enum copies_verdict verdict = compare_all(paths->items, sorting.identities, count, err);
    paths->count = 0;
    for (size_t i = 0; i < count; i++) {
        if (paths->items[i])
            paths->items[paths->count++] = paths->items[i];
        free(sorting.identities[i].run);
        free(sorting.identities[i].node);
    }
    free(sorting.identities);
    return verdict;
}

int copies_check_nodes(const struct run *run, struct error *err)
{
    struct text_index ranks = {0}, hosts = {0};
    int status = 0;
    for (size_t i = 0; i < run->nodes.count && status == 0; i++) {
        const struct node *node = &run->nodes.items[i];
        size_t other = text_index_add(&hosts, node->host, i);
        if (other != i)
            status = error_set(err, "%s and %s are not different nodes of one run", run->nodes.items[other].path,
                               node->path);
        if (!launch_of(node)->exists)
            continue;
        ARRAY_EACH (start, node->records.of.start) {
            other = text_index_add(&ranks, start->id, i);
            if (other != i && status == 0)
                status = error_set(err, "%s and %s both have rank %s, so they are not different nodes of one run",
                                   run->nodes.items[other].path, node->path, start->id);
        }
    }
    text_index_free(&ranks);
    text_index_free(&hosts);
    return status;
}
