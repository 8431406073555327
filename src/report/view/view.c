#include "report/view/view.h"

#include "analysis/failure.h"
#include "base/text.h"
#include "report/field_words.h"
#include "report/view/facts.h"
#include "report/view/outcome.h"

#include <string.h>

static struct state_badge badge_of(const struct summary_run *run)
{
    if (run->source)
        return (struct state_badge){0};
    if (run->state == RUN_RUNNING)
        return (struct state_badge){"running", SEVERITY_INFO};
    if (run_state_is_failure(run->state, run->exit_code) || run->failed_rank != NO_INTEGER)
        return (struct state_badge){"failed", SEVERITY_CRITICAL};
    return (struct state_badge){run->state == RUN_COMPLETE ? NULL : "interrupted", SEVERITY_WARNING};
}

static void append_place_and_time(struct buffer *out, const struct summary *summary)
{
    const char *started = text_or(summary->run.started, "");
    if (!outcome_append_launch(out, summary) && summary->nodes.count > 1)
        buffer_printf(out, "%zu nodes", summary->nodes.count);
    if (summary->nodes.count <= 1 && !summary->run.source)
        buffer_printf(out, "%s%s", out->size ? " · " : "", text_or(summary_first_node(summary)->host, ""));
    if (strlen(started) > strlen("2026-01-31T12:00:00"))
        buffer_printf(out, "%sstarted %.10s %.8s UTC", out->size ? " · " : "", started, started + 11);
}

void summary_view_make(struct summary_view *view, const struct summary *summary)
{
    *view = (struct summary_view){
        .badge = badge_of(&summary->run),
        .verdict = summary->verdict,
        .is_running = summary->run.state == RUN_RUNNING,
        .has_failed = summary->failure.exists,
        .warnings = &summary->warnings,
        .slurm_job_id = text_or(summary->run.scheduler.job_id, ""),
        .slurm_uses = slurm_uses_of(summary),
    };
    outcome_append(&view->outcome, summary);
    outcome_append_last_seen(&view->last_seen, summary);
    view->findings_come_last =
        summary->failure.exists && summary->findings.count && !finding_explains_failure(summary->findings.items);
    append_place_and_time(&view->place_and_time, summary);
    for (size_t i = 0; i < summary->run.command.count; i++) {
        buffer_add(&view->command, i ? " " : "");
        text_append_quoted(&view->command, summary->run.command.items[i]);
    }
    headlines_make(&view->headlines, summary);
    headlines_make_profile(&view->profile_lines, summary);
    outcome_append_shown_round(&view->shown_round, summary);
    ARRAY_EACH (finding, summary->findings)
        finding_view_make(ARRAY_PUSH(view->findings), summary, finding);
    slurm_append_script(&view->slurm_script, summary);
}

void summary_view_free(struct summary_view *view)
{
    buffer_free(&view->outcome);
    buffer_free(&view->last_seen);
    buffer_free(&view->place_and_time);
    buffer_free(&view->command);
    headlines_free(&view->headlines);
    headlines_free(&view->profile_lines);
    buffer_free(&view->shown_round);
    ARRAY_EACH (finding, view->findings)
        finding_view_free(finding);
    free(view->findings.items);
    buffer_free(&view->slurm_script);
}
