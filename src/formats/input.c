#include "formats/input.h"

#include "analysis/summarize.h"
#include "base/file.h"
#include "base/json.h"
#include "base/text.h"
#include "model/records.h"
#include "model/summary.h"
#include "store/folders.h"
#include "store/load.h"

#include <errno.h>

static int read_summary(struct input *input, const char *path, struct error *err)
{
    json_error_t problem;
    if (input->summary)
        return error_set(err, "%s: a summary cannot be joined with other sources", path);
    input->summary = json_load_file(path, 0, &problem);
    if (!input->summary && problem.line < 1)
        return error_from_errno(err, "cannot read %s", path);
    if (!input->summary)
        return error_set(err, "%s, line %d: not valid JSON: %s", path, problem.line, problem.text);
    int schema = json_int_at(input->summary, "schema", 0);
    if (!schema || !json_is_object(json_object_get(input->summary, "run")))
        return error_set(err, "%s is JSON, but no jobmeter summary", path);
    return schema > SUMMARY_SCHEMA ? error_set(err, "%s was written by a newer jobmeter", path) : 0;
}

static int read_latest(struct input *input, struct found_runs *runs, const char *where, struct error *err)
{
    int status = runs->count ? load_run_folder(&input->run, runs->items[runs->count - 1].path, err)
                             : error_set(err, "there is no run in %s", where);
    runs_free(runs);
    return status;
}

static int read_folder(struct input *input, const char *folder, struct error *err)
{
    struct found_runs runs = {0};
    runs_find(&runs, folder);
    char *summary = xformat("%s/" SUMMARY_FILE, folder);
    int status = !runs.count && file_exists(summary) ? read_summary(input, summary, err)
                                                     : read_latest(input, &runs, folder, err);
    free(summary);
    return status;
}

/* A job's name, or NAME/RUN_ID, as "jobmeter list" shows them. */
static int read_by_name(struct input *input, const char *name, const struct settings *settings, struct error *err)
{
    char *path = xformat("%s/%s", settings_text(settings, SETTING_OUTPUT_DIR), name);
    errno = ENOENT;
    int status =
        *name && folder_exists(path) ? read_folder(input, path, err) : error_from_errno(err, "cannot read %s", name);
    free(path);
    return status;
}

static int read_source(struct input *input, const char *source, const struct settings *settings, struct error *err)
{
    if (folder_exists(source))
        return read_folder(input, source, err);
    if (!file_exists(source) && errno == ENOENT)
        return read_by_name(input, source, settings, err);
    if (text_ends_with(source, ".json"))
        return read_summary(input, source, err);
    return load_recording(&input->run, source, NULL, err);
}

static const char *about(const struct node *node, const char *key)
{
    return json_text_at(records_get(node->records, RECORD_RUN, ""), key, "");
}

/* Adding up two runs, or one node twice, would give figures that no job had. */
static int check_one_run(const struct run *run, struct error *err)
{
    ARRAY_EACH (node, run->nodes) {
        for (const struct node *other = run->nodes.items; other < node && !node->source; other++)
            if (text_equal(node->host, other->host) || !text_equal(about(node, "run_id"), about(other, "run_id")))
                return error_set(err, "%s and %s are not different nodes of one run", other->path, node->path);
    }
    return 0;
}

int input_read(struct input *input, char *const *sources, size_t count, const struct settings *settings,
               struct error *err)
{
    *input = (struct input){0};
    run_init(&input->run);
    if (count == 0) {
        struct found_runs runs = {0};
        runs_find_by_settings(&runs, settings);
        bool is_empty = runs.count == 0;
        if (read_latest(input, &runs, settings_text(settings, SETTING_OUTPUT_DIR), err) < 0)
            return error_advise(err, 0,
                                is_empty ? "Record one with 'jobmeter run -- COMMAND', or name a run's folder." : NULL);
    }
    for (size_t i = 0; i < count; i++)
        if (read_source(input, sources[i], settings, err) < 0)
            return -1;
    if (input->summary)
        return input->run.nodes.count ? error_set(err, "a summary cannot be joined with other sources") : 0;
    if (check_one_run(&input->run, err) < 0)
        return -1;
    input->summary = summarize(&input->run, settings);
    return 0;
}

struct report input_report(const struct input *input)
{
    return (struct report){input->summary, input->run.nodes.count ? &input->run : NULL};
}

void input_free(struct input *input)
{
    run_free(&input->run);
    json_decref(input->summary);
}
