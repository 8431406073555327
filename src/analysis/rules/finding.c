#include "analysis/rules/finding.h"

#include "base/text.h"
#include "base/units.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

/* Work that is no longer interrupted also runs faster: caches stay warm, and clocks stay high. */
#define BEST_CASE_SPEED_UP 0.85

struct finding *findings_push(struct findings *findings, const struct rule *rule, double wall_seconds)
{
    struct finding *finding = ARRAY_PUSH(*findings);
    *finding = (struct finding){rule, SEVERITY_WARNING, .to = wall_seconds, .likely_gain = NAN};
    evidence_init(&finding->evidence)->exists = true;
    return finding;
}

struct finding *finding_add(struct node_evidence *seen, const char *summary_format, ...)
{
    struct finding *finding = findings_push(&seen->findings, seen->rule, seen->node->seconds);
    name_list_add(&finding->hosts, seen->node->host);
    va_list args;
    va_start(args, summary_format);
    text_vformat(finding->summary, sizeof(finding->summary), summary_format, args);
    va_end(args);
    return finding;
}

void finding_say(struct finding *finding, const char *format, ...)
{
    size_t size = strlen(finding->summary);
    if (size + 2 >= sizeof(finding->summary))
        return;
    if (size)
        finding->summary[size++] = ' ';
    va_list args;
    va_start(args, format);
    text_vformat(finding->summary + size, sizeof(finding->summary) - size, format, args);
    va_end(args);
}

void finding_advise(struct finding *finding, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    text_vformat(finding->advice, sizeof(finding->advice), format, args);
    va_end(args);
}

const char *finding_ask_slurm(struct finding *finding, enum slurm_change_kind kind, double amount)
{
    finding->change = (struct slurm_change){kind, amount};
    return SLURM_CHANGE_WORDS;
}

const char *finding_avoid_host(struct finding *finding, const char *host)
{
    const char *words = finding_ask_slurm(finding, SLURM_WITHOUT_HOST, NAN);
    text_copy(finding->change.host, sizeof(finding->change.host), host);
    return words;
}

void finding_bound(struct finding *finding, const struct node_evidence *seen, const struct stretch *stretch,
                   double needed_share)
{
    double wall = seen->timeline.seconds, needed = stretch->seconds * fmax(fmin(needed_share, 1), 0);
    /* The problem reaches into the slices on either side. */
    double reach = fmin(stretch->seconds + 2 * seen->timeline.slice_seconds, wall);
    finding->from = stretch->from;
    finding->to = stretch->to;
    finding->most_gain = reach - BEST_CASE_SPEED_UP * needed;
    finding->priority = (stretch->seconds - needed) / wall;
    finding->severity = finding->priority >= WARNING_SHARE ? SEVERITY_WARNING : SEVERITY_INFO;
    finding->evidence.affected_seconds = stretch->seconds;
    text_set(&finding->evidence.region, stretch->region);
}

void finding_bound_share(struct finding *finding, double lost_share, double wall_seconds)
{
    finding->priority = lost_share;
    finding->most_gain = wall_seconds * (1 - BEST_CASE_SPEED_UP * (1 - lost_share));
    finding->severity = lost_share >= WARNING_SHARE ? SEVERITY_WARNING : SEVERITY_INFO;
}

void finding_round_evidence(struct finding *finding)
{
    FIELD_EACH (field, evidence_type()) {
        if (field->kind != FIELD_NUMBER)
            continue;
        double *number = value_address((struct value){field, &finding->evidence});
        *number = round_for_storage(fabs(*number) >= 1000 ? round(*number) : round(*number * 100) / 100);
    }
}

void code_list_free(struct code_list *code)
{
    ARRAY_EACH (entry, *code)
        summary_code_free(entry);
    free(code->items);
}

void finding_free(struct finding *finding)
{
    code_list_free(&finding->code);
    finding_wait_free(&finding->wait);
    ARRAY_EACH (waiter, finding->waiters)
        finding_waiter_free(waiter);
    free(finding->waiters.items);
    evidence_free(&finding->evidence);
    name_list_free(&finding->hosts);
}

bool finding_exists(const struct node_evidence *seen, enum rule_id id)
{
    ARRAY_EACH (finding, seen->findings)
        if (finding->rule->id == id)
            return true;
    return false;
}

double percent_of_run(const struct node_evidence *seen, const struct stretch *stretch)
{
    return 100 * stretch->seconds / seen->timeline.seconds;
}

const char *run_words(const struct node_evidence *seen)
{
    return seen->timeline.seconds < seen->node->seconds ? "the time with readings" : "the run";
}

bool sees_a_job(const struct node_evidence *seen)
{
    return !seen->node->source && seen->node->kind != JOB_MACHINE;
}

const char *busiest_gpu_words(const struct node_evidence *seen)
{
    return seen->timeline.working_gpus.count > 1 ? "busiest GPU" : "GPU";
}

bool slice_is_steady(const struct slice *slice, const void *context)
{
    (void)context;
    return slice->phase == PHASE_STEADY;
}

bool slice_has_busy_gpu(const struct slice *slice, const void *context)
{
    (void)context;
    return slice->of[SIGNAL_GPU_USE] >= BUSY_GPU_PERCENT || slice->of[SIGNAL_GPU_VIDEO_USE] >= BUSY_VIDEO_PERCENT ||
           slice->gpu_is_unread;
}
