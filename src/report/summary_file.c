#include "report/summary_file.h"

#include "analysis/interruption.h"
#include "base/json.h"
#include "base/secrets.h"
#include "model/summary_json.h"

#include <sys/stat.h>

/* In a real summary, an item's struct is less than twice as large as its text, even without white space. */
#define LARGEST_LIST_BYTES (2 * LARGEST_SUMMARY_BYTES)

/* Returns the memory that the items of an object's lists will take. The three bytes of "{}," can ask for a struct of
 * kilobytes, so the size of the file is no bound. */
// NOLINTNEXTLINE(misc-no-recursion): it goes no deeper than the structs.
static double list_bytes(const struct object_type *type, const json_t *object)
{
    double bytes = 0;
    FIELD_EACH (field, type) {
        json_t *member = field->type ? json_object_get(object, field->name) : NULL, *item;
        size_t index;
        if (member && field->kind == FIELD_OBJECT)
            bytes += list_bytes(field->type(), member);
        if (!member || field->kind != FIELD_LIST)
            continue;
        bytes += (double)(json_array_size(member) + json_object_size(member)) * (double)field->type()->size;
        json_array_foreach (member, index, item)
            bytes += list_bytes(field->type(), item);
    }
    return bytes;
}

enum summary_file_status summary_file_refuse_size(const char *name, struct error *err)
{
    error_set(err, "%s is too large to be a summary, of which the limit is %d MiB", name, LARGEST_SUMMARY_BYTES >> 20);
    return SUMMARY_FILE_TOO_LARGE;
}

static enum summary_file_status check(const json_t *json, const char *name, const json_error_t *problem,
                                      struct error *err)
{
    if (!json) {
        if (problem->line < 1)
            error_from_errno(err, "cannot read %s", name);
        else
            error_set(err, "%s, line %d: not valid JSON: %s", name, problem->line, problem->text);
        return SUMMARY_FILE_NOT_JSON;
    }
    int schema = json_int_at(json, "schema", 0);
    const json_t *run = json_object_get(json, "run");
    if (!schema || !json_is_object(run)) {
        error_set(err, "%s is JSON, but no jobmeter summary", name);
        return run ? SUMMARY_FILE_REFUSED : SUMMARY_FILE_OTHER_JSON;
    }
    if (schema > SUMMARY_SCHEMA) {
        error_set(err, "%s was written by a newer jobmeter", name);
        return SUMMARY_FILE_REFUSED;
    }
    if (list_bytes(summary_type(), json) > LARGEST_LIST_BYTES) {
        error_set(err, "cannot read %s: its lists are too long, and would take over %d MiB of memory", name,
                  LARGEST_LIST_BYTES >> 20);
        return SUMMARY_FILE_TOO_LARGE;
    }
    return SUMMARY_FILE_READ;
}

/* Takes over `json`, which is NULL if it could not be parsed. */
static enum summary_file_status convert(struct summary **summary, json_t *json, const char *name,
                                        const json_error_t *problem, struct error *err)
{
    enum summary_file_status status = check(json, name, problem, err);
    *summary = NULL;
    if (status == SUMMARY_FILE_READ) {
        *summary = summary_from_json(json);
        struct summary_run *run = &(*summary)->run;
        secrets_mask_run(&run->command, &run->tags, &run->settings.of[SETTING_TAG].tags);
        interruption_note(*summary);
    }
    json_decref(json);
    return status;
}

enum summary_file_status summary_file_load(struct summary **summary, const char *path, struct error *err)
{
    struct stat file;
    json_error_t problem;
    *summary = NULL;
    if (stat(path, &file) == 0 && file.st_size > LARGEST_SUMMARY_BYTES)
        return summary_file_refuse_size(path, err);
    return convert(summary, json_load_file(path, 0, &problem), path, &problem, err);
}

enum summary_file_status summary_file_parse(struct summary **summary, const char *text, const char *name,
                                            struct error *err)
{
    json_error_t problem;
    return convert(summary, json_loads(text, 0, &problem), name, &problem, err);
}
