#include "compat/perun/results.h"

#include "base/text.h"
#include "compat/perun/files/perun.h"
#include "compat/perun/filters.h"
#include "compat/perun/host.h"
#include "compat/perun/log.h"
#include "model/object_io.h"
#include "model/ranks.h"
#include "report/text.h"
#include "store/pending.h"

#include <unistd.h>

/* Rank 0's interpreter leaves the first where the last round began, and reads the second from the run's own folder once
 * the first is gone. */
#define NOTES_FILE ".perun-notes.json"
#define RUN_FILE ".perun-run.json"

static void log_summary(const struct summary *summary)
{
    struct buffer text = {0};
    if (perun_logs(LOG_INFO)) {
        text_report(&text, summary, "");
        perun_log(LOG_INFO, "%s", buffer_text(&text));
    } else {
        ARRAY_EACH (warning, summary->warnings)
            perun_log(LOG_WARNING, "%s", *warning);
    }
    buffer_free(&text);
}

/* As in perun, a script that failed or was interrupted stays out of the application's statistics. */
static bool is_kept_apart(const struct perun_plan *plan, const struct summary *summary)
{
    return plan->is_script &&
           (summary->run.exit_code != 0 || (summary->ranks.count && RANK_WAS_CUT_SHORT(&summary->ranks.items[0])));
}

static void read_notes(struct perun_notes *notes, const char *path)
{
    perun_notes_init(notes);
    if (file_is_regular(path))
        object_load_json(path, perun_notes_type(), notes);
}

static void save(const struct perun_results *results, const struct report *report, const struct settings *settings,
                 const struct perun_notes *notes, const char *folder)
{
    const struct perun_plan *plan = results->plan;
    bool is_apart = is_kept_apart(plan, report->summary);
    char *name = xformat("%s%s", is_apart ? "failed_" : "", text_or(plan->app_name, ""));
    char *copy = xformat("%s/" RUN_FILE, report->run->folder);
    struct perun_request request = {
        .folder = folder,
        .format = perun_config_text(results->config, CONFIG_FORMAT),
        .app_name = name,
        .run_id = plan->run_id,
        .configuration = plan->values,
        .host_metadata = perun_host_texts(settings, &plan->host, &notes->host),
        .keeps_sensor = perun_keeps_sensor,
        .context = (void *)results->config,
        .json_copy_path = notes->wants_run ? copy : NULL,
    };
    struct error err = {0};
    if (perun_save_run(report, &request, &err) < 0)
        perun_log(LOG_CRITICAL, "%s\n%s%sThe recording is in %s.", err.message, err.fix ? err.fix : "",
                  err.fix ? "\n" : "", report->run->folder);
    else if (is_apart)
        perun_log(LOG_WARNING, "the script %s, so its run is saved in %s as %s",
                  integer_or(report->summary->run.exit_code, 0) ? "failed" : "was interrupted", request.folder, name);
    free(copy);
    free(name);
    tags_free(&request.host_metadata);
}

static void write_results(const struct report *report, const struct settings *settings, struct buffer *text,
                          void *context)
{
    const struct run *run = report->run;
    perun_log_after_job();
    perun_log_divert(text);
    log_summary(report->summary);
    if (run->folder) {
        char *pending = pending_find(run->folder), *path = xformat("%s/" NOTES_FILE, pending ? pending : run->folder);
        struct perun_notes notes;
        read_notes(&notes, path);
        const struct perun_results *results = context;
        char *folder = perun_plan_data_out(results->plan, results->config, text);
        save(results, report, settings, &notes, folder);
        free(folder);
        unlink(path);
        if (pending)
            pending_prune(pending);
        free(pending);
        perun_notes_free(&notes);
        free(path);
    } else {
        perun_log(LOG_CRITICAL, "perun's files are not written, since the recording is out of reach");
    }
    perun_log_divert(NULL);
}

struct report_hooks perun_report_hooks(struct perun_results *results)
{
    return (struct report_hooks){write_results, results, results->plan->queue_timeout};
}
