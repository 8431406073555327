#include "base/clock.h"
#include "base/file.h"
#include "base/json.h"
#include "base/table.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/input/input.h"
#include "command/command.h"
#include "model/object_json.h"
#include "model/summary.h"
#include "report/field_words.h"
#include "store/folders.h"
#include "store/load.h"
#include "store/runs.h"

#include <math.h>
#include <string.h>

#define FIELDS "cli/list.def"
#include "model/declare.h"
#define FIELDS "cli/list.def"
#include "model/describe.h"

struct listed_runs {
    struct listed_run *items;
    size_t count, capacity;
};

static void add_entry(struct listed_runs *entries, const struct summary *summary, const char *folder)
{
    const struct summary_run *run = &summary->run;
    *ARRAY_PUSH(*entries) = (struct listed_run){
        .name = text_duplicate(run->name),
        .id = text_duplicate(run->id),
        .started = text_duplicate(run->started),
        .state = run->state,
        .exit_code = run->exit_code,
        .exit_code_caveat = run->exit_code_caveat,
        .signal = run->signal,
        .timed_out = run->timed_out,
        .wall_seconds = run->wall_seconds,
        .cpu_seconds = summary->job.cpu_seconds,
        .peak_memory_bytes = summary->job.peak_memory_bytes,
        .folder = xstrdup(folder),
    };
}

static void add_folder(struct listed_runs *entries, char *folder, const struct settings *settings)
{
    const struct import_options log_options = {0};
    struct summary *saved = input_finished_summary(folder, settings, &log_options);
    if (saved) {
        add_entry(entries, saved, folder);
        summary_delete(saved);
        return;
    }
    struct input input;
    struct error err;
    load_skip_profiles();
    if (input_read_paths(&input, &folder, 1, settings, &log_options, &err) < 0)
        say("warning: %s", err.message);
    else
        add_entry(entries, input.summary, folder);
    input_free(&input);
}

static struct quantity cell(struct value value)
{
    struct figure figure = value_figure(value);
    struct quantity text;
    snprintf(text.text, sizeof(text.text), "%s%s", quality_mark(figure.quality),
             figure_known(figure) ? unit_quantity(value.field->unit, figure.value, NULL).text : "-");
    return text;
}

static void add_row(struct table *table, const struct listed_run *entry)
{
    double unix_time = clock_parse(text_or(entry->started, ""));
    struct time_text started =
        fabs(unix_time) >= 1 ? clock_format_local(unix_time, "%Y-%m-%d %H:%M") : (struct time_text){"-"};
    char *run = xformat("%s/%s", text_or(entry->name, "?"), text_or(entry->id, "?"));
    table_add_row(table, (const char *const[]){run, started.text,
                                               run_state_words(entry->state, entry->exit_code, entry->timed_out).text,
                                               cell(VALUE_OF(listed_run, entry, wall_seconds)).text,
                                               cell(VALUE_OF(listed_run, entry, cpu_seconds)).text,
                                               cell(VALUE_OF(listed_run, entry, peak_memory_bytes)).text});
    free(run);
}

static void print_table(const struct listed_runs *entries)
{
    struct table *table =
        table_new((const char *const[]){"RUN", "STARTED", "STATE", ">TIME", ">CPU TIME", ">MEMORY", NULL});
    ARRAY_EACH (entry, *entries)
        add_row(table, entry);
    table_print_and_free(table, stdout);
}

static void print_json(const struct listed_runs *entries)
{
    json_t *array = json_array();
    ARRAY_EACH (entry, *entries) {
        json_t *quality = json_object(), *object = object_to_json(listed_run_type(), entry, quality);
        json_put(object, "quality", quality);
        json_array_append_new(array, object);
    }
    json_print(array);
    json_decref(array);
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
    struct listed_runs entries = {0};
    ARRAY_EACH (run, runs)
        add_folder(&entries, run->path, &invocation->settings);
    if (invocation_wants_json(invocation))
        print_json(&entries);
    else if (entries.count)
        print_table(&entries);
    else
        say("there is no run in %s", invocation->operand_count
                                         ? invocation->operands[0]
                                         : settings_text(&invocation->settings, SETTING_OUTPUT_DIR));
    ARRAY_EACH (entry, entries)
        listed_run_free(entry);
    free(entries.items);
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
