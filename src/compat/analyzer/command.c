/* workload-analyzer's command line, as a translation into a run. */
#include "base/text.h"
#include "base/units.h"
#include "capture/command_words.h"
#include "capture/supervisor.h"
#include "command/recording.h"
#include "compat/analyzer/analyzer.h"
#include "compat/output_folder.h"
#include "report/summary_file.h"
#include "report/text.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define IMITATED_VERSION "0.0.7"
#define FILES_SECONDS 300.0

struct analysis {
    struct output_folder folder;
    struct analyzer_sampling sampling;
    bool is_verbose;
    int own_stdout; /* This copy is not the job's, and so stays open. */
};

static const char *flag_or(const struct invocation *invocation, const char *name, const char *fallback)
{
    const char *value = invocation_flag(invocation, name);
    return value && *value ? value : fallback;
}

/* Of --NAME and --no-NAME, the later counts. */
static bool is_on(const struct invocation *invocation, const char *name)
{
    bool on = true;
    ARRAY_EACH (given, invocation->flags)
        if (text_ends_with(given->flag->name, name))
            on = !text_starts_with(given->flag->name, "no-");
    return on;
}

/* Names the job after its first program that is more than preparation, since otherwise every job would be called sh.
 */
static int name_the_job(struct settings *settings, const char *script, struct error *err)
{
    char *name = NULL;
    while (!settings_text(settings, SETTING_NAME) && !name && *script) {
        char **words = command_split_next(&script);
        if (*words && !word_is_in(*words, " cd export source . set module ulimit echo mkdir "))
            name = command_default_name(words);
        command_free(words);
    }
    int status = name ? settings_assign(settings, SETTING_NAME, name, SETTING_FROM_FLAG, "the command", err) : 0;
    free(name);
    return status;
}

static int translate(struct invocation *invocation, struct analysis *analysis, struct error *err)
{
    struct settings *settings = &invocation->settings;
    const struct {
        enum setting_id id;
        const char *value, *origin;
    } values[] = {
        {SETTING_TIMEOUT, flag_or(invocation, "timeout", "120"), "--timeout"},
        {SETTING_INTERVAL, flag_or(invocation, "interval", "3"), "--interval"},
        {SETTING_LAUNCHER, "none", ""},
        {SETTING_NODES, "", ""},
        {SETTING_ROUNDS, "", ""},
        {SETTING_WARMUP_ROUNDS, "", ""},
    };
    int status = name_the_job(settings, invocation->operands[0], err);
    for (size_t i = 0; i < COUNT_OF(values) && status == 0; i++)
        status = settings_assign(settings, values[i].id, values[i].value, SETTING_FROM_FLAG, values[i].origin, err);
    if (status == 0)
        status = output_folder_take_recordings(analysis->folder, settings, "--output-dir", err);
    analysis->sampling.interval = settings_number(settings, SETTING_INTERVAL);
    /* A longer interval only thins stats.json, since the findings and the peaks need the usual samples. */
    if (status == 0 && analysis->sampling.interval >= 1)
        status = settings_assign(settings, SETTING_INTERVAL, "", SETTING_FROM_FLAG, "", err);
    return status;
}

static void save_files(const struct analysis *analysis, const struct report *report, struct buffer *text)
{
    struct name_list saved = {0};
    struct error err = {0};
    char *folder = output_folder_path(analysis->folder, text), *stats = xformat("%s/stats.json", folder);
    int status = folder_create(folder, &err);
    if (status == 0)
        status = analyzer_stats_save(&report->run->nodes.items[0], &analysis->sampling, stats, &err);
    if (status == 0) {
        name_list_add(&saved, stats);
        status = analyzer_plots_save(report, folder, &saved, &err);
    }
    for (size_t i = 0; analysis->is_verbose && i < saved.count; i++) {
        text_make_printable(saved.items[i]);
        buffer_printf(text, "jobmeter: wrote %s\n", saved.items[i]);
    }
    if (status < 0)
        buffer_printf(text, "jobmeter: %s\n", err.message);
    if (status < 0 && err.fix)
        buffer_printf(text, "jobmeter: %s\n", err.fix);
    name_list_free(&saved);
    free(stats);
    free(folder);
}

