#include "store/copies.h"

#include "base/json.h"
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

char *copies_identity(const json_t *about)
{
    /* Each of torchrun's agents counts only the restarts that it began. The run id tells its attempts apart. */
    bool has_attempt = !text_equal(json_text_at(about, "launch/launcher", NULL), "torchrun");
    const char *key = json_text_at(about, "launch/key", NULL);
    return xformat("%s/%s/%s/%d", key ? "" : json_text_at(about, "name", ""), json_text_at(about, "run_id", ""),
                   key ? key : "", has_attempt ? json_int_at(about, "attempt", 0) : 0);
}

/* A run that began without its folder has recorded the id that it asked for, which another launch may have too. */
static void take_id_from_folder(json_t *about, const char *path)
{
    char *canonical = path_canonical(path), *folder = path_parent(canonical ? canonical : path);
    json_put_text(about, "run_id", text_basename(folder));
    free(folder);
    free(canonical);
}

static struct recording_identity read_identity(const char *path)
{
    json_t *records = recording_peek(path);
    json_t *about = records_get(records, RECORD_RUN, "");
    if (json_true_at(about, "began_without_folder"))
        take_id_from_folder(about, path);
    struct recording_identity identity = {0};
    struct stat status;
    if (json_text_at(about, "host", NULL))
        identity = (struct recording_identity){
            copies_identity(about), xformat("%s/%d", json_text_at(about, "host", ""), json_int_at(about, "round", 0)),
            json_number_at(about, "unix"), stat(path, &status) == 0 ? status.st_size : 0,
            json_text_at(about, "launch/key", NULL) != NULL};
    json_decref(records);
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
    json_t *places = json_object();
    enum copies_verdict verdict = COPIES_OF_ONE_RUN;
    const char *first_run = NULL;
    for (size_t i = 0, latest = 0; i < count && verdict == COPIES_OF_ONE_RUN; i++) {
        const struct recording_identity *identity = &identities[i];
        if (!identity->run)
            continue;
        first_run = first_run ? first_run : identity->run;
        const json_t *duplicate = json_object_get(places, identity->node);
        size_t other = duplicate ? (size_t)json_integer_value(duplicate) : latest, kept = i;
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
        json_put_number(places, identity->node, (double)kept);
        latest = kept;
    }
    json_decref(places);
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
    json_t *places = json_object(), *hosts = json_object(), *start;
    const char *rank;
    int status = 0;
    for (size_t i = 0; i < run->nodes.count && status == 0; i++) {
        const struct node *node = &run->nodes.items[i];
        const json_t *duplicate = json_object_get(hosts, node->host);
        if (duplicate)
            status = error_set(err, "%s and %s are not different nodes of one run",
                               run->nodes.items[json_integer_value(duplicate)].path, node->path);
        json_object_set_new_nocheck(hosts, node->host, json_integer((json_int_t)i));
        json_object_foreach (old_launch_of(node) ? records_of(node->records, RECORD_START) : NULL, rank, start) {
            const json_t *place = json_object_get(places, rank);
            if (place && status == 0)
                status = error_set(err, "%s and %s both have rank %s, so they are not different nodes of one run",
                                   run->nodes.items[json_integer_value(place)].path, node->path, rank);
            json_put_number(places, rank, (double)i);
        }
    }
    json_decref(places);
    json_decref(hosts);
    return status;
}
