#include "base/file.h"
#include "base/json.h"
#include "base/output.h"
#include "base/text.h"
#include "compat/perun/files/earlier_file.h"
#include "compat/perun/files/from_run.h"
#include "compat/perun/files/load.h"
#include "compat/perun/files/rename_lock.h"
#include "compat/perun/files/totals.h"
#include "compat/perun/files/writers.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#define LONGEST_NAME_PART 100
#define MAX_ATTEMPTS 10

static const struct file_kind {
    const char *format, *suffix;
    const char *signature; /* Every such file, ours or perun's, has it near its start. */
    void (*write_all)(const struct perun_node *app, FILE *out);
    void (*write_one)(const struct perun_node *app, const struct perun_node *run, FILE *out);
} kinds[] = {
    {"hdf5", "hdf5"},
    {"json", "json", "\"type\": 1, \"metadata\": {", perun_write_json},
    {"pickle", "pkl", "perun.data_model", perun_write_pickle},
    {"text", "txt", "PERUN REPORT\n", NULL, perun_write_text},
    {"csv", "csv", ",run id,hostname,device_group,", NULL, perun_write_csv},
    {"bench", "json", "\",\n        \"unit\": \"", NULL, perun_write_bench},
};

static const struct file_kind *kind_named(const char *format)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (text_equal(kinds[i].format, format))
            return &kinds[i];
    return NULL;
}

bool perun_is_format(const char *name)
{
    return kind_named(name) != NULL;
}

/* An id may come from a foreign file, and must not lead out of the folder. */
static void append_name_part(struct buffer *path, const char *id)
{
    int length = text_fitting_size(id, LONGEST_NAME_PART);
    for (const char *c = id; c < id + length; c++)
        buffer_append(path, *c == '/' || (unsigned char)*c < ' ' ? "_" : c, 1);
}

/* `run` is NULL for a file of all runs. */
static char *path_of(const char *folder, const struct perun_node *app, const struct perun_node *run, const char *suffix)
{
    struct buffer path = {0};
    buffer_printf(&path, "%s%s", folder, !*folder || text_ends_with(folder, "/") ? "" : "/");
    append_name_part(&path, app->id);
    if (run) {
        buffer_add(&path, "_");
        append_name_part(&path, run->id);
    }
    buffer_printf(&path, ".%s", suffix);
    return buffer_take(&path);
}

static int write_file(const struct file_kind *kind, const char *path, const struct perun_node *app,
                      const struct perun_node *run, struct error *err)
{
    struct output output;
    if (output_open(&output, path, err) < 0)
        return -1;
    if (kind->write_all)
        kind->write_all(app, output.stream);
    else
        kind->write_one(app, run, output.stream);
    return output_finish(&output, err);
}

static bool is_the_source(const char *path, const char *source)
{
    struct stat file, other;
    return source && lstat(path, &file) == 0 && stat(source, &other) == 0 && file_is_same(&file, &other);
}

/* `source` is the file that is being exported, or NULL. */
static int write_in_folder(const struct file_kind *kind, const char *folder, const struct perun_node *app,
                           const struct perun_node *run, const char *source, struct error *err)
{
    char *path = path_of(folder, app, kind->write_one ? run : NULL, kind->suffix);
    int status = is_the_source(path, source) ? perun_set_file_aside(path, err)
                                             : perun_check_earlier_file(path, kind->signature, err);
    if (status == 0 && kind->write_all && perun_file_has_other_runs(path, app))
        status = perun_set_file_aside(path, err);
    if (status == 0)
        status = write_file(kind, path, app, run, err);
    free(path);
    return status;
}

/* An id that is taken gets a suffix, which is one above the highest that it has so far. */
static char *unused_id(const struct perun_node *app, const char *id)
{
    long next = 0;
    ARRAY_EACH (run, app->children) {
        const char *rest = text_starts_with(run->id, id) ? run->id + strlen(id) : "?";
        size_t digits = *rest == '_' ? strspn(rest + 1, "0123456789") : 0;
        long used = !*rest ? 0 : digits && digits < 18 && !rest[1 + digits] ? strtol(rest + 1, NULL, 10) : -1;
        next = used >= next ? used + 1 : next;
    }
    return next ? xformat("%s_%ld", id, next) : xstrdup(id);
}

