#include "report/condense.h"

#include "analysis/digest.h"
#include "analysis/gpu/checks.h"
#include "analysis/gpu/device.h"
#include "analysis/summarize.h"
#include "model/combined.h"
#include "model/records.h"
#include "report/charts/heat_map.h"
#include "report/charts/panels.h"
#include "store/load.h"

#define MAX_RECORDINGS_KEPT_WHOLE 16

struct condenser {
    struct run *run;
    const struct settings *settings;
    struct factors factors;
    bool has_factors;
    struct summarizer summarizer;
};

struct node_digest {
    struct digest *digest;
    ARRAY(struct overview) overviews;
};

static struct overview overview_of(const struct node *node, enum metric_id metric)
{
    struct overview overview = {node->round, metric, combined_of_node(node, metric), 1};
    if (!overview.mean || metric_table[metric].scope != SCOPE_GPU)
        return overview;
    overview.subjects = overview.mean->count;
    GPU_EACH (gpu, node)
        overview.has_suspect_readings |= gpu_is_suspect(node, gpu->id, metric);
    return overview;
}

/* A node of 128 ranks has 128 allocations and remainders, which its digest has taken over. Only a remainder that lists
 * living processes is still needed. */
static void drop_bulky_records(struct node *node)
{
    struct records *records = &node->records, needed = {0};
    ARRAY_EACH (remainder, records->of.remainder)
        if (remainder->left_running_count > 0)
            records_copy_in(&needed, RECORD_KIND(remainder), remainder);
    records_remove_all(records, RECORD_KIND(remainder));
    records_remove_all(records, RECORD_KIND(allocation));
    records_merge(records, &needed);
    records_free(&needed);
}

static void *examine(void *context, struct node *node)
{
    struct condenser *condenser = context;
    if (!condenser->has_factors) {
        condenser->factors = factors_choose(&(struct run){.nodes = {node, 1}}, condenser->settings);
        condenser->has_factors = true;
    }
    struct node_digest *node_digest = xcalloc(1, sizeof(*node_digest));
    node_digest->digest = digest_of_node(node, &condenser->factors);
    for (const struct panel *panel = panel_table; panel->title; panel++)
        for (size_t i = 0; i < MAX_PANEL_SOURCES && panel->sources[i].label; i++)
            *ARRAY_PUSH(node_digest->overviews) = overview_of(node, panel->sources[i].metric);
    for (const struct heat_kind *kind = heat_kinds; kind->title; kind++) {
        struct series *outline = combined_outline(node, kind->metric);
        if (outline)
            *ARRAY_PUSH(node->outlines) = outline;
    }
    node_drop_series(node);
    drop_bulky_records(node);
    return node_digest;
}

static void join_overview(struct run *run, struct overview more)
{
    ARRAY_EACH (known, run->overviews) {
        if (known->round != more.round || known->metric != more.metric)
            continue;
        combined_add(&known->mean, more.mean, COMBINE_MEAN);
        known->subjects += more.subjects;
        known->has_suspect_readings |= more.has_suspect_readings;
        series_free(more.mean);
        return;
    }
    *ARRAY_PUSH(run->overviews) = more;
}

static void join(void *context, const struct node *node, void *examined)
{
    struct condenser *condenser = context;
    struct node_digest *node_digest = examined;
    summarizer_add(&condenser->summarizer, node, node_digest->digest);
    ARRAY_EACH (overview, node_digest->overviews)
        if (overview->mean)
            join_overview(condenser->run, *overview);
    free(node_digest->overviews.items);
    free(node_digest);
}

int condense_recordings(struct run *run, const struct name_list *paths, const struct settings *settings,
                        struct error *err)
{
    if (paths->count <= MAX_RECORDINGS_KEPT_WHOLE)
        return load_recordings(run, paths, NULL, err);
    struct condenser condenser = {run, settings};
    if (load_recordings(run, paths, &(struct node_visitor){examine, join, &condenser}, err) < 0)
        return -1;
    run->summary = summarizer_finish(&condenser.summarizer, run, &condenser.factors);
    return 0;
}

int condense_run_folder(struct run *run, const char *folder, const struct settings *settings, struct error *err)
{
    struct name_list paths = {0};
    run->folder = xstrdup(folder);
    int status = list_recordings(&paths, folder, err) < 0 ? -1 : condense_recordings(run, &paths, settings, err);
    name_list_free(&paths);
    return status;
}
