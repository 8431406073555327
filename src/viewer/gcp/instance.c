#include "viewer/gcp/instance.h"

#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "viewer/log_path.h"

#include <string.h>

#define VERSION_LABEL "xprofiler_version"
#define OLDEST_PATH_LABEL "log_directory"
#define SLASH_IN_LABEL "--slash--"
#define LABEL_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789-_"
#define LONGEST_LABEL 63

static void append_replacing(struct buffer *out, const char *text, const char *old, const char *new)
{
    for (const char *found; (found = strstr(text, old)); text = found + strlen(old)) {
        buffer_append(out, text, (size_t)(found - text));
        buffer_add(out, new);
    }
    buffer_add(out, text);
}

/* Metadata holds the log path since xprofiler 0.0.11. Before that a label did, under two names. */
static char *log_path_of(const json_t *instance)
{
    size_t index;
    json_t *item;
    json_array_foreach (json_at(instance, "metadata/items"), index, item)
        if (text_equal(json_text_at(item, "key", NULL), LOG_PATH_KEY) && *json_text_at(item, "value", ""))
            return log_path_normalize(json_text_at(item, "value", ""));
    const char *label =
        json_text_at(instance, "labels/" LOG_PATH_KEY, json_text_at(instance, "labels/" OLDEST_PATH_LABEL, ""));
    if (!*label)
        return NULL;
    struct buffer path = {0};
    buffer_add(&path, "gs://");
    append_replacing(&path, label, SLASH_IN_LABEL, "/");
    char *normal = log_path_normalize(buffer_text(&path));
    buffer_free(&path);
    return normal;
}

static enum viewer_state state_of(const char *status)
{
    if (text_equal(status, "RUNNING"))
        return VIEWER_RUNNING;
    return text_is_one_of(status, (const char *const[]){"PENDING", "PROVISIONING", "STAGING", "REPAIRING", NULL})
               ? VIEWER_STARTING
               : VIEWER_STOPPED;
}

static void add_if_viewer(const json_t *instance, struct viewers *found)
{
    const char *name = json_text_at(instance, "name", "");
    char *log_path = strstr(name, "xprof") || json_at(instance, "labels/" VERSION_LABEL) ? log_path_of(instance) : NULL;
    if (!log_path)
        return;
    struct vm_facts vm = {text_duplicate(json_text_at(instance, "id", NULL)),
                          text_duplicate(json_text_at(instance, "labels/tb_backend_id", NULL)),
                          strtod(json_text_at(instance, "labels/" CREATED_LABEL, "0"), NULL)};
    *ARRAY_PUSH(*found) = (struct viewer){&gcp_provider,
                                          log_path,
                                          xstrdup(name),
                                          xstrdup(text_basename(json_text_at(instance, "zone", ""))),
                                          state_of(json_text_at(instance, "status", NULL)),
                                          .vm = vm};
}

bool instances_read_viewers(const char *text, struct viewers *found)
{
    json_t *instances = json_loads(text, JSON_ALLOW_NUL, NULL), *instance;
    bool is_list = json_is_array(instances);
    size_t index;
    json_array_foreach (instances, index, instance)
        add_if_viewer(instance, found);
    json_decref(instances);
    return is_list;
}

void instance_append_labels(struct buffer *out, const char *log_path)
{
    buffer_printf(out, CREATED_LABEL "=%.0f," VERSION_LABEL "=jobmeter-", clock_unix());
    append_replacing(out, JOBMETER_VERSION, ".", "-");
    struct buffer label = {0};
    append_replacing(&label, log_path + strlen("gs://"), "/", SLASH_IN_LABEL);
    const char *text = buffer_text(&label);
    /* The early versions read only these, and so never could have had a path that does not fit. */
    if (label.size <= LONGEST_LABEL && !text[strspn(text, LABEL_CHARACTERS)])
        buffer_printf(out, "," LOG_PATH_KEY "=%s," OLDEST_PATH_LABEL "=%s", text, text);
    buffer_free(&label);
}

char *instance_proxy_url(const struct viewer *viewer)
{
    const char *backend = text_or(viewer->vm.proxy_backend, ""), *dash = strrchr(viewer->zone, '-');
    if (!*backend || !dash)
        return NULL;
    return xformat("https://%s-dot-%.*s.notebooks.googleusercontent.com", backend, (int)(dash - viewer->zone),
                   viewer->zone);
}
