#include "analysis/compare/comparison.h"
#include "base/text.h"
#include "cli/destination.h"
#include "cli/formats.h"
#include "cli/gate.h"
#include "cli/input/input.h"
#include "cli/input/readers.h"
#include "cli/log_flags.h"
#include "command/command.h"

#include <stdio.h>
#include <string.h>

struct request {
    const struct format *format;
    const char *path;
    struct import_options log_options;
    struct gate gate;
    char *sources[2];
    const char *run_ids[2];
    size_t run_id_count;
};

static const struct format *choose_format(const char *name, const char *path)
{
    const struct format *format = name ? format_find(name) : path ? format_of_path(path) : NULL;
    return format && format->write_comparison ? format : format_find("text");
}

static int parse_run_ids(struct request *request, const struct invocation *invocation, struct error *err)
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

static int refuse_count(const struct invocation *invocation, struct error *err)
{
    return error_set(err, "compare takes two runs, the baseline first, but got %zu", invocation->operand_count);
}

static int parse_request(struct request *request, const struct invocation *invocation, struct error *err)
{
    const char *path = invocation_flag(invocation, "output");
    *request = (struct request){choose_format(invocation_flag(invocation, "format"), path), path};
    char **operands = invocation->operands;
    bool is_one_file = invocation->operand_count == 1 &&
                       (text_equal(*operands, "-") || (file_exists(*operands) && !folder_exists(*operands)));
    if (invocation->operand_count != 2 && !is_one_file)
        return refuse_count(invocation, err);
    request->sources[0] = operands[0];
    request->sources[1] = operands[!is_one_file];
    if (!is_one_file && text_equal(operands[0], "-") && text_equal(operands[1], "-"))
        return error_set(err, "only one of the two can come from stdin");
    if (gate_read_flags(&request->gate, invocation, err) < 0)
        return -1;
    return log_flags_read(invocation, &request->log_options, err) < 0 ? -1 : parse_run_ids(request, invocation, err);
}

/* This holds the summaries of A and B, and what to say of how they were chosen. */
struct sides {
    struct summary *summaries[2];
    struct name_list notes;
    size_t chosen_by_id;
    bool lacks_a_run; /* The only source is of a kind that holds one run. */
};

static int read_input(struct input *input, struct invocation *invocation, const struct request *request, size_t side,
                      const char *run_id, struct error *err)
{
    *input = (struct input){0};
    if (run_id_choose(&invocation->settings, run_id, err) < 0)
        return -1;
    return input_read_with(input, &request->sources[side], 1, &invocation->settings, &request->log_options, err);
}

/* A single id is for whichever source has such a run. If it is not this one's, the error says why. */
static int read_side(struct sides *sides, struct invocation *invocation, const struct request *request, size_t side,
                     struct error *err)
{
    const char *id = request->run_ids[side];
    bool needs_id = id && (request->run_id_count == 2 || reader_of_whole_runs(request->sources[side]));
    struct input input;
    int status = read_input(&input, invocation, request, side, needs_id ? id : NULL, err);
    size_t runs = status == 0 ? input.results.runs.count : 0;
    const struct codecarbon_run *run = id && !needs_id && runs ? codecarbon_choose(&input.results, id, err) : NULL;
    if (run)
        input_choose(&input, run, &invocation->settings);
    sides->chosen_by_id += needs_id || run;
    const char *wanted = needs_id || run ? id : NULL;
    if (runs)
        status = codecarbon_check_choice(&input.results, codecarbon_choose(&input.results, wanted, err), wanted, err);
    if (runs > 1 && !needs_id && !run)
        *ARRAY_PUSH(sides->notes) =
            xformat("%c is the latest of the %zu runs in its file; --run-id chooses another.", side_letter(side), runs);
    sides->summaries[side] = input.summary;
    input.summary = NULL;
    input_free(&input);
    return status;
}

static int read_two_sources(struct sides *sides, struct invocation *invocation, const struct request *request,
                            struct error *err)
{
    input_refuse_run_id(err);
    if (read_side(sides, invocation, request, 0, err) < 0 || read_side(sides, invocation, request, 1, err) < 0)
        return -1;
    return request->run_id_count && !sides->chosen_by_id ? -1 : 0;
}

