#include "base/text.h"
#include "base/units.h"
#include "cli/formats.h"
#include "cli/input/input.h"
#include "cli/viewer/actions.h"
#include "store/runs.h"
#include "viewer/log_path.h"

#include <math.h>

#define DEFAULT_LIFETIME_SECONDS 86400.0
/* Compute Engine sets these limits. */
#define SHORTEST_LIFETIME_SECONDS 30.0
#define LONGEST_LIFETIME_SECONDS (120 * 86400.0)
#define LOCAL_TIMEOUT_SECONDS 120.0
#define VM_TIMEOUT_SECONDS 900.0

static const struct provider *provider_for(const struct viewer_call *call, const char *log_path)
{
    if (call->search.provider)
        return call->search.provider;
    return log_path_is_url(log_path) && !name_list_has(&call->search.zones, LOCAL_ZONE) ? &gcp_provider
                                                                                        : &local_provider;
}

static int read_times(const struct invocation *invocation, struct viewer_plan *plan, struct error *err)
{
    const char *lifetime = invocation_flag(invocation, "ttl"), *timeout = invocation_flag(invocation, "timeout");
    if (text_equal(lifetime, "none"))
        plan->lifetime_seconds = INFINITY;
    else if (lifetime &&
             (!parse_duration(lifetime, &plan->lifetime_seconds) ||
              plan->lifetime_seconds < SHORTEST_LIFETIME_SECONDS || plan->lifetime_seconds > LONGEST_LIFETIME_SECONDS))
        return error_set(err, "--ttl must be a time from 30s to 120d, such as 8h, or none, and not '%s'", lifetime);
    if (timeout && (!parse_duration(timeout, &plan->timeout_seconds) || plan->timeout_seconds <= 0))
        return error_set(err, "--timeout must be a time such as 90s or 20m, and not '%s'", timeout);
    return 0;
}

static int check_provider(const struct viewer_call *call, const struct provider *provider,
                          const struct viewer_plan *plan, struct error *err)
{
    if (provider == &gcp_provider && !log_path_is_in_bucket(plan->log_path))
        return error_set(err, "a VM can read only a gs:// path; for %s, use --provider local", plan->log_path);
    if (provider == &gcp_provider) {
        if (plan->installs)
            say("--install is for local viewers; a VM always installs its own TensorBoard");
        return 0;
    }
    ARRAY_EACH (flag, call->options.gcloud_flags)
        return error_set(err, "%s is no option of a local viewer", *flag);
    if ((plan->zone && !text_equal(plan->zone, LOCAL_ZONE)) || plan->machine_type ||
        invocation_flag(call->invocation, "ttl"))
        say("a local viewer has no zone, machine type or lifetime; it runs here until you delete it");
    return 0;
}

static void export_run(char *folder, const struct settings *settings)
{
    struct input input;
    struct error err = {0};
    char *events = xformat("%s/tensorboard", folder);
    int status = input_read(&input, &folder, 1, settings, &err);
    if (status == 0) {
        struct report report = input_report(&input);
        status = format_save(format_find("tensorboard"), &report, events, &err);
    }
    if (status < 0)
        say("warning: %s will not be shown: %s. 'jobmeter report --format tensorboard -o DIR' can write it elsewhere.",
            folder, err.message);
    input_free(&input);
    free(events);
}

/* The path may be a run, a folder of runs, or the folder in which they were recorded. */
static void export_runs(const char *log_path, const struct settings *settings)
{
    struct found_runs runs = {0};
    runs_find(&runs, log_path);
    if (!runs.count) {
        char *results = xformat("%s/%s", log_path, settings_text(settings, SETTING_OUTPUT_DIR));
        runs_find(&runs, results);
        free(results);
    }
    if (runs.count)
        say("writing the curves and findings of %zu run%s as event files", runs.count, PLURAL(runs.count));
    ARRAY_EACH (run, runs)
        export_run(run->path, settings);
    runs_free(&runs);
}

static int create(struct viewer_call *call)
{
    const struct invocation *invocation = call->invocation;
    if (call->search.log_paths.count != 1)
        return invocation_misuse(invocation, "create needs one log path, as in: -l logs, or -l gs://bucket/logs");
    if (call->search.zones.count > 1)
        return invocation_misuse(invocation, "create takes one zone");
    const char *log_path = call->search.log_paths.items[0];
    const struct provider *provider = provider_for(call, log_path);
    struct viewer_plan plan = {
        .log_path = log_path,
        .name = invocation_flag(invocation, "vm-name"),
        .zone = call->search.zones.count ? call->search.zones.items[0] : NULL,
        .machine_type = invocation_flag(invocation, "machine-type"),
        .lifetime_seconds = DEFAULT_LIFETIME_SECONDS,
        .timeout_seconds = provider == &local_provider ? LOCAL_TIMEOUT_SECONDS : VM_TIMEOUT_SECONDS,
        .waits = !invocation_flag(invocation, "no-wait"),
        .installs = invocation_flag(invocation, "install") != NULL,
        .keeps_on_failure = invocation_flag(invocation, "keep-on-failure") != NULL,
    };
    struct error err = {0};
    if (read_times(invocation, &plan, &err) < 0 || check_provider(call, provider, &plan, &err) < 0)
        return invocation_misuse(invocation, "%s", err.message);
    if (log_path_check(log_path, &err) < 0)
        return invocation_fail(invocation, &err);
    if (!log_path_is_url(log_path))
        export_runs(log_path, &invocation->settings);
    struct viewer viewer = {0};
    int status = provider->create(&call->options, &plan, &viewer, &err) < 0 ? invocation_fail(invocation, &err) : 0;
    if (status == 0 && viewer.url)
        say("TensorBoard %s at %s", plan.waits ? "is" : "will be", viewer.url);
    if (status == 0)
        viewer_call_print(call, &(struct viewers){&viewer, 1});
    viewer_free(&viewer);
    return status;
}

int viewer_create(struct invocation *invocation)
{
    return viewer_call_run(invocation, create);
}
