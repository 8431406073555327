#include "analysis/summarize.h"
#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "capture/command_words.h"
#include "capture/elsewhere.h"
#include "capture/metadata.h"
#include "capture/supervisor.h"
#include "cli/command.h"
#include "formats/format.h"
#include "formats/text.h"
#include "model/summary.h"

static void save_reports(const struct run *run, json_t *summary)
{
    static const struct {
        const char *format, *file;
    } reports[] = {{"json", SUMMARY_FILE}, {"html", REPORT_FILE}};
    for (size_t i = 0; i < COUNT_OF(reports); i++) {
        struct error err;
        char *path = xformat("%s/%s", run->folder, reports[i].file);
        int status = format_save(format_find(reports[i].format), &(struct report){summary, run}, path, &err);
        free(path);
        if (status < 0) {
            summary_warn(summary, "The report is not saved: %s.", err.message);
            return;
        }
    }
}

static void conclude(const struct plan *plan, const struct run *run, struct buffer *text)
{
    const char *form = settings_text(plan->settings, SETTING_SUMMARY);
    json_t *summary = summarize(run, plan->settings);
    if (run->folder)
        save_reports(run, summary);
    if (text_equal(form, "json")) {
        json_append_compact(text, summary);
        buffer_add(text, "\n");
    } else if (text_equal(form, "text") && !settings_switch(plan->settings, SETTING_QUIET)) {
        text_report(text, summary, "jobmeter: ");
    } else {
        text_warnings(text, summary);
    }
    json_decref(summary);
}

static int create_folder(struct run_folder *folder, const struct settings *settings, const char *name, const char *host,
                         struct error *err)
{
    const char *id = settings_text(settings, SETTING_RUN_ID);
    if (run_folder_create(folder, settings_text(settings, SETTING_OUTPUT_DIR), name, id, host, err) == 0)
        return 0;
    if (!settings_is_default(settings, SETTING_OUTPUT_DIR))
        return -1;
    struct error second;
    char *fallback = fallback_output_dir();
    int status = fallback_output_dir_prepare(fallback, &second);
    if (status == 0)
        status = run_folder_create(folder, fallback, name, id, host, &second);
    if (status == 0)
        say("warning: %s; the results go to %s", err->message, fallback);
    else
        error_set(err, "%s; and %s", err->message, second.message);
    free(fallback);
    return status < 0 ? error_advise(err, 0, "Name a writable folder with --output-dir.") : 0;
}

static int run_job(struct invocation *invocation, struct plan *plan)
{
    static struct job job;
    struct error err = {0};
    struct elsewhere elsewhere = {0};
    if (elsewhere_detect(plan->command, plan->host, &elsewhere)) {
        say("warning: %s.", elsewhere.reason);
        say("%s", elsewhere.advice);
    }
    plan->elsewhere = elsewhere.reason;
    plan->unix_time = clock_unix();
    plan->monotonic = clock_monotonic();
    if (supervise(plan, &job, &err) == 0)
        supervisor_exit_like(&job);

    run_folder_remove(plan->folder);
    invocation_fail(invocation, &err);
    free(elsewhere.reason);
    free(elsewhere.advice);
    return err.code;
}

static int run(struct invocation *invocation)
{
    if (!invocation->operand_count)
        return invocation_misuse(invocation, "run needs a command, as in: jobmeter run -- python3 train.py");
    const struct settings *settings = &invocation->settings;
    struct host_name host = metadata_host_name();
    struct run_folder folder;
    struct error err = {0};
    const char *chosen_name = settings_text(settings, SETTING_NAME);
    char *name = chosen_name ? xstrdup(chosen_name) : command_default_name(invocation->operands);
    int status = create_folder(&folder, settings, name, host.text, &err);
    free(name);
    if (status < 0)
        return invocation_fail(invocation, &err);

    struct plan plan = {command_copy(invocation->operands), settings, &folder, host.text, .conclude = conclude};
    status = run_job(invocation, &plan);
    command_free(plan.command);
    run_folder_free(&folder);
    return status;
}

const struct command run_command = {
    .name = "run",
    .operands = "[--] COMMAND...",
    .summary = "record a command, and say what it used",
    .description =
        "Runs the command as if jobmeter were not there, records it in DIR/NAME/RUN_ID, and prints a summary "
        "on stderr. It ends as the command did; with 124 after --timeout, 125 if it could not start the "
        "command, and 126 or 127 as a shell does.",
    .examples = "  jobmeter run -- python3 train.py --epochs 10\n"
                "  jobmeter run --name baseline --interval 0.1 -- make -j8\n"
                "  jobmeter run --timeout 2h --summary json -- ./simulate\n"
                "  jobmeter run -- sh -c 'zcat big.gz | sort > sorted'\n",
    .setting_groups = SETTINGS_ALL,
    .wraps_a_job = true,
    .run = run,
};