/* A merger adds runs to APP.hdf5. `all` borrows the runs that it takes from `added`, from `borrowed_from` on. */
struct merger {
    const struct perun_node *added;
    const char *folder;
    const struct file_kind *kind;
    const char *source; /* It names the file that is being exported, and is otherwise NULL. */
    struct perun_node all;
    size_t borrowed_from;
    struct error side_error; /* It says why the file of `kind` could not be written. */
};

static void widen_date(struct perun_node *app, const char *key, const char *date, bool is_last)
{
    const char *known = perun_metadata_text(app, key, NULL);
    if (!known || (strcmp(date, known) > 0) == is_last)
        json_put_text(app->metadata, key, date);
}

static void add_run(struct merger *merger, const struct perun_node *run)
{
    const struct perun_node *namesake = perun_child(&merger->all, run->id);
    const char *date = perun_metadata_text(run, "execution_dt", "");
    if (merger->source && namesake && perun_has_run(&merger->all, merger->borrowed_from, run))
        return;
    char *id = namesake || !merger->source ? unused_id(&merger->all, run->id) : xstrdup(run->id);
    struct perun_node *borrowed = ARRAY_PUSH(merger->all.children);
    *borrowed = *run;
    borrowed->id = id;
    widen_date(&merger->all, "creation_dt", date, false);
    widen_date(&merger->all, "last_execution_dt", date, true);
}

static void merger_clear(struct merger *merger)
{
    while (merger->all.children.count > merger->borrowed_from)
        free(merger->all.children.items[--merger->all.children.count].id);
    perun_node_free(&merger->all);
}

static const struct perun_node *newest(const struct merger *merger)
{
    return &merger->all.children.items[merger->all.children.count - 1];
}

static int merge_under_lock(struct merger *merger, struct rename_lock *lock, const char *path, struct error *err)
{
    struct stat file;
    /* A link or a pipe is replaced unread. A link could lead to runs that are not for this folder's readers. */
    bool exists = lstat(path, &file) == 0 ? S_ISREG(file.st_mode) && file.st_size > 0 : errno != ENOENT;
    bool needs_all = merger->source || merger->kind->write_all;
    merger->borrowed_from = SIZE_MAX;
    if (!exists)
        perun_node_init(&merger->all, PERUN_APP, merger->added->id);
    else if (perun_load(&merger->all, path, (struct perun_selection){needs_all ? PERUN_EVERY_RUN : PERUN_OUTLINE},
                        err) < 0)
        return -1;
    merger->borrowed_from = merger->all.children.count;
    json_object_update_missing(merger->all.metadata, merger->added->metadata);
    ARRAY_EACH (run, merger->added->children)
        add_run(merger, run);
    perun_put_statistics(&merger->all);

    bool extends = exists && !merger->source;
    if (extends && rename_lock_copy_file_to_draft(lock, err) < 0)
        return -1;
    if ((extends ? perun_hdf5_extend : perun_hdf5_write)(&merger->all, lock->fd, err) < 0) {
        struct error cause = *err;
        error_set(err, "cannot write %s: %s", path, cause.message);
        return error_advise(err, cause.code, cause.fix);
    }
    /* This is done under the lock, or a slower job would replace a file of all runs with one of fewer. */
    merger->side_error = (struct error){0};
    if (merger->kind->write_all && !rename_lock_was_lost(lock))
        write_in_folder(merger->kind, merger->folder, &merger->all, NULL, NULL, &merger->side_error);
    if (is_the_source(path, merger->source) && !rename_lock_was_lost(lock) && perun_set_file_aside(path, err) < 0)
        return -1;
    return rename_lock_commit(lock, err);
}

