#include "report/view/current.h"

#include "analysis/compare/findings.h"
#include "analysis/rules/rule.h"
#include "analysis/span_words.h"
#include "analysis/summarize.h"
#include "base/text.h"
#include "report/view/headlines/headlines.h"
#include "store/load.h"
#include "store/recent.h"

#define MAX_JUDGED_NODES 8
#define MAX_LINES 3

struct coverage {
    bool is_recent; /* The job's start is left out. */
    bool has_all_ranks;
};

static struct coverage load_ends(struct run *run, const struct name_list *paths, size_t all_nodes)
{
    struct coverage coverage = {0};
    bool has_ended_ranks = false;
    for (size_t i = 0; i < paths->count && i < MAX_JUDGED_NODES; i++)
        coverage.is_recent |= load_last_minutes(run, paths->items[i], &(struct error){0}) > 0;
    ARRAY_EACH (node, run->nodes) {
        /* A rank that has ended has only totals over all its time. */
        has_ended_ranks |= node->records.of.end.count > 0;
        /* The caller has seen the file grow, which holds even if the node's clock is behind. */
        node->state = node->state == RUN_INTERRUPTED ? RUN_RUNNING : node->state;
    }
    coverage.has_all_ranks = run->nodes.count == all_nodes && !(coverage.is_recent && has_ended_ranks);
    return coverage;
}

/* A few minutes from the middle have no start-up or past hang, and do not show how much the whole job needs. */
static bool holds_for(const struct summary_finding *finding, struct coverage coverage)
{
    const struct rule *rule = rule_of(finding);
    bool is_over = coverage.is_recent && finding->evidence.went_on == ANSWER_YES;
    return !rule->asks_for_less && (coverage.has_all_ranks || !rule->check_run) && !is_over &&
           !(coverage.is_recent && finding->evidence.phase == PHASE_STARTUP);
}

/* Returns whether the first finding stayed, and so the verdict too. */
static bool keep_sound_findings(struct summary *summary, struct coverage coverage)
{
    bool keeps_first = !summary->findings.count || holds_for(summary->findings.items, coverage);
    size_t kept = 0;
    ARRAY_EACH (finding, summary->findings) {
        if (holds_for(finding, coverage))
            summary->findings.items[kept++] = *finding;
        else
            summary_finding_free(finding);
    }
    summary->findings.count = kept;
    return keeps_first;
}

static void add_finding(struct current_view *view, bool is_recent)
{
    view->has_finding = true;
    finding_view_make(&view->finding, view->summary, view->summary->findings.items);
    if (!is_recent)
        return;
    /* A GPU that rests now may have worked for days, so the job may well need it. */
    if (rule_of(view->summary->findings.items)->id == RULE_GPU_UNUSED)
        view->finding.advice = NULL;
    /* These would count from the start of the last minutes. */
    buffer_free(&view->finding.span);
    buffer_free(&view->finding.gain);
    buffer_free(&view->finding.brief_gain);
}

static void add_lines(struct current_view *view)
{
    struct headlines all;
    headlines_make_profile(&all, view->summary);
    ARRAY_EACH (line, all)
        if (line->is_of_code && line->drop_order != DROP_ALWAYS && view->lines.count < MAX_LINES)
            buffer_add(&headlines_add(&view->lines, line->label, line->drop_order)->text, buffer_text(&line->text));
    headlines_free(&all);
}

static void describe(struct current_view *view, const struct run *run, struct coverage coverage, size_t all_nodes)
{
    struct summary *summary = view->summary;
    bool has_verdict = keep_sound_findings(summary, coverage);
    view->label = coverage.is_recent ? "Now" : "So far";
    if (coverage.is_recent) {
        char *span = xformat("the last %.0f minutes", recent_seconds(run->nodes.items->interval) / 60);
        findings_name_span(summary, SPAN_SO_FAR, span);
        buffer_printf(&view->heading, "In %s", span);
        free(span);
    }
    if (run->nodes.count < all_nodes)
        buffer_printf(&view->heading, "%s %zu of %zu nodes", view->heading.size ? ", on" : "On", run->nodes.count,
                      all_nodes);
    if (view->heading.size)
        buffer_add(&view->heading, has_verdict ? ": " : ":");
    buffer_add(&view->heading, has_verdict ? text_or(summary->verdict, "") : "");
    if (summary->findings.count)
        add_finding(view, coverage.is_recent);
    add_lines(view);
}

bool current_view_make(struct current_view *view, const struct name_list *paths, size_t all_nodes)
{
    struct run run;
    run_init(&run);
    *view = (struct current_view){0};
    struct coverage coverage = load_ends(&run, paths, all_nodes);
    struct settings defaults;
    settings_init(&defaults);
    if (run.nodes.count)
        view->summary = summarize(&run, &defaults);
    settings_free(&defaults);
    if (view->summary && view->summary->run.state == RUN_RUNNING && view->summary->phases.count)
        describe(view, &run, coverage, all_nodes);
    else
        current_view_free(view);
    run_free(&run);
    return view->summary != NULL;
}

static bool have_same_first_finding(const struct summary *a, const struct summary *b)
{
    const struct summary_finding *left = a->findings.items, *right = b->findings.items;
    if (!a->findings.count || !b->findings.count)
        return a->findings.count == b->findings.count;
    return text_equal(left->id, right->id) && !findings_blame_other_code(left, right);
}

static bool have_same_hotspot(const struct summary_profile *a, const struct summary_profile *b)
{
    return !a->hotspots.count || !b->hotspots.count ||
           text_equal(a->hotspots.items->function, b->hotspots.items->function);
}

bool current_view_if_changed(struct current_view *view, const struct run *run, const struct summary *whole)
{
    *view = (struct current_view){0};
    if (!run || !run->nodes.count || whole->run.state != RUN_RUNNING ||
        !(run->nodes.items->seconds > recent_seconds(run->nodes.items->interval)))
        return false;
    struct name_list paths = {0};
    ARRAY_EACH (node, run->nodes)
        if (node->state == RUN_RUNNING)
            name_list_add(&paths, node->path);
    bool is_made = current_view_make(view, &paths, run->nodes.count);
    name_list_free(&paths);
    return is_made && !(have_same_first_finding(view->summary, whole) &&
                        have_same_hotspot(&view->summary->profile, &whole->profile));
}

void current_view_free(struct current_view *view)
{
    finding_view_free(&view->finding);
    headlines_free(&view->lines);
    buffer_free(&view->heading);
    summary_delete(view->summary);
    *view = (struct current_view){0};
}
