#include "report/profile/profiles.h"

#include "base/text.h"
#include "store/load.h"

#include <math.h>

#define MOST_SECONDS 9e9

static int visit_round(const struct run *round, profile_visitor *visit, void *context, struct error *err)
{
    ARRAY_EACH (node, round->nodes)
        if (visit(context, node, err) < 0)
            return -1;
    return 0;
}

int profiles_visit_nodes(const struct run *run, profile_visitor *visit, void *context, struct error *err)
{
    if (run->nodes.items[0].round <= 0)
        return visit_round(run, visit, context, err);
    int status = 0;
    for (int round = 0; status == 0 && (round = run_next_round(run, round));) {
        struct run view = run_view_of_round(run, round);
        status = visit_round(&view, visit, context, err);
        free(view.nodes.items);
    }
    return status;
}

struct visit {
    profile_visitor *visitor;
    void *context;
};

static int visit_whole(void *context, const struct node *node, struct error *err)
{
    const struct visit *visit = context;
    /* A condensed node has given up its profile together with its series. */
    if (node->series.count || node->profile.totals.count)
        return visit->visitor(visit->context, node, err);
    struct run whole;
    run_init(&whole);
    int status = load_recording(&whole, node->path, NULL, err);
    if (status == 0)
        status = visit->visitor(visit->context, whole.nodes.items, err);
    run_free(&whole);
    return status;
}

int profiles_visit(const struct run *run, profile_visitor *visit, void *context, struct error *err)
{
    return profiles_visit_nodes(run, visit_whole, &(struct visit){visit, context}, err);
}

bool profiles_have_several_ranks(const struct report *report)
{
    return report->summary->ranks.count > 1 || integer_or(report->summary->run.world_size, 1) > 1;
}

uint64_t nanoseconds_of(double seconds)
{
    return seconds > 0 ? (uint64_t)round(fmin(seconds, MOST_SECONDS) * 1e9) : 0;
}

/* It fails at the first profile, which spares reading the rest of a condensed run. */
static int stop_at_profile(void *context, const struct node *node, struct error *err)
{
    (void)err;
    *(bool *)context = node->profile.totals.count > 0;
    return node->profile.totals.count ? -1 : 0;
}

int profiles_require(const struct report *report, struct error *err)
{
    const struct node *node = report->run->nodes.items;
    if (node->source)
        return error_set(err, "%s has no profile: only jobmeter's own recordings do", node->path);
    bool has_profile = false;
    if (profiles_visit(report->run, stop_at_profile, &has_profile, err) < 0)
        return has_profile ? 0 : -1;
    if (node->kind == JOB_MACHINE)
        return error_set(err, "the run has no profile: it recorded a whole machine, and no job");
    ARRAY_EACH (layer, node->records.of.profile_layer)
        if (text_equal(layer->id, profile_layer_name(LAYER_WAITS)) && layer->reason)
            return error_set(err, "the run has no profile: %s%s%s", layer->reason, layer->fix ? "; " : "",
                             text_or(layer->fix, ""));
    if (node->state == RUN_RUNNING)
        return error_set(err, "the run has no profile yet: its first samples are not written, or the profile is off");
    return error_set(err, "the run has no profile: it was off, or the job ended before the first sample");
}
