#include "analysis/rules/rank_difference.h"

#include "analysis/rules/finding_code.h"
#include "base/text.h"

#include <math.h>

#define MIN_DIFFERENCE_SHARE 0.05

static bool is_same_line(const struct rank_line *a, const struct rank_line *b)
{
    return a->wait == b->wait && text_equal(a->name, b->name) &&
           text_equal(text_or(a->rank_call, ""), text_or(b->rank_call, ""));
}

static double seconds_of_all(const struct run_evidence *seen, const struct rank_line *line)
{
    double seconds = 0;
    ARRAY_EACH (node, seen->balance->loads->nodes)
        ARRAY_EACH (other, node->waits.lines)
            seconds += is_same_line(line, other) ? other->seconds : 0;
    return seconds;
}

static double count_of_timed_ranks(const struct run_evidence *seen)
{
    double count = 0;
    ARRAY_EACH (node, seen->balance->loads->nodes)
        count += node->waits.lines.count ? (double)node->waits.ranks.count : 0;
    return count;
}

static double excess_of(struct rank_difference difference)
{
    return difference.slow_seconds - difference.others_seconds;
}

struct rank_difference rank_difference_on(const struct run_evidence *seen, const struct node_load *node, bool in_phases)
{
    const struct rank_lines *lines = &node->waits.lines;
    struct rank_difference best = {0}, *of_line = xcalloc(lines->count + 1, sizeof(*of_line));
    double others = count_of_timed_ranks(seen) - 1;
    for (size_t i = 0; i < lines->count && others > 0; i++) {
        const struct rank_line *line = &lines->items[i];
        if (!line->rank_call)
            of_line[i] =
                in_phases
                    ? (struct rank_difference){line, line->phase_excess}
                    : (struct rank_difference){line, line->slowest_seconds,
                                               fmax(seconds_of_all(seen, line) - line->slowest_seconds, 0) / others};
    }
    for (size_t i = 0; i < lines->count; i++) {
        struct rank_difference function = {0}, chief = of_line[i];
        for (const struct rank_difference *each = of_line; chief.line && each < of_line + lines->count; each++) {
            if (!each->line || !text_equal(each->line->function, chief.line->function))
                continue;
            chief = excess_of(*each) > excess_of(chief) ? *each : chief;
            function = (struct rank_difference){chief.line, function.slow_seconds + each->slow_seconds,
                                                function.others_seconds + each->others_seconds};
        }
        best = excess_of(function) > excess_of(best) ? function : best;
    }
    free(of_line);
    return excess_of(best) >= MIN_DIFFERENCE_SHARE * seen->wall_seconds ? best : (struct rank_difference){0};
}

/* The candidates are those of the node that waited longest in one line, so the work grows only with the nodes. */
static const struct rank_line *chief_wait(const struct run_evidence *seen)
{
    const struct rank_lines *candidates = NULL;
    const struct rank_line *best = NULL;
    double most = 0;
    ARRAY_EACH (node, seen->balance->loads->nodes)
        ARRAY_EACH (line, node->waits.lines)
            if (line->rank_call && line->seconds > most) {
                candidates = &node->waits.lines;
                most = line->seconds;
            }
    for (size_t i = 0; candidates && i < candidates->count; i++) {
        double seconds = candidates->items[i].rank_call ? seconds_of_all(seen, &candidates->items[i]) : 0;
        best = seconds >= most ? &candidates->items[i] : best;
        most = fmax(most, seconds);
    }
    return best;
}

static void add_code(struct finding *finding, const struct rank_line *line, double seconds)
{
    ARRAY_EACH (code, line->code) {
        struct summary_code *entry = summary_code_copy(ARRAY_PUSH(finding->code), code);
        entry->percent = round(code->percent * fmin(seconds / (finding->to - finding->from), 1));
    }
}

void finding_tell_difference(struct finding *finding, const struct run_evidence *seen,
                             struct rank_difference difference, bool in_phases)
{
    const struct rank_line *line = difference.line, *wait = chief_wait(seen);
    struct quantity slow = format_duration(difference.slow_seconds);
    if (line && in_phases)
        finding_say(finding, "The slow ones spent %s more than the others in %s.", slow.text, line->activity);
    else if (line && difference.others_seconds > 0)
        finding_say(finding, "The slowest differs most in %s: %s against the others' %s.", line->activity, slow.text,
                    format_duration(difference.others_seconds).text);
    else if (line)
        finding_say(finding, "The slowest alone spent %s in %s.", slow.text, line->activity);
    if (line)
        add_code(finding, line, difference.slow_seconds);
    if (!wait)
        return;
    finding_say(finding, "The others waited in %.*s%s%s.", TEXT_AT_MOST(60, wait->rank_call),
                wait->code.items[0].own ? ", at " : "", wait->code.items[0].own ? wait->name : "");
    finding_set_wait(finding, (struct activity_wait){wait->wait, wait->rank_call});
}
