#include "viewer/search.h"

#include "base/text.h"
#include "viewer/filter.h"
#include "viewer/gcp/gcloud.h"
#include "viewer/log_path.h"

static bool has_path(const struct viewer_search *search, bool in_bucket)
{
    ARRAY_EACH (path, search->log_paths)
        if (log_path_is_in_bucket(*path) == in_bucket)
            return true;
    return false;
}

static bool is_wanted(const struct viewer_search *search, const struct viewer *viewer)
{
    /* A folder's viewer is found whatever the zone, since create ignores the zone there too. */
    bool is_in_zone = !search->zones.count || name_list_has(&search->zones, viewer->zone);
    bool has_its_path = name_list_has(&search->log_paths, viewer->log_path) &&
                        (is_in_zone || search->provider || !log_path_is_in_bucket(viewer->log_path));
    bool is_named = has_its_path || (is_in_zone && name_list_has(&search->names, viewer->name));
    return (is_named || search->log_paths.count + search->names.count == 0) && filters_match(&search->filters, viewer);
}

static int ask(const struct provider *provider, const struct viewer_options *options,
               const struct viewer_search *search, const struct name_list *zones, struct viewers *found,
               struct error *err)
{
    struct viewers all = {0};
    char *expression = filters_expression(&search->filters);
    int status = provider->list(options, zones, expression, &all, err);
    ARRAY_EACH (viewer, all) {
        if (is_wanted(search, viewer)) {
            *ARRAY_PUSH(*found) = *viewer;
            *viewer = (struct viewer){0};
        }
    }
    viewers_free(&all);
    free(expression);
    return status;
}

static bool lacks_a_name(const struct viewer_search *search, const struct viewers *found)
{
    ARRAY_EACH (name, search->names) {
        bool is_found = false;
        ARRAY_EACH (viewer, *found)
            is_found |= text_equal(viewer->name, *name);
        if (!is_found)
            return true;
    }
    return false;
}

static bool lacks_a_bucket_path(const struct viewer_search *search, const struct viewers *found)
{
    ARRAY_EACH (path, search->log_paths) {
        bool is_found = false;
        ARRAY_EACH (viewer, *found)
            is_found |= text_equal(viewer->log_path, *path);
        if (!is_found && log_path_is_in_bucket(*path))
            return true;
    }
    return false;
}

static int search_cloud(const struct viewer_options *options, const struct viewer_search *search,
                        const struct name_list *zones, struct viewers *found, struct error *err)
{
    char *expression = filters_expression(&search->filters);
    bool is_asked_for = search->provider || zones->count || lacks_a_bucket_path(search, found) ||
                        options->gcloud_flags.count || expression;
    bool wants_all = search->log_paths.count + search->names.count == 0;
    free(expression);
    if (!is_asked_for && !wants_all && !has_path(search, true) && !lacks_a_name(search, found))
        return 0;
    if (ask(&gcp_provider, options, search, zones, found, err) == 0)
        return 0;
    /* Someone who has only local viewers needs no gcloud. */
    if (is_asked_for || (err->code != GCLOUD_IS_MISSING && err->code != GCLOUD_IS_NOT_SET_UP))
        return -1;
    if (err->code == GCLOUD_IS_NOT_SET_UP || !found->count)
        say("only this machine was searched (%s)", err->message);
    return 0;
}

int viewers_search(const struct viewer_options *options, const struct viewer_search *search, struct viewers *found,
                   struct error *err)
{
    struct name_list cloud_zones = {0};
    ARRAY_EACH (zone, search->zones)
        if (!text_equal(*zone, LOCAL_ZONE))
            words_add(&cloud_zones, "%s", *zone);
    bool names_local_zone = cloud_zones.count < search->zones.count;
    bool wants_only_folders = search->log_paths.count && !search->names.count && !has_path(search, true);
    bool may_be_local = names_local_zone || has_path(search, false) || !cloud_zones.count;
    bool may_be_cloud = !wants_only_folders && (cloud_zones.count || !names_local_zone);
    int status = 0;
    if (search->provider ? search->provider == &local_provider : may_be_local)
        status = ask(&local_provider, options, search, NULL, found, err);
    if (status == 0 && (search->provider ? search->provider == &gcp_provider : may_be_cloud))
        status = search_cloud(options, search, &cloud_zones, found, err);
    name_list_free(&cloud_zones);
    return status;
}

void viewer_search_free(struct viewer_search *search)
{
    name_list_free(&search->zones);
    name_list_free(&search->filters);
    name_list_free(&search->log_paths);
    name_list_free(&search->names);
}
