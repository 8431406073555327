/* Viewers on this machine. Each is a process, with NAME.json, NAME.log and NAME.tmp in the state folder. */
#include "base/clock.h"
#include "base/program.h"
#include "base/text.h"
#include "base/units.h"
#include "viewer/install.h"
#include "viewer/loopback.h"
#include "viewer/server.h"
#include "viewer/state.h"
#include "viewer/tensorboard.h"
#include "viewer/viewer.h"

#include <errno.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#define RECORD_SUFFIX ".json"
#define LOG_SUFFIX ".log"
#define FOLDER_SUFFIX ".tmp"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_."
#define LONGEST_NAME 63
#define POLL_SECONDS 0.05
#define LARGEST_LOG_BYTES (16 << 20)

/* Each host has a folder, since the machines of a cluster share the home folder but not their processes. */
static char *file_of(const char *name, const char *suffix)
{
    struct utsname system = {0};
    uname(&system);
    return state_path("viewers/%s/%s%s", system.nodename, name, suffix);
}

static int lock_viewers(struct error *err)
{
    char *folder = file_of("", "");
    int lock = state_lock(folder, err);
    free(folder);
    return lock;
}

static struct server_record record_of(const char *name)
{
    char *path = file_of(name, RECORD_SUFFIX);
    struct server_record record = server_record_load(path);
    free(path);
    return record;
}

static int port_of(const struct viewer *viewer)
{
    return integer_or(viewer->server.port, 0);
}

/* Takes over `name` and `record`. */
static struct viewer viewer_from(char *name, struct server_record record)
{
    struct viewer viewer = {
        &local_provider, xstrdup(text_or(record.log_path, "")), name, xstrdup(LOCAL_ZONE), VIEWER_STOPPED,
        .server = record};
    int port = port_of(&viewer);
    if (server_is_alive(&record) && loopback_listens(port)) {
        viewer.state = loopback_listens(integer_or(record.tensorboard_port, port)) ? VIEWER_RUNNING : VIEWER_STARTING;
        viewer.url = loopback_url(port);
    }
    return viewer;
}

static int list_local(const struct viewer_options *options, const struct name_list *zones, const char *expression,
                      struct viewers *found, struct error *err)
{
    (void)zones;
    if (expression)
        return 0;
    char *folder = file_of("", "");
    if (options->is_verbose)
        say("reading %s", folder);
    struct name_list files;
    int status = folder_list(folder, &files) || errno == ENOENT ? 0 : error_from_errno(err, "cannot read %s", folder);
    ARRAY_EACH (file, files) {
        if (!text_ends_with(*file, RECORD_SUFFIX))
            continue;
        char *name = xformat("%.*s", (int)(strlen(*file) - strlen(RECORD_SUFFIX)), *file);
        /* A damaged record shows as a stopped viewer without a path, so that it can be deleted. */
        *ARRAY_PUSH(*found) = viewer_from(name, record_of(name));
    }
    name_list_free(&files);
    free(folder);
    return status;
}

static int forget(const char *name, struct error *err)
{
    static const char *const suffixes[] = {RECORD_SUFFIX, LOG_SUFFIX, FOLDER_SUFFIX};
    int status = 0;
    for (size_t i = 0; i < COUNT_OF(suffixes) && status == 0; i++) {
        char *path = file_of(name, suffixes[i]);
        status = state_remove(path, err);
        free(path);
    }
    return status;
}

static int remove_local(const struct viewer_options *options, const struct viewer *viewer, struct error *err)
{
    (void)options;
    int lock = lock_viewers(err), status = 0;
    if (lock < 0)
        return -1;
    /*
     * The record is read again, since another command may have restarted the viewer, or given the name to another path.
     */
    struct server_record record = record_of(viewer->name);
    if (text_equal(text_or(record.log_path, ""), viewer->log_path))
        status = server_stop(&record, err) < 0 ? -1 : forget(viewer->name, err);
    server_record_free(&record);
    close(lock);
    return status;
}

/* Fills `viewer`, and takes over `name`. */
static int start(const struct viewer_options *options, const char *log_path, char *name, struct viewer *viewer,
                 struct error *err)
{
    struct tensorboard_files files = {file_of(name, RECORD_SUFFIX), file_of(name, LOG_SUFFIX),
                                      file_of(name, FOLDER_SUFFIX)};
    struct server_record record;
    server_record_init(&record)->log_path = xstrdup(log_path);
    int status = state_remove(files.folder, err);
    if (status == 0 && (status = tensorboard_start(log_path, &files, options->is_verbose, &record, err)) < 0)
        state_remove(files.folder, &(struct error){0});
    *viewer = viewer_from(name, record);
    free(files.record);
    free(files.log);
    free(files.folder);
    return status;
}

