#include "base/clock.h"
#include "base/file.h"
#include "base/json.h"
#include "base/table.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/input/input.h"
#include "command/command.h"
#include "model/summary.h"
#include "report/field_words.h"
#include "store/folders.h"
#include "store/runs.h"

#include <math.h>
#include <string.h>

static json_t *summary_of(char *folder, const struct settings *settings)
{
    const struct import_options log_options = {0};
    json_t *summary = old_input_finished_summary(folder, settings, &log_options);
    if (summary)
        return summary;
    struct input input;
    struct error err;
    if (input_read_paths(&input, &folder, 1, settings, &log_options, &err) < 0)
        say("warning: %s", err.message);
    else
        summary = json_incref(input.summary);
    input_free(&input);
    return summary;
}

static json_t *entry_of(const json_t *summary, const char *folder)
{
    static const char *const fields[] = {
        "/run/name",   "/run/id",        "/run/started",      "/run/state",       "/run/exit_code",
        "/run/signal", "/run/timed_out", "/run/wall_seconds", "/job/cpu_seconds", "/job/peak_memory_bytes"};
    json_t *entry = json_object(), *quality = json_object();
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        const char *key = strrchr(fields[i], '/');
        json_put(entry, key + 1, json_deep_copy(json_at(summary, fields[i])));
        json_object_set(quality, key, json_object_get(json_object_get(summary, "quality"), fields[i]));
    }
    json_put_text(entry, "folder", folder);
    json_put(entry, "quality", quality);
    return entry;
}

static struct quantity cell(const json_t *entry, const char *key, struct quantity (*format)(double))
{
    struct figure figure = summary_figure(entry, "/%s", key);
    struct quantity text;
    snprintf(text.text, sizeof(text.text), "%s%s", quality_mark(figure.quality),
             figure_known(figure) ? format(figure.value).text : "-");
    return text;
}

static void add_row(struct table *table, const json_t *entry)
{
    double unix_time = clock_parse(json_text_at(entry, "started", ""));
    struct time_text started =
        fabs(unix_time) >= 1 ? clock_format_local(unix_time, "%Y-%m-%d %H:%M") : (struct time_text){"-"};
    char *run = xformat("%s/%s", json_text_at(entry, "name", "?"), json_text_at(entry, "id", "?"));
    table_add_row(table, (const char *const[]){run, started.text, field_run_state(entry).text,
                                               cell(entry, "wall_seconds", format_duration).text,
                                               cell(entry, "cpu_seconds", format_duration).text,
                                               cell(entry, "peak_memory_bytes", format_bytes).text});
    free(run);
}

static void print_table(const json_t *entries)
{
    struct table *table =
        table_new((const char *const[]){"RUN", "STARTED", "STATE", ">TIME", ">CPU TIME", ">MEMORY", NULL});
    size_t index;
    json_t *entry;
    json_array_foreach (entries, index, entry)
        add_row(table, entry);
    table_print_and_free(table, stdout);
}

static int find_runs(const struct invocation *invocation, struct found_runs *runs, struct error *err)
{
    const char *output_dir = settings_text(&invocation->settings, SETTING_OUTPUT_DIR);
    if (!invocation->operand_count)
        runs_find_by_settings(runs, &invocation->settings);
    for (char **operand = invocation->operands; *operand; operand++)
        if (!runs_find_source(runs, &invocation->settings, *operand))
            return error_set(err, "%s is neither a folder nor the name of a job in %s", *operand, output_dir);
    return 0;
}

static int list(struct invocation *invocation)
{
    struct found_runs runs = {0};
    struct error err = {0};
    if (find_runs(invocation, &runs, &err) < 0) {
        runs_free(&runs);
        return invocation_fail(invocation, &err);
    }
    json_t *entries = json_array();
    ARRAY_EACH (run, runs) {
        json_t *summary = summary_of(run->path, &invocation->settings);
        if (summary)
            json_array_append_new(entries, entry_of(summary, run->path));
        json_decref(summary);
    }
    if (invocation_wants_json(invocation))
        json_print(entries);
    else if (json_array_size(entries))
        print_table(entries);
    else
        say("there is no run in %s", invocation->operand_count
                                         ? invocation->operands[0]
                                         : settings_text(&invocation->settings, SETTING_OUTPUT_DIR));
    json_decref(entries);
    runs_free(&runs);
    return 0;
}

const struct command list_command = {
    .name = "list",
    .operands = "[FOLDER|NAME...]",
    .summary = "list the recorded runs",
    .description =
        "Lists runs, oldest first. 'jobmeter report' takes what the RUN column shows. A figure after > is partial, "
        "one after ~ is estimated, and one after ? is suspect.",
    .examples = "  jobmeter list\n"
                "  jobmeter list train --format json\n",
    .flags = (const struct flag[]){{"format", 'f', "text|json", "form of the list (default: text)"}, {NULL}},
    .setting_groups = SETTINGS_FOLDER,
    .run = list,
};
