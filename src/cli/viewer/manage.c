/* The subcommands for viewers that exist: list, connect and delete. */
#include "base/text.h"
#include "base/units.h"
#include "cli/viewer/actions.h"
#include "viewer/gcp/gcloud.h"

#include <math.h>
#include <stdio.h>

static int list(struct viewer_call *call)
{
    ARRAY_EACH (flag, call->options.gcloud_flags)
        if (!gcloud_flag_is_for_every_call(*flag))
            return invocation_misuse(call->invocation, "list cannot hand %s on to gcloud", *flag);
    struct viewers found = {0};
    struct error err = {0};
    bool failed = viewers_search(&call->options, &call->search, &found, &err) < 0;
    if (!failed || found.count)
        viewer_call_print(call, &found);
    if (!failed && !found.count && !invocation_wants_json(call->invocation) &&
        !invocation_flag(call->invocation, "abbrev"))
        say("no viewer was found");
    viewers_free(&found);
    return failed ? invocation_fail(call->invocation, &err) : 0;
}

static int read_port(const struct invocation *invocation, const char *flag, int *port, struct error *err)
{
    const char *text = invocation_flag(invocation, flag);
    double number = 0;
    if (text && (!parse_number(text, &number) || number < 1 || number > UINT16_MAX || number != floor(number)))
        return error_set(err, "--%s must be a number from 1 to 65535, and not '%s'", flag, text);
    *port = (int)number;
    return 0;
}

static int read_route(const struct invocation *invocation, struct viewer_route *route, struct error *err)
{
    *route = (struct viewer_route){.uses_proxy = text_equal(invocation_flag(invocation, "mode"), "proxy"),
                                   .closes = invocation_flag(invocation, "disconnect") != NULL};
    return read_port(invocation, "port", &route->port, err) < 0
               ? -1
               : read_port(invocation, "host-port", &route->host_port, err);
}

static size_t count_with(const struct viewers *viewers, const char *log_path, const char *name)
{
    size_t count = 0;
    ARRAY_EACH (viewer, *viewers)
        count += text_equal(viewer->log_path, log_path) || text_equal(viewer->name, name);
    return count;
}

/* Says which of the paths and names have no viewer. */
static bool all_are_found(const struct viewer_search *search, const struct viewers *found)
{
    const char *where = search->zones.count ? " in that zone" : "";
    size_t missing = 0;
    ARRAY_EACH (path, search->log_paths)
        if (!count_with(found, *path, NULL) && ++missing)
            say("there is no viewer of %s%s", *path, where);
    ARRAY_EACH (name, search->names)
        if (!count_with(found, NULL, *name) && ++missing)
            say("there is no viewer named %s%s", *name, where);
    return !missing;
}

static int check_names_are_unique(const struct viewer_search *search, const struct viewers *found, struct error *err)
{
    ARRAY_EACH (name, search->names)
        if (count_with(found, NULL, *name) > 1)
            return error_set(err, "several zones have a viewer named %s; choose one with -z", *name);
    return 0;
}

/* xprofiler can give a path several VMs, and any that runs will do. */
static struct viewer *choose(const struct viewer_search *search, const struct viewers *found, struct error *err)
{
    if (!found->count) {
        error_set(err, "there is no viewer; 'jobmeter viewer create -l PATH' makes one");
        return NULL;
    }
    if (found->count > 1 && !search->log_paths.count) {
        error_set(err, "there are %zu viewers; choose one with -l, -n or -z", found->count);
        return NULL;
    }
    ARRAY_EACH (viewer, *found)
        if (viewer->state == VIEWER_RUNNING)
            return viewer;
    return found->items;
}

static int connect_to_one(struct viewer_call *call, const struct viewer_route *route, struct viewers *found)
{
    struct error err = {0};
    if (viewers_search(&call->options, &call->search, found, &err) < 0)
        return invocation_fail(call->invocation, &err);
    if (!all_are_found(&call->search, found))
        return FAILURE_STATUS;
    struct viewer *viewer = choose(&call->search, found, &err);
    if (!viewer || viewer->provider->connect(&call->options, route, viewer, &err) < 0)
        return invocation_fail(call->invocation, &err);
    if (invocation_wants_json(call->invocation) || invocation_flag(call->invocation, "abbrev"))
        viewer_call_print(call, &(struct viewers){viewer, 1});
    else if (!route->closes)
        puts(viewer->url);
    return 0;
}

static int connect(struct viewer_call *call)
{
    struct viewer_route route;
    struct error err = {0};
    if (read_route(call->invocation, &route, &err) < 0)
        return invocation_misuse(call->invocation, "%s", err.message);
    if (call->search.log_paths.count + call->search.names.count > 1)
        return invocation_misuse(call->invocation, "connect takes one log path or one name");
    struct viewers found = {0};
    int status = connect_to_one(call, &route, &found);
    viewers_free(&found);
    return status;
}

/* Like rm, it goes on after a failure. */
static int delete_all(struct viewer_call *call, struct viewers *found)
{
    int status = all_are_found(&call->search, found) ? 0 : FAILURE_STATUS;
    struct viewers deleted = {0};
    ARRAY_EACH (viewer, *found) {
        struct error err = {0};
        if (viewer->provider->remove(&call->options, viewer, &err) < 0) {
            status = invocation_fail(call->invocation, &err);
            continue;
        }
        viewer->state = VIEWER_DELETED;
        viewer_set_url(viewer, NULL);
        *ARRAY_PUSH(deleted) = *viewer;
    }
    if (deleted.count)
        viewer_call_print(call, &deleted);
    free(deleted.items);
    return status;
}

/* xprofiler's command line takes any unknown option for gcloud's, even one such as --dry-run. */
static int check_flags_have_a_use(const struct viewer_options *options, const struct viewers *found, struct error *err)
{
    ARRAY_EACH (viewer, *found)
        ARRAY_EACH (flag, options->gcloud_flags)
            if (viewer->provider == &local_provider && !gcloud_flag_is_for_every_call(*flag))
                return error_set(err, "%s is no option of a local viewer", *flag);
    return 0;
}

static int delete_chosen(struct viewer_call *call)
{
    if (call->search.log_paths.count + call->search.names.count == 0)
        return invocation_misuse(call->invocation, "say what to delete, with -l PATH... or --vm-name NAME...");
    struct viewers found = {0};
    struct error err = {0};
    bool failed = viewers_search(&call->options, &call->search, &found, &err) < 0 ||
                  check_names_are_unique(&call->search, &found, &err) < 0;
    int status = failed ? invocation_fail(call->invocation, &err) : 0;
    if (status == 0)
        status = check_flags_have_a_use(&call->options, &found, &err) < 0
                     ? invocation_misuse(call->invocation, "%s", err.message)
                     : delete_all(call, &found);
    viewers_free(&found);
    return status;
}

int viewer_list(struct invocation *invocation)
{
    return viewer_call_run(invocation, list);
}

int viewer_connect(struct invocation *invocation)
{
    return viewer_call_run(invocation, connect);
}

int viewer_delete(struct invocation *invocation)
{
    return viewer_call_run(invocation, delete_chosen);
}
