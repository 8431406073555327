#include "analysis/compare/comparison.h"
#include "base/text.h"
#include "cli/compare/report_link.h"
#include "cli/compare/sides.h"
#include "cli/destination.h"
#include "cli/formats.h"
#include "cli/gate.h"
#include "cli/log_flags.h"
#include "command/command.h"

struct request {
    const struct format *format;
    const char *path;
    struct side_request sides;
    struct gate gate;
};

static const struct format *choose_format(const char *name, const char *path)
{
    const struct format *format = name ? format_find(name) : path ? format_of_path(path) : NULL;
    return format && format->write_comparison ? format : format_find("text");
}

static int parse_run_ids(struct side_request *request, const struct invocation *invocation, struct error *err)
{
    ARRAY_EACH (given, invocation->flags) {
        if (!text_equal(given->flag->name, "run-id"))
            continue;
        if (request->run_id_count == COUNT_OF(request->run_ids))
            return error_set(err, "--run-id can be given once for both runs, or once for each");
        if (!*given->value)
            return error_set(err, "--run-id needs an id");
        request->run_ids[request->run_id_count++] = given->value;
        request->run_ids[1] = given->value;
    }
    return 0;
}

static int parse_request(struct request *request, const struct invocation *invocation, struct error *err)
{
    const char *path = invocation_flag(invocation, "output");
    *request = (struct request){choose_format(invocation_flag(invocation, "format"), path), path};
    char **operands = invocation->operands;
    size_t count = invocation->operand_count;
    /* A limit that was typed with a space leaves a surplus operand, and its own error says more. */
    if (gate_read_flags(&request->gate, invocation, err) < 0)
        return -1;
    if (count != 1 && count != 2)
        return sides_refuse_count(invocation, err);
    request->sides =
        (struct side_request){{operands[0], operands[count - 1]}, .needs_runs = request->format->compares_reports};
    if (count == 2 && text_equal(operands[0], "-") && text_equal(operands[1], "-"))
        return error_set(err, "only one of the two can come from stdin");
    if (log_flags_read(invocation, &request->sides.log_options, err) < 0)
        return -1;
    return parse_run_ids(&request->sides, invocation, err);
}

static int save(const struct request *request, const struct comparison *comparison, const struct sides *sides,
                struct error *err)
{
    struct compared_reports reports = {0};
    for (enum side side = 0; side < SIDE_NONE && request->format->compares_reports; side++) {
        reports.reports[side] = (struct report){sides->summaries[side], sides->runs[side]};
        reports.links[side] = report_link(sides, side, request->path);
    }
    int status = format_save_comparison(request->format, comparison, &reports, request->path, err);
    free(reports.links[SIDE_BASELINE]);
    free(reports.links[SIDE_CANDIDATE]);
    return status;
}

static int compare_sides(struct invocation *invocation, const struct request *request, const struct sides *sides)
{
    const struct summary *const *summaries = (const struct summary *const *)sides->summaries;
    struct comparison comparison;
    struct error err = {0};
    comparison_make(&comparison, summaries, sides->names);
    compared_choice_copy(&comparison.choice, &sides->choice);
    name_list_extend(&comparison.notes, &sides->notes);
    gate_check(&request->gate, &comparison, summaries);
    int status = gate_status(&request->gate, &comparison);
    if (save(request, &comparison, sides, &err) < 0)
        status = invocation_fail(invocation, &err);
    gate_tell(&comparison);
    comparison_free(&comparison);
    return status;
}

static int write_comparison(struct invocation *invocation, const struct request *request)
{
    struct error err = {0};
    if (destination_check(invocation, &request->sides.log_options, false, &err) < 0)
        return invocation_fail(invocation, &err);
    if (request->format == format_find("text"))
        destination_warn_of_text(invocation);
    struct sides sides;
    int status = sides_read(&sides, invocation, &request->sides, &err) == 0 ? compare_sides(invocation, request, &sides)
                 : sides.lacks_a_run ? invocation_misuse(invocation, "%s", err.message)
                                     : invocation_fail(invocation, &err);
    sides_free(&sides);
    return status;
}

static int compare(struct invocation *invocation)
{
    struct request request;
    struct error err = {0};
    int status = parse_request(&request, invocation, &err) < 0 ? invocation_misuse(invocation, "%s", err.message)
                                                               : write_comparison(invocation, &request);
    gate_free(&request.gate);
    return status;
}

const struct command compare_command = {
    .name = "compare",
    .operands = "NAME | RUN_A RUN_B",
    .summary = "show what changed between two runs",
    .description =
        "Shows how B differs from the baseline A: in its command, tags, commit, variables and hardware, in its "
        "findings, functions and waits, and in time, CPU, memory, GPU use and energy. A job's NAME, or its folder, "
        "gives its last two runs that succeeded. A and B are each anything that 'jobmeter report' reads, also a lone "
        "summary.json. CodeCarbon's results, named alone, give their last two runs. " GATE_DESCRIPTION,
    .examples = "  jobmeter compare train\n"
                "  jobmeter compare train -o change.html\n"
                "  jobmeter compare train/20260301-091500 train\n"
                "  jobmeter compare baseline.json train --fail-above wall_seconds=10%\n"
                "  jobmeter compare emissions.csv --run-id small --run-id large\n"
                "  jobmeter compare before.csv after.csv -o change.html\n",
    .flags =
        (const struct flag[]){
            {"format", 'f', "FORMAT", "by default text, or what the name after -o suggests", format_comparison_choices},
            {"output", 'o', "PATH", "write to this file, and not to stdout"},
            GATE_FLAGS,
            {"run-id", 0, "ID", "the run to take from perun's or CodeCarbon's files; given twice, A's and then B's"},
            LOG_FLAGS,
            {NULL},
        },
    .setting_groups = SETTINGS_FOLDER,
    .print_more_help = gate_print_help,
    .run = compare,
};
