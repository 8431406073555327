#include "formats/compare/compare.h"

#include "analysis/comparison.h"
#include "base/json.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/command.h"
#include "cli/destination.h"
#include "cli/log_flags.h"
#include "formats/input.h"
#include "formats/perun/load.h"

#include <stdio.h>
#include <string.h>

struct limit {
    const struct compared_figure *figure;
    double percent;
};

struct request {
    const struct comparison_format *format;
    const char *path;
    struct import_options log_options;
    ARRAY(struct limit) limits;
    const char *run_ids[2];
};

static const struct comparison_format *choose_format(const char *name, const char *path)
{
    for (const struct comparison_format *format = comparison_formats; format->name; format++)
        if (name ? text_equal(name, format->name) : path && text_ends_with(path, format->extension))
            return format;
    return comparison_formats;
}

static int refuse_key(const char *key, struct error *err)
{
    struct buffer keys = {0};
    for (const struct compared_figure *figure = compared_figures; figure->key; figure++)
        buffer_printf(&keys, "%s%s", keys.size ? ", " : "", figure->key);
    error_set(err, "--fail-above: unknown figure '%s'; the figures are %s", key, buffer_text(&keys));
    buffer_free(&keys);
    return -1;
}

static int parse_limit(struct limit *limit, const char *given, struct error *err)
{
    char key[128];
    text_copy(key, sizeof(key), given);
    char *number = strchr(key, '=');
    bool is_percent = number && text_ends_with(number, "%");
    if (is_percent) {
        number[strlen(number) - 1] = '\0';
        *number++ = '\0';
    }
    if (!is_percent || !parse_number(number, &limit->percent) || limit->percent < 0)
        return error_set(err, "--fail-above takes a figure and a percentage, as in wall_seconds=5%%, not '%s'", given);
    limit->figure = compared_figure_find(key);
    return limit->figure ? 0 : refuse_key(key, err);
}

static int parse_run_ids(struct request *request, const struct invocation *invocation, struct error *err)
{
    size_t count = 0;
    ARRAY_EACH (given, invocation->flags) {
        if (!text_equal(given->flag->name, "run-id"))
            continue;
        if (count == COUNT_OF(request->run_ids))
            return error_set(err, "--run-id can be given once for both runs, or once for each");
        request->run_ids[count++] = given->value;
        request->run_ids[1] = given->value;
    }
    /* One id is for whichever of the two is perun's. */
    bool is_perun[] = {perun_owns_file(invocation->operands[0]), perun_owns_file(invocation->operands[1])};
    if (count == 1 && is_perun[0] != is_perun[1])
        request->run_ids[is_perun[0]] = NULL;
    return 0;
}

static int parse_request(struct request *request, const struct invocation *invocation, struct error *err)
{
    const char *path = invocation_flag(invocation, "output");
    *request = (struct request){choose_format(invocation_flag(invocation, "format"), path), path};
    if (invocation->operand_count != 2)
        return error_set(err, "compare takes two runs, the baseline first, but got %zu", invocation->operand_count);
    if (text_equal(invocation->operands[0], "-") && text_equal(invocation->operands[1], "-"))
        return error_set(err, "only one of the two can come from stdin");
    ARRAY_EACH (given, invocation->flags)
        if (text_equal(given->flag->name, "fail-above") &&
            parse_limit(ARRAY_PUSH(request->limits), given->value, err) < 0)
            return -1;
    return log_flags_read(invocation, &request->log_options, err) < 0 ? -1 : parse_run_ids(request, invocation, err);
}

static json_t *read_summary(struct invocation *invocation, const struct request *request, size_t side,
                            struct error *err)
{
    if (run_id_choose(&invocation->settings, request->run_ids[side], err) < 0)
        return NULL;
    struct input input;
    int status =
        input_read_with(&input, &invocation->operands[side], 1, &invocation->settings, &request->log_options, err);
    json_t *summary = status < 0 ? NULL : json_incref(input.summary);
    input_free(&input);
    return summary;
}

/* A CI log should say why the step failed, wherever the comparison went. */
static void tell_failures(const json_t *comparison)
{
    size_t index;
    json_t *check;
    json_array_foreach (json_object_get(comparison, "checks"), index, check) {
        const char *verdict = json_text_at(check, "verdict", "");
        char *reason = xstrdup(json_text_at(check, "reason", ""));
        text_make_printable(reason);
        if (!text_equal(verdict, "passed"))
            say("%s=%g%% %s: %s", json_text_at(check, "key", ""), json_number_at(check, "limit_percent"),
                text_equal(verdict, "failed") ? "failed" : "cannot be checked", reason);
        free(reason);
    }
}

static int write_comparison(struct invocation *invocation, const struct request *request)
{
    struct error err = {0};
    if (destination_check(invocation, &request->log_options, false, &err) < 0)
        return invocation_fail(invocation, &err);
    if (request->format == comparison_formats)
        destination_warn_of_text(invocation);
    json_t *baseline = read_summary(invocation, request, 0, &err);
    json_t *candidate = baseline ? read_summary(invocation, request, 1, &err) : NULL;
    json_t *comparison = candidate ? comparison_make(baseline, candidate, invocation->operands) : NULL;
    json_decref(baseline);
    json_decref(candidate);
    if (!comparison)
        return invocation_fail(invocation, &err);
    ARRAY_EACH (limit, request->limits)
        comparison_check(comparison, limit->figure, limit->percent);
    int status = json_is_false(json_object_get(comparison, "passed")) ? FAILURE_STATUS : 0;
    if (comparison_save(request->format, comparison, request->path, &err) < 0)
        status = invocation_fail(invocation, &err);
    tell_failures(comparison);
    json_decref(comparison);
    return status;
}

static int compare(struct invocation *invocation)
{
    struct request request;
    struct error err = {0};
    int status = parse_request(&request, invocation, &err) < 0 ? invocation_misuse(invocation, "%s", err.message)
                                                               : write_comparison(invocation, &request);
    free(request.limits.items);
    return status;
}

static void print_keys(void)
{
    puts("\nFigures for --fail-above:");
    for (const struct compared_figure *figure = compared_figures; figure->key; figure++)
        printf("  %-25s%s\n", figure->key, figure->label);
}

const struct command compare_command = {
    .name = "compare",
    .operands = "A B",
    .summary = "show what changed between two runs",
    .description =
        "Shows how B differs from the baseline A in time, CPU, memory, GPU use, energy and findings. Each is "
        "anything that 'jobmeter report' reads, also a lone summary.json. With --fail-above it exits with 1 "
        "if a figure rose by more than its limit, or if that cannot be told.",
    .examples = "  jobmeter compare train/20260301-091500 train\n"
                "  jobmeter compare baseline.json train --fail-above wall_seconds=5%\n"
                "  jobmeter compare before.csv after.csv -o change.html\n",
    .flags =
        (const struct flag[]){
            {"format", 'f', "text|json|markdown|html", "by default text, or what the name after -o suggests"},
            {"output", 'o', "PATH", "write to this file, and not to stdout"},
            {"fail-above", 0, "KEY=N%", "fail if that figure rose by more; may be repeated"},
            {"run-id", 0, "ID", "the run to take from perun's files; given twice, A's and then B's"},
            LOG_FLAGS,
            {NULL},
        },
    .setting_groups = SETTINGS_FOLDER,
    .print_more_help = print_keys,
    .run = compare,
};
