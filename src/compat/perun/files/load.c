#include "compat/perun/files/load.h"

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "compat/perun/files/document.h"
#include "compat/perun/files/pickle.h"
#include "compat/perun/files/upgrade.h"

#include <string.h>
#include <sys/stat.h>

#define START_SIZE 16384
#define MAX_LISTED_RUNS 8

enum container {
    CONTAINER_UNREADABLE, /* errno says why. */
    CONTAINER_UNKNOWN,
    CONTAINER_HDF5,
    CONTAINER_PICKLE,
    CONTAINER_JSON,
};

/* perun starts with "id". Where a tool has changed the order, any metric has a key that is perun's alone. */
static bool starts_like_json(const char *start)
{
    start += text_starts_with(start, "\xEF\xBB\xBF") ? 3 : 0;
    start += strspn(start, " \t\r\n");
    if (*start++ != '{')
        return false;
    start += strspn(start, " \t\r\n");
    return text_starts_with(start, "\"id\"") ||
           (!text_starts_with(start, "\"schema\"") && strstr(start, "\"metric_md\":"));
}

static enum container container_of(const char *path)
{
    char start[START_SIZE] = "";
    if (!file_is_regular(path))
        return CONTAINER_UNKNOWN;
    if (!file_read_short(path, start, sizeof(start)))
        return CONTAINER_UNREADABLE;
    if (text_starts_with(start, "\x89HDF"))
        return CONTAINER_HDF5;
    if ((unsigned char)start[0] == OP_PROTOCOL && start[1] >= 2 && start[1] <= 5)
        return CONTAINER_PICKLE;
    return starts_like_json(start) ? CONTAINER_JSON : CONTAINER_UNKNOWN;
}

bool perun_owns_file(const char *path)
{
    return container_of(path) > CONTAINER_UNKNOWN ||
           (file_is_regular(path) && (text_ends_with(path, ".hdf5") || text_ends_with(path, ".pkl")));
}

static int load_document(struct perun_node *app, const char *path, enum container container, struct error *err)
{
    struct buffer bytes = {0};
    int status = file_read_all(path, PERUN_LARGEST_DOCUMENT_BYTES, &bytes)
                     ? (container == CONTAINER_JSON ? perun_parse_json : perun_parse_pickle)(app, buffer_text(&bytes),
                                                                                             bytes.size, path, err)
                     : error_from_errno(err, "cannot read %s", path);
    buffer_free(&bytes);
    return status;
}

int perun_load(struct perun_node *app, const char *path, struct perun_selection selection, struct error *err)
{
    *app = (struct perun_node){0};
    struct stat file;
    enum container container = container_of(path);
    if (container == CONTAINER_UNREADABLE || stat(path, &file) < 0)
        return error_from_errno(err, "cannot read %s", path);
    if (!S_ISREG(file.st_mode) || !file.st_size)
        return error_set(err, "cannot read %s: it is %s", path, S_ISREG(file.st_mode) ? "empty" : "no plain file");
    if (container == CONTAINER_UNKNOWN)
        return error_set(err, "cannot read %s: it is no HDF5, JSON or pickle of perun's", path);
    double limit =
        container == CONTAINER_HDF5 ? (double)PERUN_LARGEST_HDF5_BYTES : (double)PERUN_LARGEST_DOCUMENT_BYTES;
    if ((double)file.st_size > limit)
        return error_set(err, "cannot read %s: it is too large, with %s where the limit is %s", path,
                         format_bytes((double)file.st_size).text, format_bytes(limit).text);
    if ((container == CONTAINER_HDF5 ? perun_hdf5_read(app, path, selection, err)
                                     : load_document(app, path, container, err)) < 0)
        return -1;
    perun_upgrade(app);
    return 0;
}

bool perun_holds_several_runs(const char *path)
{
    struct perun_node app;
    bool has_several = perun_load(&app, path, (struct perun_selection){PERUN_OUTLINE}, &(struct error){0}) == 0 &&
                       app.children.count > 1;
    perun_node_free(&app);
    return has_several;
}

struct perun_node *perun_require_run(const struct perun_node *app, const char *id, const char *path, struct error *err)
{
    struct perun_node *run = perun_find_run(app, id);
    size_t count = app->children.count, first = count > MAX_LISTED_RUNS ? count - MAX_LISTED_RUNS : 0;
    if (run)
        return run;
    struct buffer ids = {0};
    buffer_add(&ids, first ? "..." : "");
    for (size_t i = first; i < count; i++)
        buffer_printf(&ids, "%s%.*s", i ? ", " : "", TEXT_AT_MOST(60, app->children.items[i].id));
    if (count) {
        text_make_printable(ids.data);
        error_set(err, "%s has no run '%s'; its runs are %s", path, id, buffer_text(&ids));
    } else {
        error_set(err, "%s holds no run", path);
    }
    buffer_free(&ids);
    return NULL;
}