/* Two ids name A and B. One names A, and B is the latest run. If that leaves A open, it is the run before the latest.
 */
static int choose_both(struct sides *sides, struct input *input, const struct invocation *invocation,
                       const struct request *request, struct error *err)
{
    const struct codecarbon_results *results = &input->results;
    size_t runs = results->runs.count;
    sides->lacks_a_run = !runs;
    if (!runs)
        return refuse_count(invocation, err);
    if (runs == 1)
        return error_set(err, "%s holds only one %srun; name another source to compare it with", request->sources[0],
                         results->losses.count ? "whole " : "");
    const char *ids[2] = {request->run_ids[0], request->run_id_count == 2 ? request->run_ids[1] : NULL};
    const struct codecarbon_run *chosen[2];
    for (size_t side = 0; side < COUNT_OF(chosen); side++)
        if (!(chosen[side] = codecarbon_choose(results, ids[side], err)))
            return -1;
    if (chosen[0] == chosen[1] && ids[1])
        return error_set(err, "'%s' and '%s' name the same run", ids[0], ids[1]);
    if (chosen[0] == chosen[1]) {
        chosen[0]--;
        ids[0] = NULL;
    }
    for (size_t side = 0; side < COUNT_OF(chosen); side++) {
        if (codecarbon_check_choice(results, chosen[side], ids[side], err) < 0)
            return -1;
        input_choose(input, chosen[side], &invocation->settings);
        sides->summaries[side] = input->summary;
        input->summary = NULL;
    }
    if (runs > 2 && !ids[1])
        *ARRAY_PUSH(sides->notes) = xformat("%s of the file's %zu runs; --run-id, given twice, chooses both.",
                                            ids[0] ? "B is the latest" : "These are the last two", runs);
    return 0;
}

static int read_sides(struct sides *sides, struct invocation *invocation, const struct request *request,
                      struct error *err)
{
    if (invocation->operand_count == 2 || (request->run_id_count == 2 && reader_of_whole_runs(request->sources[0])))
        return read_two_sources(sides, invocation, request, err);
    struct input input;
    int status = read_input(&input, invocation, request, 0, NULL, err);
    if (status == 0)
        status = choose_both(sides, &input, invocation, request, err);
    input_free(&input);
    return status;
}

static int write_comparison(struct invocation *invocation, const struct request *request)
{
    struct error err = {0};
    if (destination_check(invocation, &request->log_options, false, &err) < 0)
        return invocation_fail(invocation, &err);
    if (request->format == format_find("text"))
        destination_warn_of_text(invocation);
    struct sides sides = {0};
    struct comparison comparison;
    bool has_both = read_sides(&sides, invocation, request, &err) == 0;
    if (has_both) {
        comparison_make(&comparison, (const struct summary *const *)sides.summaries, request->sources);
        name_list_extend(&comparison.notes, &sides.notes);
        gate_check(&request->gate, &comparison, (const struct summary *const *)sides.summaries);
    }
    summary_delete(sides.summaries[SIDE_BASELINE]);
    summary_delete(sides.summaries[SIDE_CANDIDATE]);
    name_list_free(&sides.notes);
    if (!has_both)
        return sides.lacks_a_run ? invocation_misuse(invocation, "%s", err.message) : invocation_fail(invocation, &err);
    int status = gate_status(&request->gate, &comparison);
    if (format_save_comparison(request->format, &comparison, request->path, &err) < 0)
        status = invocation_fail(invocation, &err);
    gate_tell(&comparison);
    comparison_free(&comparison);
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
    .operands = "A B",
    .summary = "show what changed between two runs",
    .description =
        "Shows how B differs from the baseline A in time, CPU, memory, GPU use, energy and findings. Each is "
        "anything that 'jobmeter report' reads, also a lone summary.json. CodeCarbon's results, named alone, give "
        "their last two runs. " GATE_DESCRIPTION,
    .examples = "  jobmeter compare train/20260301-091500 train\n"
                "  jobmeter compare baseline.json train --fail-above wall_seconds=5%\n"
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