static int check_name(const char *name, const struct viewers *others, struct error *err)
{
    if (!*name || strchr("-.", *name) || strlen(name) > LONGEST_NAME || name[strspn(name, NAME_CHARACTERS)])
        return error_set(err,
                         "'%s' cannot name a viewer: use up to %d letters, digits, '-', '_' and '.', "
                         "and start with a letter or digit",
                         name, LONGEST_NAME);
    ARRAY_EACH (other, *others)
        if (text_equal(other->name, name))
            return error_set(err, "the name %s is taken, by the viewer of %s", name, other->log_path);
    return 0;
}

/* Needs the lock. Returns 1 if it started a process, 0 if the path had one, or -1. */
static int find_or_start(const struct viewer_options *options, const struct viewer_plan *plan, struct viewer *viewer,
                         struct error *err)
{
    struct viewers others = {0};
    struct viewer old = {0};
    int status = list_local(options, NULL, NULL, &others, err);
    /* A viewer without a proxy is open to all users, so it is started anew. */
    if (status == 0 && viewers_take(&others, plan->log_path, &old) && old.url &&
        old.server.tensorboard_port != NO_INTEGER) {
        say("%s already has the viewer %s", old.log_path, old.name);
        *viewer = old;
        viewers_free(&others);
        return 0;
    }
    if (status == 0 && plan->name)
        status = check_name(plan->name, &others, err);
    /* TensorBoard lives on if only its proxy was killed. */
    if (status == 0)
        status = server_stop(&old.server, err);
    if (status == 0)
        status = start(options, plan->log_path, viewer_name_or_new(plan->name ? plan->name : old.name), viewer, err);
    if (status == 0 && old.name && !text_equal(old.name, viewer->name))
        status = forget(old.name, err);
    viewer_free(&old);
    viewers_free(&others);
    return status < 0 ? -1 : 1;
}

static int explain_end(const struct viewer *viewer, struct error *err)
{
    char *path = file_of(viewer->name, LOG_SUFFIX);
    struct buffer log = {0};
    file_read_all(path, LARGEST_LOG_BYTES, &log);
    error_set(err, "TensorBoard ended before it answered: %s", program_last_line(&log));
    buffer_free(&log);
    free(path);
    return error_advise(err, 0, "--keep-on-failure keeps its log, and --install gets a TensorBoard of jobmeter's own.");
}

static int wait_for_answer(struct viewer *viewer, double timeout_seconds, struct error *err)
{
    double deadline = clock_monotonic() + timeout_seconds;
    bool has_xprof = false;
    while (!loopback_tensorboard_answers(port_of(viewer), deadline, &has_xprof)) {
        if (!server_is_alive(&viewer->server))
            return explain_end(viewer, err);
        if (clock_monotonic() >= deadline)
            return error_set(err, "TensorBoard did not answer within %s", format_duration(timeout_seconds).text);
        clock_poll(NULL, 0, clock_monotonic() + POLL_SECONDS);
    }
    if (!has_xprof)
        say("warning: this TensorBoard lacks the XProf plugin, so it shows no profiles. Delete the viewer, and create "
            "it with --install or after 'pip install xprof'.");
    viewer->state = VIEWER_RUNNING;
    return 0;
}

static int create_local(const struct viewer_options *options, const struct viewer_plan *plan, struct viewer *viewer,
                        struct error *err)
{
    if (plan->installs && tensorboard_install(options->is_verbose, err) < 0)
        return -1;
    int lock = lock_viewers(err);
    if (lock < 0)
        return -1;
    int started = find_or_start(options, plan, viewer, err);
    close(lock);
    if (started < 0)
        return -1;
    if (!plan->waits || wait_for_answer(viewer, plan->timeout_seconds, err) == 0)
        return 0;
    struct error cleanup = {0};
    char *log = file_of(viewer->name, LOG_SUFFIX);
    if (started && !plan->keeps_on_failure && remove_local(options, viewer, &cleanup) < 0)
        say("warning: %s", cleanup.message);
    if (file_exists(log))
        say("the viewer %s is kept; its log is %s", viewer->name, log);
    free(log);
    return -1;
}

static int connect_local(const struct viewer_options *options, const struct viewer_route *route, struct viewer *viewer,
                         struct error *err)
{
    (void)options;
    if (route->closes || viewer->url)
        return 0;
    error_set(err, "the viewer %s has stopped", viewer->name);
    return error_advise(err, 0, "'jobmeter viewer create' with its path starts it again.");
}

const struct provider local_provider = {"local", list_local, create_local, connect_local, remove_local};
