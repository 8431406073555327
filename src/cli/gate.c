#include "cli/gate.h"

#include "base/text.h"
#include "base/units.h"

#include <stdio.h>
#include <string.h>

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

int gate_read_flags(struct gate *gate, const struct invocation *invocation, struct error *err)
{
    ARRAY_EACH (given, invocation->flags)
        if (text_equal(given->flag->name, "fail-above") && parse_limit(ARRAY_PUSH(gate->limits), given->value, err) < 0)
            return -1;
    return 0;
}

void gate_check(const struct gate *gate, struct comparison *comparison, const struct summary *const runs[2])
{
    (void)runs;
    ARRAY_EACH (limit, gate->limits)
        comparison_check(comparison, limit->figure, limit->percent);
}

int gate_status(const struct gate *gate, const struct comparison *comparison)
{
    return gate->limits.count && comparison->passed == ANSWER_NO ? FAILURE_STATUS : 0;
}

void gate_tell(const struct comparison *comparison)
{
    ARRAY_EACH (check, comparison->checks) {
        char *reason = xstrdup(check->reason);
        text_make_printable(reason);
        if (check->verdict != CHECK_PASSED)
            say("%s=%g%% %s: %s", check->key, check->limit_percent,
                check->verdict == CHECK_FAILED ? "failed" : "cannot be checked", reason);
        free(reason);
    }
}

void gate_print_help(void)
{
    puts("\nFigures for --fail-above:");
    for (const struct compared_figure *figure = compared_figures; figure->key; figure++)
        printf("  %-25s%s\n", figure->key, figure->label);
}

void gate_free(struct gate *gate)
{
    free(gate->limits.items);
}
