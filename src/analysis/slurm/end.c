/* Why the job ended. */
#include "analysis/slurm/request.h"
#include "base/json.h"
#include "base/text.h"
#include "model/ranks.h"
#include "model/records.h"

#include <math.h>

/* Slurm looks at limits every 30 s, and kills 30 s after that. */
#define LIMIT_EARLY_SECONDS 5.0
#define LIMIT_LATE_SECONDS 120.0
#define USUAL_WARNING_SECONDS 900.0
/* Slurm may send --signal this much before it is due. */
#define WARNING_EARLY_SECONDS 60.0

struct signalling {
    int signal;         /* The last that could end the job, or 0. */
    double job_seconds; /* When it came, on Slurm's clock. */
    bool was_asked_to_end;
    bool failed_by_itself; /* Some rank did, and so a launcher may have signalled the others. */
};

static struct signalling signalling_of(const struct slurm_job *job, const struct run *run)
{
    double start = job->node->origin - job->seconds_before;
    struct signalling found = {json_int_at(job->after_signal, "signal", 0),
                               json_number_at(job->after_signal, "monotonic") - start};
    ARRAY_EACH (node, run->nodes) {
        const char *rank;
        json_t *end;
        json_object_foreach (records_of(node->records, RECORD_END), rank, end) {
            int last = json_int_at(end, "last_signal", 0), status = json_int_at(end, "exit_code", 0);
            int signal = job_ending_signal(last, status);
            bool was_asked = json_true_at(end, "asked_to_end");
            found.was_asked_to_end |= was_asked;
            found.failed_by_itself |= status != 0 && !signal && !was_asked && !old_rank_was_killed_with_all(node, end);
            if (signal && (node == job->node || !found.signal))
                found.signal = signal;
            if (signal && node == job->node)
                found.job_seconds = json_number_at(end, signal == last ? "last_signal_monotonic" : "monotonic") - start;
        }
    }
    return found;
}

/* While a job's processes end, its state is COMPLETING whatever the cause, so the other fields must tell. */
static const char *cause_by_controller(const struct slurm_job *job)
{
    const json_t *answer = job->after_signal;
    const char *state = json_text_at(answer, "state", NULL), *reason = json_text_at(answer, "reason", "");
    if (!state)
        return NULL;
    if (text_equal(reason, "TimeLimit") || text_equal(state, "TIMEOUT"))
        return "time_limit";
    if (text_equal(reason, "NodeDown") || text_equal(state, "NODE_FAIL") || json_text_at(answer, "down_hosts", NULL))
        return "node_failure";
    if (json_true_at(answer, "preempted") || text_equal(state, "PREEMPTED"))
        return "preempted";
    if (json_int_at(answer, "restarts", 0) > json_int_at(job->scheduler, "restarts", 0))
        return "requeued";
    if (text_equal(reason, "OutOfMemory") || text_equal(state, "OUT_OF_MEMORY"))
        return "out_of_memory";
    return text_is_one_of(state, (const char *[]){"COMPLETING", "CANCELLED", NULL}) ? "cancelled" : NULL;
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

static const char *inferred_cause(const struct slurm_job *job, const struct signalling *signalling, bool is_complete)
{
    double left_at_signal = job->time_limit - signalling->job_seconds;
    bool was_running = json_text_at(job->after_signal, "state", NULL);
    if (signalling->failed_by_itself)
        return NULL;
    if (signalling->signal && is_warning(job, left_at_signal) && (was_running || !signalling->was_asked_to_end))
        return "time_limit_warning";
    if ((signalling->signal || !is_complete) && is_at_limit(job->time_limit - slurm_job_seconds(job)))
        return "time_limit";
    return NULL;
}

static const char *own_cause(const struct slurm_job *job, const struct signalling *signalling, bool is_complete)
{
    bool failed = json_int_at(job->summary, "run/exit_code", 0) != 0;
    if (slurm_finding(job, "oom_killed") && (failed || !is_complete))
        return "out_of_memory";
    if (signalling->failed_by_itself)
        return "failed";
    if (signalling->was_asked_to_end || (signalling->signal && (failed || !is_complete)))
        return "signal";
    return is_complete && !failed && !isnan(json_number_at(job->summary, "run/exit_code")) ? "completed" : NULL;
}

bool slurm_put_end(struct section end, const struct slurm_job *job, const struct run *run)
{
    const char *state = json_text_at(job->summary, "run/state", "");
    bool is_complete = text_equal(state, "complete"), is_running = text_equal(state, "running");
    struct signalling signalling = signalling_of(job, run);
    const char *cause = cause_by_controller(job);
    if (!cause && !is_running && (cause = inferred_cause(job, &signalling, is_complete)))
        section_qualify(end, "cause", QUALITY_ESTIMATED, "it is inferred from the time that was left");
    if (!cause && !is_running)
        cause = own_cause(job, &signalling, is_complete);
    if (!cause)
        section_qualify(end, "cause", QUALITY_UNAVAILABLE,
                        is_running ? "the job is still running" : "the recording does not show it; sacct may");
    json_put_text(end.object, "cause", cause);
    json_put_number(end.object, "signal", signalling.signal ? (double)signalling.signal : NAN);
    double left = job->time_limit - signalling.job_seconds;
    json_put_number(end.object, "seconds_left_at_signal", left < 0 ? 0 : round(left));
    json_put_text(end.object, "down_hosts", json_text_at(job->after_signal, "down_hosts", NULL));
    return signalling.signal || !text_equal(cause, "completed");
}
