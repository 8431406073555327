#include "compat/perun/results.h"

#include "base/json.h"
#include "compat/perun/files/perun.h"
#include "compat/perun/filters.h"
#include "compat/perun/host.h"
#include "compat/perun/log.h"
#include "compat/perun/plan.h"
#include "model/ranks.h"
#include "report/text.h"
#include "store/pending.h"

#include <unistd.h>

/* Rank 0's interpreter leaves the first where the last round began, and reads the second from the run's own folder once
 * the first is gone. */
#define NOTES_FILE ".perun-notes.json"
#define RUN_FILE ".perun-run.json"

static void log_summary(const json_t *summary)
{
    struct buffer text = {0};
    size_t index;
    json_t *warning;
    if (perun_logs(LOG_INFO)) {
        text_report(&text, summary, "");
        perun_log(LOG_INFO, "%s", buffer_text(&text));
    } else {
        json_array_foreach (json_object_get(summary, "warnings"), index, warning)
            perun_log(LOG_WARNING, "%s", json_text_at(warning, "", ""));
    }
    buffer_free(&text);
}

/* As in perun, a script that failed or was interrupted stays out of the application's statistics. */
static bool is_kept_apart(const json_t *plan, const json_t *summary)
{
    return json_true_at(plan, "is_script") &&
           (json_int_at(summary, "run/exit_code", 1) != 0 || old_rank_was_cut_short(json_at(summary, "ranks/0")));
}

static void save(const struct perun_results *results, const struct report *report, const struct settings *settings,
                 const json_t *notes, const char *folder)
{
    const json_t *plan = results->plan;
    json_t *host = perun_host_metadata(settings), *known = json_object(), *value;
    const char *key;
    json_object_update(host, json_object_get(plan, "host"));
    json_object_update(host, json_object_get(notes, "host"));
    json_object_foreach (host, key, value)
        if (!json_is_null(value))
            json_put(known, key,
                     json_is_string(value) ? json_incref(value) : json_textf("%g", json_number_value(value)));
    bool is_apart = is_kept_apart(plan, report->summary);
    char *name = xformat("%s%s", is_apart ? "failed_" : "", json_text_at(plan, "app_name", ""));
    char *copy = xformat("%s/" RUN_FILE, report->run->folder);
    struct perun_request request = {
        .folder = folder,
        .format = perun_config_text(results->config, "format"),
        .app_name = name,
        .run_id = json_text_at(plan, "run_id", NULL),
        .configuration = results->config->values,
        .host_metadata = known,
        .keeps_sensor = perun_keeps_sensor,
        .context = (void *)results->config,
        .json_copy_path = json_true_at(notes, "wants_run") ? copy : NULL,
    };
    struct error err = {0};
    if (perun_save_run(report, &request, &err) < 0)
        perun_log(LOG_CRITICAL, "%s\n%s%sThe recording is in %s.", err.message, err.fix ? err.fix : "",
                  err.fix ? "\n" : "", report->run->folder);
    else if (is_apart)
        perun_log(LOG_WARNING, "the script %s, so its run is saved in %s as %s",
                  json_int_at(report->summary, "run/exit_code", 0) ? "failed" : "was interrupted", request.folder,
                  name);
    free(copy);
    free(name);
    json_decref(known);
    json_decref(host);
}

static void report(const struct run *run, json_t *summary, const struct settings *settings, struct buffer *text,
                   void *context)
{
    perun_log_after_job();
    perun_log_divert(text);
    log_summary(summary);
    if (run->folder) {
        char *pending = pending_find(run->folder), *path = xformat("%s/" NOTES_FILE, pending ? pending : run->folder);
        json_t *notes = file_is_regular(path) ? json_load_file(path, 0, NULL) : NULL;
        const struct perun_results *results = context;
        char *folder = perun_plan_data_out(results->plan, text);
        save(results, &(struct report){summary, run}, settings, notes, folder);
        free(folder);
        unlink(path);
        if (pending)
            pending_prune(pending);
        free(pending);
        json_decref(notes);
        free(path);
    } else {
        perun_log(LOG_CRITICAL, "perun's files are not written, since the recording is out of reach");
    }
    perun_log_divert(NULL);
}

struct ending perun_ending(struct perun_results *results)
{
    return (struct ending){report, results, json_number_at(results->plan, "queue_timeout")};
}
