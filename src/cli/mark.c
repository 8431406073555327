#include "base/text.h"
#include "base/units.h"
#include "command/command.h"
#include "marks/calls.h"
#include "marks/table.h"

#include <unistd.h>

struct request {
    const char *action, *name;
    double amount;
    int recordings, matched;
};

static void apply(int fd, void *context)
{
    struct request *request = context;
    struct mark_table *table = mark_map_table(fd, NULL);
    if (!table)
        return;
    request->recordings++;
    if (text_equal(request->action, "begin"))
        mark_begin(table, COMMON_HOLDER, request->name);
    else if (text_equal(request->action, "end"))
        request->matched += mark_end(table, COMMON_HOLDER, request->name);
    else
        mark_count(table, request->name, request->amount);
}

static int mark(struct invocation *invocation)
{
    char **words = invocation->operands;
    size_t count = invocation->operand_count;
    bool is_count = text_equal(words[0], "count");
    if (count < 2 || count > 2U + is_count ||
        !(is_count || text_equal(words[0], "begin") || text_equal(words[0], "end")))
        return invocation_misuse(invocation, "mark takes begin NAME, end NAME or count NAME [AMOUNT]");
    struct request request = {words[0], words[1], 1};
    if (count == 3 && !(parse_number(words[2], &request.amount) && request.amount >= 0))
        return invocation_misuse(invocation, "'%s' is not a valid amount: it must be a number, 0 or more", words[2]);
    mark_find_tables(getpid(), apply, &request);
    /* This is no failure, since that would end a script under "set -e". */
    if (text_equal(request.action, "end") && request.recordings && !request.matched)
        say("warning: no region '%s' is open", request.name);
    return 0;
}

const struct command mark_command = {
    .name = "mark",
    .operands = "begin NAME | end NAME | count NAME [AMOUNT]",
    .summary = "mark a region, or count work, from a script",
    .description = "Inside a recorded job, it begins or ends a named region, or adds to a count of the job's own work. "
                   "Anywhere else it does nothing.",
    .examples = "  jobmeter mark begin render\n"
                "  jobmeter mark count frames 24\n"
                "  jobmeter mark end render\n",
    .ignores_settings = true,
    .run = mark,
};
