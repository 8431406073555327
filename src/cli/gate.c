#include "cli/gate.h"

#include "analysis/gate/keys.h"
#include "base/text.h"

#include <stdio.h>

int gate_read_flags(struct gate *gate, const struct invocation *invocation, struct error *err)
{
    static const char *const flags[] = {[DIRECTION_ABOVE] = "fail-above", [DIRECTION_BELOW] = "fail-below"};
    ARRAY_EACH (given, invocation->flags) {
        gate->fails_undecided |= text_equal(given->flag->name, "fail-undecided");
        for (enum check_direction direction = 0; direction < COUNT_OF(flags); direction++) {
            struct error cause = {0};
            if (text_equal(given->flag->name, flags[direction]) &&
                limit_parse(ARRAY_PUSH(gate->limits), direction, given->value, &cause) < 0)
                return error_set(err, "--%s: %s", flags[direction], cause.message);
        }
    }
    if (gate->fails_undecided && !gate->limits.count)
        return error_set(err, "--fail-undecided needs a check, from --fail-above or --fail-below");
    return 0;
}

void gate_check(const struct gate *gate, struct comparison *comparison, const struct summary *const runs[2])
{
    ARRAY_EACH (limit, gate->limits)
        comparison_check(comparison, limit, runs);
}

int gate_status(const struct gate *gate, const struct comparison *comparison)
{
    bool fails = gate->fails_undecided ? comparison->passed != ANSWER_YES : comparison->passed == ANSWER_NO;
    return fails ? FAILURE_STATUS : 0;
}

void gate_tell(const struct comparison *comparison)
{
    ARRAY_EACH (check, comparison->checks) {
        if (check->verdict == CHECK_PASSED)
            continue;
        const char *ending = check->verdict == CHECK_FAILED       ? "failed"
                             : check->cause == CAUSE_CANNOT_CHECK ? "cannot be checked"
                                                                  : "is undecided";
        char *line = xformat("%s=%s %s: %s%s%s", check->key, check->limit, ending, check->reason,
                             check->advice ? ". " : "", text_or(check->advice, ""));
        text_make_printable(line);
        say("%s", line);
        free(line);
    }
}

void gate_print_help(void)
{
    puts("\nKeys for --fail-above and --fail-below:");
    for (const struct compared_figure *figure = compared_figures; figure->key; figure++)
        printf("  %-25s%s\n", figure->key, figure->label);
    for (const struct mark_kind *kind = mark_kinds; kind->word; kind++) {
        struct buffer figures = {0}, line = {0};
        char *key = xformat("%s:NAME[:FIGURE]", kind->word), *start = xformat("  %-25s", key);
        key_append_figures(&figures, kind);
        text_append_wrapped(&line, start, buffer_text(&figures));
        fputs(buffer_text(&line), stdout);
        buffer_free(&figures);
        buffer_free(&line);
        free(key);
        free(start);
    }
}

void gate_free(struct gate *gate)
{
    ARRAY_EACH (limit, gate->limits)
        limit_free(limit);
    free(gate->limits.items);
}
