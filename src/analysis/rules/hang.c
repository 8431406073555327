/* The rule for a job that hangs, that was stuck when it was ended, or that hung for a while. */
#include "analysis/hang/words.h"
#include "analysis/rules/run_evidence.h"
#include "base/text.h"

#include <math.h>
#include <string.h>

/* A job that is ended from outside was stuck if it had made no progress for this share of its run, within these bounds.
 * A cycle needs only the shortest time. */
#define STUCK_SHARE 0.25
#define SHORTEST_STUCK_SECONDS 1.0
#define LONGEST_STUCK_SECONDS 60.0
/* It is above that of any other finding, whose priority is a share of the run. */
#define FIRST_PRIORITY 100.0

static const struct hang_record *hang_at_end(struct run_evidence *seen)
{
    const struct hang_record *hang = stall_judge(&seen->stall->stall);
    double needed = hang_after_of(seen->run->nodes.items);
    if (!hang || seen->summary->missing_ranks.count)
        return NULL;
    if (hang->is_deadlock)
        needed = fmin(needed, SHORTEST_STUCK_SECONDS);
    else if (seen->stall->was_ended)
        needed = fmin(needed, fmin(fmax(STUCK_SHARE * (hang->start_seconds + hang->seconds), SHORTEST_STUCK_SECONDS),
                                   LONGEST_STUCK_SECONDS));
    return hang->seconds >= needed ? hang : NULL;
}

static void add_frame(struct finding *finding, const struct hang_waiter *waiter, const struct hang_frame *frame)
{
    ARRAY_EACH (known, finding->code)
        if (text_equal(known->function, frame->function) && known->line == frame->line)
            return;
    struct summary_code *code = summary_code_init(ARRAY_PUSH(finding->code));
    code->function = frame->function ? xstrdup(frame->function) : xformat("[%s]", text_or(waiter->program, "?"));
    code->line = frame->line;
    code->percent = 100;
    code->own = frame == &waiter->code && frame->exists;
    text_set(&code->file, frame->file);
    text_set(&code->library, frame->library);
    text_set(&code->program, waiter->program);
}

/* Each sentence goes in whole or not at all. */
static void add_waiters(struct finding *finding, const struct hang_record *hang)
{
    struct buffer words = {0};
    if (hang_append_absent_ranks(&words, hang))
        finding_say(finding, "%s", buffer_text(&words));
    ARRAY_EACH (waiter, hang->waiters) {
        buffer_truncate(&words, 0);
        hang_append_waiter(&words, waiter);
        bool is_first = waiter == hang->waiters.items;
        if (!is_first && strlen(finding->summary) + words.size + 2 > sizeof(finding->summary))
            break;
        finding_say(finding, "%s", buffer_text(&words));
        if (is_first || (waiter->code.exists && !waiter->has_ended))
            add_frame(finding, waiter, &waiter->code);
        if (is_first && waiter->code.exists && waiter->callee.function)
            add_frame(finding, waiter, &waiter->callee);
    }
    buffer_free(&words);
}

static const char *verdict_of(const struct run_evidence *seen, const struct hang_record *hang, bool went_on)
{
    if (went_on)
        return "The job hung for a while, and then went on.";
    if (seen->summary->run.state == RUN_RUNNING)
        return hang->is_deadlock ? "The job is in a deadlock." : "The job hangs.";
    return hang->is_deadlock ? "The job hung in a deadlock." : NULL;
}

/* The time of a hang would pass for slow code, or for a GPU without input. */
static void drop_findings_within(struct findings *findings, const struct hang_record *hang)
{
    size_t kept = 0;
    ARRAY_EACH (finding, *findings) {
        double overlap =
            fmin(finding->to, hang->start_seconds + hang->seconds) - fmax(finding->from, hang->start_seconds);
        bool is_about_speed = finding->rule->is_about_code || finding->most_gain > 0;
        if (is_about_speed && overlap >= STUCK_SHARE * (finding->to - finding->from))
            finding_free(finding);
        else
            findings->items[kept++] = *finding;
    }
    findings->count = kept;
}

void find_hang(struct run_evidence *seen)
{
    struct hang_record *recorded = &seen->stall->recorded;
    const struct hang_record *hang = seen->stall->was_stopped && recorded->exists ? NULL : hang_at_end(seen);
    if (!hang && !recorded->exists)
        return;
    /* A job can go on and finish before the next check. */
    bool went_on = !hang && (recorded->went_on || (seen->summary->run.exit_code == 0 && !seen->stall->was_ended));
    /* The message had the same waiters, and may have known their ranks. */
    if (hang && recorded->exists && !recorded->went_on &&
        hang->start_seconds <= recorded->start_seconds + recorded->seconds) {
        recorded->seconds = fmax(recorded->seconds, hang->seconds);
        hang = recorded;
    }
    hang = hang ? hang : recorded;
    const struct hang_waiter *first = hang->waiters.items;
    struct name_list hosts = {0};
    drop_findings_within(seen->findings, hang);
    name_list_add(&hosts, text_or(first->host, seen->run->nodes.items[0].host));
    struct finding *finding =
        run_finding_add(seen, hosts, "%s thread made progress for %s%s, from %s into the run%s.",
                        hang->is_deadlock && !went_on ? "Deadlock: no" : "No",
                        went_on && !hang->went_on ? "at least " : "", format_duration(hang->seconds).text,
                        format_duration(hang->start_seconds).text, went_on ? ", and then the job went on" : "");
    add_waiters(finding, hang);
    ARRAY_EACH (waiter, hang->waiters)
        hang_describe_waiter(ARRAY_PUSH(finding->waiters), waiter);
    finding->severity = went_on ? SEVERITY_WARNING : SEVERITY_CRITICAL;
    finding->priority = went_on ? hang->seconds / seen->wall_seconds : FIRST_PRIORITY;
    finding->verdict = verdict_of(seen, hang, went_on);
    finding->from = hang->start_seconds;
    finding->to = hang->start_seconds + hang->seconds;
    finding->most_gain = NAN;
    finding->wait.exists = first->wait != WAIT_NONE;
    finding->wait.kind = first->wait;
    text_set(&finding->wait.target, first->target);
    finding->evidence.hung_seconds = hang->seconds;
    finding->evidence.deadlock = answer_of(hang->is_deadlock && !went_on);
    finding->evidence.went_on = answer_of(went_on);
    finding->evidence.absent_ranks = hang_absent_ranks(hang);
    if (!went_on && hang_advice(hang))
        finding_advise(finding, "%s", hang_advice(hang));
}
