#include "analysis/failure.h"

#include "base/signal_name.h"
#include "base/sort.h"
#include "base/text.h"

#include <signal.h>

/* A shell gives this status plus the signal that killed its command. */
#define SIGNALLED_STATUS 128

/* Returns the signal that killed the job, or that its status stands for, or 0. */
static int signal_of(const struct summary_run *run)
{
    int status = integer_or(run->exit_code, 0);
    return integer_or(run->signal, 0)                                         ? run->signal
           : status > SIGNALLED_STATUS && status <= SIGNALLED_STATUS + SIGSYS ? status - SIGNALLED_STATUS
                                                                              : 0;
}

/* Whoever ends a slow job with Ctrl-C, kill or `| head` still wants its diagnosis. */
static bool was_ended_on_purpose(const struct summary *summary, int signal)
{
    bool was_asked =
        signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT || signal == SIGPIPE;
    ARRAY_EACH (rank, summary->ranks)
        was_asked |= rank->asked_to_end;
    return was_asked && !signal_is_crash(signal) && summary->run.failed_rank == NO_INTEGER;
}

static enum failure_cause cause_of(const struct summary *summary)
{
    const struct summary_run *run = &summary->run;
    int signal = signal_of(run);
    bool has_failed = integer_or(run->exit_code, 0) != 0;
    if (run->source || run->state == RUN_RUNNING || (!has_failed && run->state == RUN_COMPLETE))
        return FAILURE_UNKNOWN;
    if (summary_finding_of(summary, RULE_OOM_KILLED) || summary->slurm.end.cause == SLURM_END_OUT_OF_MEMORY)
        return FAILED_BY_MEMORY;
    if (run->timed_out || signal == SIGXCPU || summary->slurm.end.cause == SLURM_END_TIME_LIMIT)
        return FAILED_BY_TIME_LIMIT;
    if (!has_failed || was_ended_on_purpose(summary, signal))
        return FAILURE_UNKNOWN;
    return signal ? FAILED_BY_SIGNAL : FAILED_BY_STATUS;
}

/* The caller frees the sentence. */
static char *verdict_of(const struct summary *summary)
{
    const struct summary_run *run = &summary->run;
    struct buffer words = {0};
    bool is_inferred = !run->timed_out && summary->slurm.end.cause_caveat.quality == QUALITY_ESTIMATED;
    buffer_add(&words, "The job ");
    if (summary->failure.cause == FAILED_BY_MEMORY)
        buffer_add(&words, "ran out of memory");
    else if (summary->failure.cause == FAILED_BY_TIME_LIMIT)
        buffer_printf(&words, "%sreached its time limit", is_inferred ? "probably " : "");
    else if (integer_or(run->signal, 0))
        buffer_add(&words, signal_is_crash(run->signal) ? "crashed with " : "was killed by ");
    else
        buffer_printf(&words, "failed with status %d%s", run->exit_code,
                      signal_of(run) ? ", which a shell gives for " : "");
    if (summary->failure.cause == FAILED_BY_SIGNAL)
        signal_append_name(&words, signal_of(run));
    if (run->failed_rank >= 0)
        buffer_printf(&words, ", first in rank %d on %s", run->failed_rank, text_or(run->failed_host, "?"));
    buffer_add(&words, ".");
    return buffer_take(&words);
}

bool finding_explains_failure(const struct summary_finding *finding)
{
    return finding->severity == SEVERITY_CRITICAL ||
           (finding->severity == SEVERITY_WARNING && rule_of(finding)->can_end_job);
}

static int explanations_first(const void *a, const void *b)
{
    return finding_explains_failure(b) - finding_explains_failure(a);
}

static const struct last_seen *last_seen_of(const struct summary *summary, const struct diagnosis *diagnosis)
{
    const struct summary_finding *kill = summary_finding_of(summary, RULE_OOM_KILLED);
    const char *host = kill && kill->hosts.count ? kill->hosts.items[0] : summary->run.failed_host;
    ARRAY_EACH (last, diagnosis->last_seen)
        if (!host || text_equal(last->host, host))
            return last;
    return NULL;
}

void failure_put(struct summary *summary, const struct diagnosis *diagnosis)
{
    struct summary_failure *failure = &summary->failure;
    failure->cause = cause_of(summary);
    failure->exists = failure->cause != FAILURE_UNKNOWN;
    if (!failure->exists)
        return;
    ARRAY_SORT_STABLY(summary->findings, explanations_first);
    /* A job that gave a status of its own has chosen where to end, and mostly says why. */
    const struct last_seen *last = failure->cause == FAILED_BY_STATUS ? NULL : last_seen_of(summary, diagnosis);
    if (last)
        last_seen_copy(&failure->last_seen, last);
    /* A hang or a GPU's error says more than the signal or the limit that followed it. */
    const struct summary_finding *first = summary->findings.items;
    if (failure->cause != FAILED_BY_MEMORY && summary->findings.count && first->severity == SEVERITY_CRITICAL)
        return;
    free(summary->verdict);
    summary->verdict = verdict_of(summary);
}
