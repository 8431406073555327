#include "base/json.h"
#include "base/message.h"
#include "base/text.h"
#include "cli/input/input.h"
#include "cli/run_choice.h"
#include "model/object_json.h"
#include "report/totals/writers.h"
#include "store/load.h"
#include "store/runs.h"

#define FIELDS "cli/list.def"
#include "model/declare.h"
#define FIELDS "cli/list.def"
#include "model/describe.h"

/* The JSON has these beside what a row of the table keeps. */
struct details {
    struct caveat exit_code_caveat;
    int signal;
    struct figure cpu_seconds;
    char *folder;
};

struct listing {
    struct run_choice choice;
    struct totals_table table;
    ARRAY(struct details) details; /* They are in the order in which the rows were added. */
};

static void add_run(struct listing *listing, const struct summary *summary, char *folder)
{
    char *doubt;
    if (run_choice_takes(&listing->choice, &summary->run, &doubt)) {
        totals_rows_add(&listing->table.rows, summary, NULL);
        *ARRAY_PUSH(listing->details) =
            (struct details){summary->run.exit_code_caveat, summary->run.signal, summary->job.cpu_seconds, folder};
    } else if (doubt) {
        say("warning: a run is left out: %s", doubt);
    }
    free(doubt);
}

static void add_folder(struct listing *listing, char *folder, const struct settings *settings)
{
    const struct import_options log_options = {0};
    struct summary *saved = input_finished_summary(folder, settings, &log_options);
    if (saved) {
        add_run(listing, saved, folder);
        summary_delete(saved);
        return;
    }
    struct input input;
    struct error err;
    load_skip_profiles();
    if (input_read_paths(&input, &folder, 1, settings, &log_options, &err) < 0)
        say("warning: %s", err.message);
    else
        add_run(listing, input.summary, folder);
    input_free(&input);
}

static json_t *entry_of(const struct totals_row *row, const struct details *details)
{
    struct totals_run run = totals_row_expand(row);
    const struct listed_run entry = {
        .name = run.name,
        .id = run.id,
        .started = run.started,
        .state = run.state,
        .exit_code = run.exit_code,
        .exit_code_caveat = details->exit_code_caveat,
        .signal = details->signal,
        .timed_out = run.timed_out == ANSWER_YES,
        .wall_seconds = run.amounts.wall_seconds,
        .cpu_seconds = details->cpu_seconds,
        .peak_memory_bytes = run.amounts.peak_memory_bytes,
        .folder = details->folder,
        .succeeded = run.succeeded,
        .round_count = run.round_count,
        .round_seconds = run.round_seconds,
        .tags = run.tags,
        .results = {run.results.items, run.results.count},
    };
    json_t *quality = json_object(), *object = object_to_json(listed_run_type(), &entry, quality);
    json_put(object, "quality", quality);
    return object;
}

static void print_json(const struct listing *listing)
{
    const struct totals_rows *rows = &listing->table.rows;
    struct buffer text = {0};
    ARRAY_EACH (row, *rows) {
        json_t *entry = entry_of(row, &listing->details.items[row->place]);
        buffer_add(&text, row == rows->items ? "[\n  " : ",\n  ");
        json_append_nested(&text, entry, "  ");
        totals_flush(stdout, &text);
        json_decref(entry);
    }
    puts(rows->count ? "\n]" : "[]");
    buffer_free(&text);
}

static void print_table(struct totals_table *table)
{
    struct name_list warnings = {0};
    totals_rows_warn(&table->rows, &warnings);
    ARRAY_EACH (warning, warnings)
        say("warning: %s", *warning);
    name_list_free(&warnings);
    totals_print_list(table);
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

static int show(const struct invocation *invocation, struct listing *listing, struct error *err)
{
    struct totals_table *table = &listing->table;
    if (table->rows.count && order_read(&table->order, &listing->choice.sort, &table->rows, err) < 0)
        return -1;
    order_sort_rows(&table->order, table->rows.items, table->rows.count);
    if (invocation_wants_json(invocation))
        print_json(listing);
    else if (table->rows.count)
        print_table(table);
    else if (run_choice_check(&listing->choice, err) < 0)
        say("%s", err->message);
    else
        say("there is no run in %s", invocation->operand_count
                                         ? invocation->operands[0]
                                         : settings_text(&invocation->settings, SETTING_OUTPUT_DIR));
    return 0;
}

static int read_and_show(const struct invocation *invocation, struct listing *listing, struct error *err)
{
    struct found_runs runs = {0};
    int status = find_runs(invocation, &runs, err);
    for (size_t i = 0; i < runs.count && status == 0; i++)
        add_folder(listing, runs.items[i].path, &invocation->settings);
    if (status == 0)
        status = show(invocation, listing, err);
    runs_free(&runs);
    return status;
}

static int list(struct invocation *invocation)
{
    struct listing listing = {0};
    struct error err = {0};
    int status = 0;
    if (run_choice_read(&listing.choice, invocation, &err) < 0)
        status = invocation_misuse(invocation, "%s", err.message);
    else if (read_and_show(invocation, &listing, &err) < 0)
        status = invocation_fail(invocation, &err);
    run_choice_free(&listing.choice);
    order_free(&listing.table.order);
    totals_rows_free(&listing.table.rows);
    free(listing.details.items);
    return status;
}

const struct command list_command = {
    .name = "list",
    .operands = "[FOLDER|NAME...]",
    .summary = "list the recorded runs",
    .description =
        "Lists runs with their tags and results, oldest first. 'jobmeter report' takes what the RUN column "
        "shows. A figure after > is partial, "
        "one after ~ is estimated, and one after ? is suspect. A result after * is that of only a part of its run.",
    .examples = "  jobmeter list\n"
                "  jobmeter list train --tag model=small --sort accuracy\n"
                "  jobmeter list train --sort +wall_seconds\n"
                "  jobmeter list train --format json\n",
    .flags = (const struct flag[]){{"format", 'f', "text|json", "form of the list (default: text)"},
                                   RUN_CHOICE_FLAGS,
                                   {NULL}},
    .setting_groups = SETTINGS_FOLDER,
    .run = list,
};