static void write_results(const struct report *report, const struct settings *settings, struct buffer *text,
                          void *context)
{
    const struct analysis *analysis = context;
    if (report->summary->run.timed_out)
        buffer_printf(text, "jobmeter: the timeout of %s was reached, so the job has been ended\n",
                      format_duration(settings_number(settings, SETTING_TIMEOUT)).text);
    if (report->run->folder)
        save_files(analysis, report, text);
    text_warnings(text, report->summary);
}

static void recommend(const char *folder, void *context)
{
    const struct analysis *analysis = context;
    char *path = xformat("%s/" SUMMARY_FILE, folder);
    struct summary *summary;
    struct buffer text = {0};
    if (summary_file_load(&summary, path, &(struct error){0}) == SUMMARY_FILE_READ)
        analyzer_recommend(&text, summary);
    file_write_all(analysis->own_stdout, text.data, text.size);
    buffer_free(&text);
    summary_delete(summary);
    free(path);
}

static void announce(const struct analysis *analysis, const struct settings *settings)
{
    double timeout = settings_number(settings, SETTING_TIMEOUT);
    if (timeout > 0)
        say("the timeout will end the job after %s; --timeout 0 turns it off", format_duration(timeout).text);
    if (analysis->is_verbose)
        say("the results go to %s, with a row every %s", analysis->folder.path,
            format_duration(analysis->sampling.interval).text);
}

static int analyze(struct invocation *invocation)
{
    if (invocation_flag(invocation, "version")) {
        puts("workload-analyzer " IMITATED_VERSION " (jobmeter " JOBMETER_VERSION ")");
        return 0;
    }
    if (invocation->operand_count != 1)
        return invocation_misuse(invocation, "give the command as one word, in quotes: \"python3 train.py\"");
    /* The helpers write over the arguments. */
    char *folder = xstrdup(flag_or(invocation, "output-dir", "workload_results"));
    struct analysis analysis = {{folder, flag_or(invocation, "output-dir", NULL) != NULL},
                                .is_verbose = is_on(invocation, "verbose")};
    struct error err = {0};
    int status;
    supervisor_hold_standard_descriptors();
    if (translate(invocation, &analysis, &err) < 0) {
        status = invocation_misuse(invocation, "%s", err.message);
    } else {
        bool recommends = is_on(invocation, "recommendations");
        analysis.own_stdout = recommends ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0) : -1;
        announce(&analysis, &invocation->settings);
        analyzer_read_traffic(&analysis.sampling, settings_text(&invocation->settings, SETTING_PROCFS));
        status = recording_run(
            invocation, (char *[]){"/bin/sh", "-c", invocation->operands[0], NULL},
            &(struct report_hooks){write_results, &analysis, FILES_SECONDS, recommends ? recommend : NULL});
    }
    free(analysis.sampling.traffic_before.items);
    free(folder);
    return status;
}

const struct command workload_analyzer_command = {
    .name = "workload-analyzer",
    .operands = "\"COMMAND\"",
    .summary = "run, with workload-analyzer's command line and files",
    .description = "Records a shell command, writes stats.json and the plots as workload-analyzer does, and prints "
                   "recommendations. As there, the timeout ends the job. It ends as the command did, and with 124 "
                   "after the timeout. A link to jobmeter that is named workload-analyzer does the same.",
    .examples = "  jobmeter workload-analyzer \"python3 train.py\"\n"
                "  jobmeter workload-analyzer \"make -j8\" --timeout 0 --interval 1\n"
                "  jobmeter report workload_results/stats.json\n",
    .flags =
        (const struct flag[]){
            {"timeout", 0, "SECONDS", "end the job after this time; 0 is never (default: 120)"},
            {"interval", 0, "SECONDS", "time between the rows of stats.json (default: 3)"},
            {"output-dir", 0, "DIR", "folder for the results (default: workload_results)"},
            {"recommendations", 0, NULL, "print recommendations, as by default"},
            {"no-recommendations", 0, NULL, "print none"},
            {"verbose", 0, NULL, "name the files that are written, as by default"},
            {"no-verbose", 0, NULL, "speak only of the timeout and of problems"},
            {"version", 0, NULL, "print the version"},
            {NULL},
        },
    .records = true,
    .run = analyze,
    .answers_to_a_link = true,
};
