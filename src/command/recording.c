#include "command/recording.h"

#include "analysis/summarize.h"
#include "base/text.h"
#include "model/summary_json.h"
#include "report/condense.h"
#include "report/text.h"
#include "store/load.h"

int recording_save_reports(const struct report *report, struct error *err)
{
    static const struct {
        const struct format *format;
        const char *file;
    } reports[] = {{&json_format, SUMMARY_FILE}, {&html_format, REPORT_FILE}};
    for (size_t i = 0; i < COUNT_OF(reports); i++) {
        char *path = xformat("%s/%s", report->run->folder, reports[i].file);
        int status = format_save(reports[i].format, report, path, err);
        free(path);
        if (status < 0)
            return -1;
    }
    return 0;
}

int recording_load_folder(const struct plan *plan, struct run *run, struct error *err)
{
    /* Another tool's report may need every node's series. */
    return plan->context ? load_run_folder(run, plan->folder->path, err)
                         : condense_run_folder(run, plan->folder->path, plan->settings, err);
}

void recording_conclude(const struct plan *plan, const struct job *job, const struct run *run, struct buffer *text)
{
    (void)job;
    const struct report_hooks *hooks = plan->context;
    const char *form = settings_text(plan->settings, SETTING_SUMMARY);
    struct summary *summary = summarize(run, plan->settings);
    const struct report report = {.run = run, .summary = summary};
    struct error err;
    if (run->folder && recording_save_reports(&report, &err) < 0)
        summary_add_warning(summary, "The report is not saved: %s.", err.message);
    if (hooks)
        hooks->report(&report, plan->settings, text, hooks->context);
    else if (text_equal(form, "json"))
        summary_append_json_line(text, summary);
    else if (text_equal(form, "text") && !settings_switch(plan->settings, SETTING_QUIET))
        text_report(text, summary, "jobmeter: ");
    else
        text_warnings(text, summary);
    summary_delete(summary);
}
