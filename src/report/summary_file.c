#include "report/summary_file.h"

#include "analysis/interruption.h"
#include "base/json.h"
#include "base/secrets.h"
#include "model/summary.h"

#include <errno.h>
#include <sys/stat.h>

static int accept_summary(json_t *summary, const char *name, const json_error_t *problem, struct error *err)
{
    if (!summary && problem->line < 1)
        return error_from_errno(err, "cannot read %s", name);
    if (!summary)
        return error_set(err, "%s, line %d: not valid JSON: %s", name, problem->line, problem->text);
    int schema = json_int_at(summary, "schema", 0);
    if (!schema || !json_is_object(json_object_get(summary, "run")))
        return error_set(err, "%s is JSON, but no jobmeter summary", name);
    secrets_mask_run(json_object_get(summary, "run"));
    old_interruption_note(summary);
    return schema > SUMMARY_SCHEMA ? error_set(err, "%s was written by a newer jobmeter", name) : 0;
}

int summary_file_refuse_size(const char *name, struct error *err)
{
    error_set(err, "%s is too large to be a summary, of which the limit is %d MiB", name, LARGEST_SUMMARY_BYTES >> 20);
    return error_advise(err, EFBIG, NULL);
}

int summary_file_load(json_t **summary, const char *path, struct error *err)
{
    struct stat file;
    json_error_t problem;
    *summary = NULL;
    if (stat(path, &file) == 0 && file.st_size > LARGEST_SUMMARY_BYTES)
        return summary_file_refuse_size(path, err);
    *summary = json_load_file(path, 0, &problem);
    return accept_summary(*summary, path, &problem, err);
}

int summary_file_parse(json_t **summary, const char *text, const char *name, struct error *err)
{
    json_error_t problem;
    *summary = json_loads(text, 0, &problem);
    return accept_summary(*summary, name, &problem, err);
}