/* Call merger_clear after a failure too. */
static int merge(struct merger *merger, struct error *err)
{
    char *path = path_of(merger->folder, merger->added, NULL, "hdf5");
    int status = -1;
    bool tries_again = true;
    for (int attempt = 0; tries_again && attempt < MAX_ATTEMPTS; attempt++) {
        struct rename_lock lock;
        merger_clear(merger);
        status = rename_lock_acquire(&lock, path, err) < 0 ? -1 : merge_under_lock(merger, &lock, path, err);
        tries_again = status < 0 && rename_lock_was_lost(&lock);
        rename_lock_release(&lock);
    }
    free(path);
    return status;
}

/* Its name is the first that is free, so that this loses no earlier run either. */
static void rescue(const struct perun_node *app, const char *folder, struct error *err)
{
    char *wanted = path_of(folder, app, app->children.items, "pkl"), *path = perun_free_path(wanted);
    free(wanted);
    struct error cause = *err;
    if (write_file(kind_named("pickle"), path, app, NULL, &(struct error){0}) == 0) {
        error_set(err, "%s. The run is in %s", cause.message, path);
        error_advise(err, cause.code, cause.fix);
    }
    free(path);
}

static int write_json_copy(const char *path, const struct perun_node *app, const struct perun_node *run,
                           struct error *err)
{
    struct perun_node copy = *app;
    copy.children.items = (struct perun_node *)run;
    return path ? write_file(kind_named("json"), path, &copy, NULL, err) : 0;
}

static int save_tree(const struct perun_node *app, const struct perun_request *request, struct error *err)
{
    struct merger merger = {app, request->folder, kind_named(request->format)};
    int status = merge(&merger, err);
    const struct perun_node *all = status < 0 ? app : &merger.all,
                            *run = status < 0 ? app->children.items : newest(&merger);
    if (status < 0)
        rescue(app, request->folder, err);
    if (merger.kind->write_one)
        write_in_folder(merger.kind, request->folder, all, run, NULL, &merger.side_error);
    write_json_copy(request->json_copy_path, app, run, &merger.side_error);
    if (status == 0 && *merger.side_error.message) {
        *err = merger.side_error;
        status = -1;
    }
    merger_clear(&merger);
    return status;
}

static int refuse_format(const char *format, struct error *err)
{
    return error_set(err, "unknown format '%s'; the formats are " PERUN_FORMAT_NAMES, format);
}

int perun_save_run(const struct report *report, const struct perun_request *request, struct error *err)
{
    if (!perun_is_format(request->format))
        return refuse_format(request->format, err);
    struct perun_node app;
    int status = perun_from_run(&app, report, request, true, err) < 0 || folder_create(request->folder, err) < 0
                     ? -1
                     : save_tree(&app, request, err);
    perun_node_free(&app);
    return status;
}

static int export_tree(const struct perun_node *app, const struct perun_node *run, const char *folder,
                       const char *source, const struct file_kind *kind, struct error *err)
{
    if (kind->write_all || kind->write_one)
        return write_in_folder(kind, folder, app, run, source, err);
    /* An APP.hdf5 that is there may have runs that the source lacks. */
    struct merger merger = {app, folder, kind, source};
    int status = merge(&merger, err);
    merger_clear(&merger);
    return status;
}

int perun_export(const char *path, const char *format, const char *run_id, struct error *err)
{
    const struct file_kind *kind = kind_named(format);
    if (!kind)
        return refuse_format(format, err);
    struct perun_node app;
    char *folder = xformat("%.*s", (int)(text_basename(path) - path), path);
    int status = perun_load(&app, path,
                            (struct perun_selection){kind->write_one ? PERUN_ONE_RUN : PERUN_EVERY_RUN, run_id}, err);
    const struct perun_node *run = status < 0 ? NULL : perun_require_run(&app, run_id, path, err);
    status = run ? export_tree(&app, run, folder, path, kind, err) : -1;
    perun_node_free(&app);
    free(folder);
    return status;
}
