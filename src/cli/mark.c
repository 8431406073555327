#include "base/text.h"
#include "base/units.h"
#include "command/command.h"
#include "marks/calls.h"
#include "marks/table.h"

#include <math.h>
#include <unistd.h>

enum action {
    ACTION_BEGIN,
    ACTION_END,
    ACTION_COUNT,
    ACTION_RESULT,
    ALL_ACTIONS,
};

static const struct {
    const char *name;
    size_t least_words, most_words;
} actions[ALL_ACTIONS] = {{"begin", 2, 2}, {"end", 2, 2}, {"count", 2, 3}, {"result", 3, 3}};

struct request {
    enum action action;
    const char *name;
    double number;
    int recordings, matched;
};

static void apply(int fd, void *context)
{
    struct request *request = context;
    const struct mark_caller script = {COMMON_HOLDER};
    struct mark_table *table = mark_map_table(fd, NULL);
    if (!table)
        return;
    request->recordings++;
    if (request->action == ACTION_BEGIN)
        mark_begin(table, script, request->name);
    else if (request->action == ACTION_END)
        request->matched += mark_end(table, script.holder, request->name);
    else if (request->action == ACTION_COUNT)
        mark_count(table, script, request->name, request->number);
    else
        mark_result(table, request->name, request->number);
}

static int mark(struct invocation *invocation)
{
    char **words = invocation->operands;
    size_t count = invocation->operand_count;
    enum action action = 0;
    while (action < ALL_ACTIONS && !text_equal(words[0], actions[action].name))
        action++;
    if (action == ALL_ACTIONS || count < actions[action].least_words || count > actions[action].most_words)
        return invocation_misuse(invocation,
                                 "mark takes begin NAME, end NAME, count NAME [AMOUNT] or result NAME VALUE");
    struct request request = {action, words[1], 1};
    if (action == ACTION_COUNT && count == 3 && !(parse_number(words[2], &request.number) && request.number >= 0))
        return invocation_misuse(invocation, "'%s' is not a valid amount: it must be a number, 0 or more", words[2]);
    bool is_no_number = action == ACTION_RESULT && !parse_any_number(words[2], &request.number);
    if (is_no_number)
        request.number = NAN;
    mark_find_tables(getpid(), apply, &request);
    /* These are no failures, since that would end a script under "set -e". */
    if (action == ACTION_END && request.recordings && !request.matched)
        say("warning: no region '%s' is open", request.name);
    if (is_no_number)
        say("warning: the result '%s' is unknown, since '%s' is not a number", request.name, words[2]);
    return 0;
}

const struct command mark_command = {
    .name = "mark",
    .operands = "begin NAME | end NAME | count NAME [AMOUNT] | result NAME VALUE",
    .summary = "mark a region, count work or give a result, from a script",
    .description = "Inside a recorded job, it begins or ends a named region, adds to a count of the job's own work, "
                   "or gives one of its scores. Anywhere else it does nothing.",
    .examples = "  jobmeter mark begin render\n"
                "  jobmeter mark count frames 24\n"
                "  jobmeter mark end render\n"
                "  jobmeter mark result noise 0.012\n",
    .ends_in_a_number = true,
    .ignores_settings = true,
    .run = mark,
};
