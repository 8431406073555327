#include "base/text.h"
#include "cli/destination.h"
#include "cli/formats.h"
#include "cli/input/input.h"
#include "cli/input/many_inputs.h"
#include "cli/log_flags.h"
#include "cli/report_many.h"
#include "cli/run_choice.h"
#include "command/command.h"
#include "report/text.h"

#include <sys/stat.h>
#include <unistd.h>

static int refuse_format(const struct invocation *invocation, const char *name)
{
    struct buffer names = {0};
    for (const struct format *const *format = format_table; *format; format++)
        buffer_printf(&names, "%s%s", names.size ? ", " : "", (*format)->name);
    int status = invocation_misuse(invocation, "unknown format '%s'; the formats are %s", name, buffer_text(&names));
    buffer_free(&names);
    return status;
}

static bool changes_a_factor(const struct settings *settings)
{
    for (int id = 0; id < SETTING_COUNT; id++)
        if (setting_table[id].group == SETTINGS_FACTORS && settings->values[id].source == SETTING_FROM_FLAG)
            return true;
    return false;
}

static int read_input(const struct invocation *invocation, const struct name_list *sources, struct input *input,
                      const struct import_options *log_options, struct error *err)
{
    if (input_read_with(input, sources->items, sources->count, &invocation->settings, log_options, err) < 0)
        return -1;
    if ((log_options->columns || log_options->interval > 0 || log_options->gpus) && !input_is_log(input))
        return error_set(err, "--columns, --interval and --gpus describe a GPU log, and the source is none");
    return 0;
}

static int write_report(struct invocation *invocation, const struct input *input, const struct format *format,
                        const struct import_options *log_options, struct error *err)
{
    const char *path = invocation_flag(invocation, "output");
    struct report report = input_report(input);
    if (destination_check(invocation, log_options, format == &json_format, err) < 0)
        return -1;
    if (!report.run && changes_a_factor(&invocation->settings))
        return error_set(err, "a summary cannot be recomputed with other factors; name the run's folder instead");
    /* The text shows them itself. */
    if (path || !text_equal(format->name, "text")) {
        struct buffer warnings = {0};
        text_warnings(&warnings, input->summary);
        fputs(buffer_text(&warnings), stderr);
        buffer_free(&warnings);
    }
    return format_save_typed(format, &report, path, err);
}

/* What the first attempt took from a pipe is gone. */
static bool can_be_read_again(const struct invocation *invocation)
{
    struct stat status;
    for (char **source = invocation->operands; *source; source++)
        if (text_equal(*source, "-") || (stat(*source, &status) == 0 && S_ISFIFO(status.st_mode)))
            return false;
    return true;
}

static int report(struct invocation *invocation)
{
    const char *name = invocation_flag(invocation, "format"), *path = invocation_flag(invocation, "output");
    const struct format *format = name ? format_find(name) : path ? format_of_path(path) : NULL;
    if (name && !format)
        return refuse_format(invocation, name);
    if (!format)
        destination_warn_of_text(invocation);
    format = format ? format : format_find("text");
    if (format->is_binary && !path && isatty(STDOUT_FILENO))
        return invocation_misuse(invocation, "%s is not for a terminal; name a file with -o", format->name);
    if (format->save_in_folder && (!path || !*path || text_equal(path, "-")))
        return invocation_misuse(invocation, "the %s format is a folder; name one with -o", format->name);

    struct import_options log_options;
    struct error err = {0};
    if (log_flags_read(invocation, &log_options, &err) < 0 ||
        run_id_choose(&invocation->settings, invocation_flag(invocation, "run-id"), &err) < 0)
        return invocation_misuse(invocation, "%s", err.message);
    struct name_list copies = {0}, operands = {invocation->operands, invocation->operand_count};
    bool is_one_launch = !report_many_is_asked_for(invocation) &&
                         many_inputs_are_one_launch(operands.items, operands.count, &invocation->settings, &copies);
    if (!is_one_launch && report_many_is_wanted(invocation)) {
        name_list_free(&copies);
        return report_many(invocation, format, &log_options, NULL);
    }
    struct input input;
    int status = read_input(invocation, is_one_launch ? &copies : &operands, &input, &log_options, &err);
    name_list_free(&copies);
    if (status == 0 && input_has_many_runs(&input, &invocation->settings)) {
        status = report_many(invocation, format, &log_options, &input.results);
        input_free(&input);
        return status;
    }
    if (status == 0)
        status = write_report(invocation, &input, format, &log_options, &err);
    bool is_many = input.found_several_runs && invocation->operand_count > 1 && can_be_read_again(invocation);
    input_free(&input);
    if (is_many)
        return report_many(invocation, format, &log_options, NULL);
    return status < 0 ? invocation_fail(invocation, &err) : 0;
}

static void print_formats(void)
{
    puts("\nFormats:");
    for (const struct format *const *format = format_table; *format; format++)
        printf("  %-13s%s\n", (*format)->name, (*format)->help);
}

const struct command report_command = {
    .name = "report",
    .operands = "[SOURCE...]",
    .summary = "show a run again, or add up many, in any format",
    .description =
        "Reports on a run, also one that is in progress or was interrupted. SOURCE is a run's folder, a job's "
        "name, a recording, a summary.json, a file of perun's, CodeCarbon's emissions.csv, or a log of nvidia-smi "
        "--query-gpu or dmon; - is stdin. "
        "Without one, it is the latest run. Folders that were copied from the nodes of one launch are one run. A "
        "folder of runs, several runs, --group-by, --tag or --sort give a table with a row for each run, "
        "totals and a methods paragraph.",
    .examples = "  jobmeter report\n"
                "  jobmeter report train --format json\n"
                "  jobmeter report jobmeter-results/train/20260301-091500 -o samples.csv\n"
                "  jobmeter report gpu.csv.gz --columns timestamp,utilization.gpu,power.draw\n"
                "  jobmeter report train --group-by lr --sort accuracy\n"
                "  jobmeter report jobmeter-results --group-by tag:model -o table.tex\n"
                "  jobmeter report emissions.csv --group-by name\n"
                "  jobmeter report --emissions-factor 56 --price-factor 0.25 --price-unit EUR\n",
    .flags =
        (const struct flag[]){
            {"format", 'f', "FORMAT", "one of the formats below; by default text, or what the name after -o suggests"},
            {"output", 'o', "PATH", "write to this file, and not to stdout"},
            {"group-by", 0, "WHAT", "add up the runs by name, array (Slurm's), tag (all of them) or tag:KEY[,KEY...]"},
            RUN_CHOICE_FLAGS,
            {"run-id", 0, "ID", "the run to take from a file of perun's (by default its latest) or of CodeCarbon's"},
            LOG_FLAGS,
            {NULL},
        },
    .setting_groups = SETTINGS_FOLDER | SETTINGS_FACTORS,
    .print_more_help = print_formats,
    .run = report,
};
