/* The flags and the output that all subcommands of viewer share. */
#include "base/table.h"
#include "base/text.h"
#include "base/words.h"
#include "cli/viewer/actions.h"
#include "model/object_io.h"
#include "store/runs.h"
#include "viewer/filter.h"
#include "viewer/log_path.h"

#include <string.h>

/* A folder, or else a run as "jobmeter report" takes it: NAME or NAME/RUN_ID. */
static char *log_path_from(const char *typed, const struct settings *settings)
{
    struct name_list folders = {0};
    /* The flag asks for a folder, so one that exists goes before a name. */
    bool is_name = !log_path_is_url(typed) && !folder_exists(typed) && runs_folders_named(&folders, settings, typed);
    char *path = log_path_normalize(is_name ? folders.items[0] : typed);
    name_list_free(&folders);
    return path;
}

static int take_zones(struct name_list *zones, const char *text, struct error *err)
{
    for (const char *zone = text; *zone; zone += *zone == ',') {
        size_t length = strcspn(zone, ",");
        if (!length || *zone == '-' || strspn(zone, "abcdefghijklmnopqrstuvwxyz0123456789-") < length)
            return error_set(err, "'%s' is no zone; a zone looks like us-central1-a, or is " LOCAL_ZONE, text);
        words_add(zones, "%.*s", (int)length, zone);
        zone += length;
    }
    return 0;
}

static int take_flag(struct viewer_call *call, const char *name, const char *value, struct error *err)
{
    if (text_equal(name, "zone"))
        return take_zones(&call->search.zones, value, err);
    if (text_equal(name, "log-directory")) {
        *ARRAY_PUSH(call->search.log_paths) = log_path_from(value, &call->invocation->settings);
    } else if (text_equal(name, "vm-name")) {
        words_add(&call->search.names, "%s", value);
    } else if (text_equal(name, "filter")) {
        words_add(&call->search.filters, "%s", value);
    } else if (text_equal(name, "project")) {
        words_add(&call->options.gcloud_flags, "--project=%s", value);
    } else if (text_equal(name, "gcloud-flag")) {
        if (!text_starts_with(value, "--") || !value[2])
            return error_set(err, "--gcloud-flag takes one flag, such as --subnet=lab, and not '%s'", value);
        /* It would override ours, and so reach another VM than the one that is meant. */
        if (text_starts_with(value, "--zone="))
            return error_set(err, "give the zone with -z, and not with --gcloud-flag");
        if (text_starts_with(value, "--max-run-duration="))
            return error_set(err, "give the lifetime with --ttl, and not with --max-run-duration");
        words_add(&call->options.gcloud_flags, "%s", value);
    } else if (text_equal(name, "provider")) {
        call->search.provider = text_equal(value, local_provider.name) ? &local_provider : &gcp_provider;
    }
    return 0;
}

static int take_flags(struct viewer_call *call, struct error *err)
{
    ARRAY_EACH (given, call->invocation->flags) {
        if (given->flag->placeholder && !*given->value)
            return error_set(err, "--%s needs a value", given->flag->name);
        if (take_flag(call, given->flag->name, given->value, err) < 0)
            return -1;
    }
    return filters_check(&call->search.filters, err);
}

int viewer_call_run(const struct invocation *invocation, int (*action)(struct viewer_call *call))
{
    struct viewer_call call = {invocation, {.is_verbose = invocation_flag(invocation, "verbose") != NULL}};
    struct error err = {0};
    int status = take_flags(&call, &err) < 0 ? invocation_misuse(invocation, "%s", err.message) : action(&call);
    name_list_free(&call.options.gcloud_flags);
    viewer_search_free(&call.search);
    return status;
}

static void print_table(const struct viewers *viewers, bool is_xprofiler)
{
    struct table *table =
        table_new((const char *const[]){"LOG_PATH", "NAME", "ZONE", is_xprofiler ? NULL : "STATE", "URL", NULL});
    ARRAY_EACH (viewer, *viewers)
        table_add_row(table,
                      (const char *const[]){*viewer->log_path ? viewer->log_path : "-", viewer->name, viewer->zone,
                                            viewer_state_name(viewer->state), viewer->url ? viewer->url : "-"});
    table_print_and_free(table, stdout);
}

void viewer_call_print(const struct viewer_call *call, const struct viewers *viewers)
{
    if (invocation_flag(call->invocation, "abbrev")) {
        ARRAY_EACH (viewer, *viewers)
            puts(viewer->name);
    } else if (invocation_wants_json(call->invocation)) {
        ARRAY(struct viewer_listing) listings = {0};
        ARRAY_EACH (viewer, *viewers)
            *ARRAY_PUSH(listings) = viewer_listing_of(viewer);
        objects_print_json(viewer_listing_type(), listings.items, listings.count);
        free(listings.items);
    } else if (viewers->count) {
        print_table(viewers, text_starts_with(call->invocation->command->name, "xprofiler"));
    }
}
