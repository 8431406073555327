#include "report/view/outcome.h"

#include "analysis/profile/naming.h"
#include "base/signal_name.h"
#include "base/text.h"
#include "report/field_words.h"

#define MOST_SHOWN_FRAMES 4

static void append_interruption(struct buffer *out, const struct summary *summary, const char *wall)
{
    const struct summary_run *run = &summary->run;
    bool only_lacks = summary->missing_ranks.count && !summary->interrupted_ranks.count;
    /* The time is partial wherever a recording is missing, or ends before its job did. */
    if (run->wall_seconds.quality != QUALITY_MEASURED)
        buffer_printf(out, " %s; its recording covers %s", only_lacks ? "lacks some ranks" : "was interrupted", wall);
    else if (run_state_is_failure(run->state, run->exit_code))
        buffer_printf(out, " failed with status %d after %s", run->exit_code, wall);
    else
        buffer_printf(out, " was interrupted after %s", wall);
}

static void append_slurm_cause(struct buffer *out, const struct summary *summary)
{
    static const char *const causes[] = {
        [SLURM_END_TIME_LIMIT] = "at Slurm's time limit",
        [SLURM_END_CANCELLED] = "as Slurm's job was cancelled",
        [SLURM_END_REQUEUED] = "as Slurm requeued the job",
        [SLURM_END_PREEMPTED] = "as Slurm preempted the job",
        [SLURM_END_NODE_FAILURE] = "as one of the job's nodes failed",
        [SLURM_END_OUT_OF_MEMORY] = "for lack of memory",
    };
    const struct summary_slurm_end *end = &summary->slurm.end;
    int signal = integer_or(end->signal, 0);
    if (end->cause < COUNT_OF(causes) && causes[end->cause])
        buffer_printf(out, ", %s%s", end->cause_caveat.quality == QUALITY_ESTIMATED ? "probably " : "",
                      causes[end->cause]);
    if (end->down_hosts)
        buffer_printf(out, " (%s)", end->down_hosts);
    if (end->cause == SLURM_END_TIME_LIMIT_WARNING) {
        buffer_add(out, ", probably on Slurm's warning (");
        signal_append_name(out, signal);
        buffer_printf(out, ") %s before the time limit", format_duration(end->seconds_left_at_signal).text);
    } else if (end->cause == SLURM_END_SIGNAL && signal && signal != summary->run.signal) {
        buffer_add(out, ", on a ");
        signal_append_name(out, signal);
        buffer_add(out, " from outside");
    }
}

void outcome_append(struct buffer *out, const struct summary *summary)
{
    const struct summary_run *run = &summary->run;
    struct quantity wall = format_duration(run->wall_seconds.value);
    buffer_add(out, text_or(run->name, "the job"));
    if (run->source) {
        buffer_printf(out, " (%s) covers %s", run->source, wall.text);
    } else if (run->state == RUN_RUNNING) {
        buffer_printf(out, " is still running, after %s", wall.text);
    } else if (run->state != RUN_COMPLETE && run->failed_rank == NO_INTEGER) {
        append_interruption(out, summary, wall.text);
    } else if (run->mode != MODE_RUN && run->mode != MODE_UNKNOWN) {
        buffer_printf(out, " was recorded for %s", wall.text);
    } else if (run->stopped_for_hang) {
        buffer_printf(out, " hung and was stopped after %s", wall.text);
    } else if (run->timed_out) {
        buffer_printf(out, " reached its timeout and was ended after %s", wall.text);
    } else if (integer_or(run->signal, 0)) {
        buffer_add(out, " was killed by ");
        signal_append_name(out, run->signal);
        buffer_printf(out, " after %s", wall.text);
    } else if (integer_or(run->exit_code, 0)) {
        buffer_printf(out, " failed with status %d after %s", run->exit_code, wall.text);
    } else if (summary->rounds.count > 1) {
        buffer_printf(out, " finished %zu rounds in %s", summary->rounds.count, wall.text);
    } else {
        buffer_printf(out, " finished in %s", wall.text);
    }
    if (run->failed_rank >= 0)
        buffer_printf(out, ", first in rank %d on %s", run->failed_rank, text_or(run->failed_host, "?"));
    append_slurm_cause(out, summary);
}

static void append_own_frames(struct buffer *out, const struct last_seen *last)
{
    size_t shown = 0;
    ARRAY_EACH (code, last->code) {
        if (!code->own || shown++ >= MOST_SHOWN_FRAMES)
            continue;
        buffer_add(out, shown == 1 ? " in " : shown == 2 ? ", called from " : ", from ");
        profile_append_function(out, text_or(code->function, "?"));
        if (code->file && integer_or(code->line, 0))
            buffer_printf(out, " (%s:%d)", text_basename(code->file), code->line);
    }
}

void outcome_append_last_seen(struct buffer *out, const struct summary *summary)
{
    const struct last_seen *last = &summary->failure.last_seen;
    if (!last->exists)
        return;
    buffer_printf(out, "%s (pid %d", text_or(last->program, "?"), integer_or(last->pid, 0));
    if (last->rank >= 0)
        buffer_printf(out, ", rank %d", last->rank);
    buffer_add(out, ") was last seen");
    if (last->seconds_before_end >= 0)
        buffer_printf(out, " within %s of the end,", format_duration(last->seconds_before_end).text);
    const struct summary_code *call = last->code.count ? &last->code.items[last->code.count - 1] : NULL;
    if (last->wait.exists && wait_kind_choices()->items[last->wait.kind].label) {
        buffer_printf(out, " waiting for %s", wait_kind_choices()->items[last->wait.kind].label);
        if (last->wait.target)
            buffer_printf(out, " (%s)", last->wait.target);
    } else {
        buffer_add(out, " running");
        if (call && !call->own && call->function) {
            buffer_add(out, " ");
            profile_append_call(out, call->library, call->function);
        }
    }
    append_own_frames(out, last);
    buffer_add(out, ".");
}

bool outcome_append_launch(struct buffer *out, const struct summary *summary)
{
    const struct summary_run *run = &summary->run;
    const struct choice *launcher = &launcher_kind_choices()->items[run->launcher];
    int ranks = integer_or(run->world_size, 1), attempt = integer_or(run->attempt, 0);
    if ((ranks < 2 && attempt == 0) || run->source)
        return false;
    buffer_printf(out, "%d rank%s on ", ranks, PLURAL(ranks));
    if (integer_or(run->node_count, 0))
        buffer_printf(out, "%d node%s", run->node_count, PLURAL(run->node_count));
    else
        buffer_printf(out, "%zu or more nodes", summary->nodes.count);
    if (launcher->name && run->launcher != LAUNCHER_MANUAL)
        buffer_printf(out, ", by %s", text_or(launcher->label, launcher->name));
    if (attempt)
        buffer_printf(out, ", attempt %d", attempt);
    if (summary->missing_ranks.count)
        buffer_printf(out, "; %zu missing", summary->missing_ranks.count);
    if (summary->interrupted_ranks.count)
        buffer_printf(out, "; %zu interrupted", summary->interrupted_ranks.count);
    return true;
}

bool outcome_append_shown_round(struct buffer *out, const struct summary *summary)
{
    if (summary->rounds.count > 1)
        buffer_printf(out, "The charts and findings are those of round %d of %zu.", integer_or(summary->run.round, 0),
                      summary->rounds.count);
    return summary->rounds.count > 1;
}
