#include "analysis/slurm/end.h"

#include "analysis/rules/rule.h"
#include "base/text.h"
#include "model/ranks.h"

#include <math.h>

/* Slurm looks at limits every 30 s, and kills 30 s after that. */
#define LIMIT_EARLY_SECONDS 5.0
#define LIMIT_LATE_SECONDS 120.0
#define USUAL_WARNING_SECONDS 900.0
/* Slurm may send --signal this much before it is due. */
#define WARNING_EARLY_SECONDS 60.0

struct signalling {
    int signal;         /* This is the last that could end the job, or 0. */
    double job_seconds; /* It came at this time on Slurm's clock. */
    bool was_asked_to_end;
    bool failed_by_itself; /* Some rank did, and so a launcher may have signalled the others. */
};

static struct signalling signalling_of(const struct slurm_job *job, const struct run *run)
{
    double start = job->node->origin - job->seconds_before;
    struct signalling found = {integer_or(job->after_signal->signal, 0), job->after_signal->monotonic - start};
    ARRAY_EACH (node, run->nodes) {
        ARRAY_EACH (end, node->records.of.end) {
            int last = integer_or(end->last_signal, 0), status = integer_or(end->exit_code, 0);
            int signal = job_ending_signal(last, status);
            bool was_asked = end->asked_to_end;
            found.was_asked_to_end |= was_asked;
            found.failed_by_itself |= status != 0 && !signal && !was_asked && !rank_was_killed_with_all(node, end);
            if (signal && (node == job->node || !found.signal))
                found.signal = signal;
            if (signal && node == job->node)
                found.job_seconds = (signal == last ? end->last_signal_monotonic : end->monotonic) - start;
        }
    }
    return found;
}

/* While a job's processes end, its state is COMPLETING whatever the cause, so the other fields must tell. */
static enum slurm_end_cause cause_by_controller(const struct slurm_job *job)
{
    const struct slurm_record *answer = job->after_signal;
    const char *state = answer->state, *reason = text_or(answer->reason, "");
    if (!state)
        return SLURM_END_UNKNOWN;
    if (text_equal(reason, "TimeLimit") || text_equal(state, "TIMEOUT"))
        return SLURM_END_TIME_LIMIT;
    if (text_equal(reason, "NodeDown") || text_equal(state, "NODE_FAIL") || answer->down_hosts)
        return SLURM_END_NODE_FAILURE;
    if (answer->preempted || text_equal(state, "PREEMPTED"))
        return SLURM_END_PREEMPTED;
    if (integer_or(answer->restarts, 0) > integer_or(job->scheduler->restarts, 0))
        return SLURM_END_REQUEUED;
    if (text_equal(reason, "OutOfMemory") || text_equal(state, "OUT_OF_MEMORY"))
        return SLURM_END_OUT_OF_MEMORY;
    return text_is_one_of(state, (const char *[]){"COMPLETING", "CANCELLED", NULL}) ? SLURM_END_CANCELLED
                                                                                    : SLURM_END_UNKNOWN;
}

static bool is_at_limit(double seconds_left)
{
    return seconds_left <= LIMIT_EARLY_SECONDS && seconds_left >= -LIMIT_LATE_SECONDS;
}

/* Slurm shows no job's --signal option, so a warning is known only by when it comes. */
static bool is_warning(const struct slurm_job *job, double seconds_left)
{
    double usual = fmax(job->time_limit / 10, fmin(job->time_limit / 2, USUAL_WARNING_SECONDS));
    return seconds_left > 0 &&
           (seconds_left <= usual || fabs(seconds_left - job->signal_lead) <= WARNING_EARLY_SECONDS);
}

static enum slurm_end_cause inferred_cause(const struct slurm_job *job, const struct signalling *signalling,
                                           bool is_complete)
{
    double left_at_signal = job->time_limit - signalling->job_seconds;
    bool was_running = job->after_signal->state;
    if (signalling->failed_by_itself)
        return SLURM_END_UNKNOWN;
    if (signalling->signal && is_warning(job, left_at_signal) && (was_running || !signalling->was_asked_to_end))
        return SLURM_END_TIME_LIMIT_WARNING;
    if ((signalling->signal || !is_complete) && is_at_limit(job->time_limit - slurm_job_seconds(job)))
        return SLURM_END_TIME_LIMIT;
    return SLURM_END_UNKNOWN;
}

static enum slurm_end_cause own_cause(const struct slurm_job *job, const struct signalling *signalling,
                                      bool is_complete)
{
    bool failed = integer_or(job->summary->run.exit_code, 0) != 0;
    if (summary_finding_of(job->summary, RULE_OOM_KILLED) && (failed || !is_complete))
        return SLURM_END_OUT_OF_MEMORY;
    if (signalling->failed_by_itself)
        return SLURM_END_FAILED;
    if (signalling->was_asked_to_end || (signalling->signal && (failed || !is_complete)))
        return SLURM_END_SIGNAL;
    return is_complete && job->summary->run.exit_code == 0 ? SLURM_END_COMPLETED : SLURM_END_UNKNOWN;
}

bool slurm_put_end(struct summary_slurm_end *end, const struct slurm_job *job, const struct run *run)
{
    bool is_complete = job->summary->run.state == RUN_COMPLETE, is_running = job->summary->run.state == RUN_RUNNING;
    struct signalling signalling = signalling_of(job, run);
    end->cause = cause_by_controller(job);
    if (end->cause == SLURM_END_UNKNOWN && !is_running) {
        end->cause = inferred_cause(job, &signalling, is_complete);
        if (end->cause == SLURM_END_UNKNOWN)
            end->cause = own_cause(job, &signalling, is_complete);
        else
            end->cause_caveat = caveat_new(QUALITY_ESTIMATED, "it is inferred from the time that was left");
    }
    if (end->cause == SLURM_END_UNKNOWN)
        end->cause_caveat = caveat_new(QUALITY_UNAVAILABLE, is_running ? "the job is still running"
                                                                       : "the recording does not show it; sacct may");
    end->signal = signalling.signal ? signalling.signal : NO_INTEGER;
    double left = job->time_limit - signalling.job_seconds;
    end->seconds_left_at_signal = left < 0 ? 0 : round(left);
    text_set(&end->down_hosts, job->after_signal->down_hosts);
    return signalling.signal || end->cause != SLURM_END_COMPLETED;
}
