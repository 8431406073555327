#include "analysis/summarize.h"

#include "analysis/digest.h"
#include "analysis/interruption.h"
#include "analysis/launch.h"
#include "analysis/quality.h"
#include "analysis/rank_figures.h"
#include "analysis/rounds.h"
#include "analysis/rules/cluster.h"
#include "analysis/slurm/slurm.h"
#include "analysis/stated_figures.h"
#include "base/json.h"
#include "base/secrets.h"
#include "model/records.h"
#include "model/summary_json.h"

#include <math.h>

static void copy_field(json_t *to, const char *key, const json_t *from, const char *from_key)
{
    json_put(to, key, json_deep_copy(json_object_get(from, from_key)));
}

static struct figure no_better_than(struct figure figure, struct figure whole)
{
    return figure_label(figure, whole.quality, "%s", figure_reason(whole));
}

/* Returns what launch_put does. */
static struct figure put_run(struct section root, const struct run *run, const struct digest *digest,
                             const struct factors *factors)
{
    struct section section = section_child(root, "run");
    const struct node *first = &run->nodes.items[0];
    const json_t *about = records_get(first->records, RECORD_RUN, "");
    copy_field(section.object, "name", about, "name");
    copy_field(section.object, "id", about, "run_id");
    json_array_extend(json_child_array(section.object, "command"), json_object_get(about, "command"));
    json_object_update(json_child_object(section.object, "tags"), json_at(about, "settings/tag"));
    struct figure whole = launch_put(root, run);
    section_put(section, "wall_seconds", no_better_than(digest->wall, whole));
    section_put(section, "samples", no_better_than(digest->samples, whole));
    copy_field(section.object, "version", about, "version");
    json_put(section.object, "factors", factors_json(factors));
    json_put_text(section.object, "source", first->source);
    json_put_text(section.object, "mode", json_text_at(about, "mode", first->source ? NULL : "run"));
    copy_field(section.object, "round", about, "round");
    json_put_text(section.object, "folder", run->folder);
    copy_field(section.object, "directory", about, "directory");
    copy_field(section.object, "scheduler", about, "scheduler");
    copy_field(section.object, "settings", about, "settings");
    secrets_mask_run(section.object);
    return whole;
}

static void put_totals(struct section root, struct digest *digest, const struct factors *factors, struct figure whole)
{
    double wall_seconds = digest->wall.value;
    for (int i = 0; i < JOB_FIGURE_COUNT; i++)
        digest->job.of[i] = no_better_than(digest->job.of[i], whole);
    struct energy_parts *kinds[] = {&digest->energy.metered, &digest->energy.job};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        *kinds[i] = (struct energy_parts){no_better_than(kinds[i]->cpu, whole), no_better_than(kinds[i]->dram, whole),
                                          no_better_than(kinds[i]->gpu, whole), no_better_than(kinds[i]->total, whole),
                                          kinds[i]->seconds};
    energy_widen_span(&digest->energy, digest->watts, wall_seconds);
    job_figures_put(section_child(root, "job"), &digest->job, wall_seconds);
    energy_put(section_child(root, "energy"), &digest->energy, factors, wall_seconds);
    region_rows_put(root, &digest->regions, &digest->counts, whole);
    section_put(section_child(root, "overhead"), "cpu_seconds", no_better_than(digest->overhead, whole));
}

/* Fixes the order of the fields, and gives every list even if it stays empty. */
static json_t *empty_summary(void)
{
    static const char *const fields[] = {
        "verdict",
        "{run",
        "{job",
        "{energy",
        "[gpus",
        "[nodes",
        "[ranks",
        "[missing_ranks",
        "[missing_nodes",
        "[interrupted_ranks",
        "[interrupted_nodes",
        "[regions",
        "[counts",
        "[phases",
        "[rounds",
        "round_statistics",
        "resource_utilization",
        "{load_balance",
        "[findings",
        "slurm",
        "[programs",
        "[left_running",
        "{overhead",
        "[warnings",
        "{quality",
    };
    json_t *summary = json_pack("{si}", "schema", SUMMARY_SCHEMA);
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        json_t *empty = *fields[i] == '{' ? json_object() : *fields[i] == '[' ? json_array() : NULL;
        json_put(summary, fields[i] + (empty != NULL), empty);
    }
    return summary;
}

static json_t *summarize_round(const struct run *run, struct digest *digest, const struct factors *factors)
{
    json_t *summary = empty_summary();
    struct section root = section_root(summary);
    json_object_update(summary, digest->entries);
    json_object_clear(digest->entries);
    rank_figures_sort(summary);
    struct figure whole = put_run(root, run, digest, factors);
    json_array_extend(json_object_get(summary, "warnings"), run->warnings);
    troubles_warn(digest->troubles, run->nodes.count, summary);
    put_totals(root, digest, factors, whole);
    programs_put(root, &digest->programs, run);
    utilization_put(root, digest->cores, run->nodes.items[0].interval);

    struct balance balance;
    balance_make(&balance, &digest->loads, digest->wall.value);
    balance_put(root, &balance, no_better_than(digest->wall, whole));
    find_cluster_problems(&digest->diagnosis, &balance, run, summary);
    balance_free(&balance);
    diagnosis_finish(&digest->diagnosis, digest->watts, summary);
    slurm_word_changes(summary, &digest->diagnosis.findings, run);
    return summary;
}

static struct digest *digest_of_round(struct summarizer *summarizer, int round)
{
    ARRAY_EACH (known, summarizer->rounds)
        if (known->round == round)
            return known->digest;
    struct digest *digest = digest_new();
    *ARRAY_PUSH(summarizer->rounds) = (struct digest_of_round){round, digest};
    return digest;
}

void summarizer_add(struct summarizer *summarizer, const struct node *node, struct digest *digest)
{
    digest_join(digest_of_round(summarizer, node->round), digest);
}

static void summarizer_free(struct summarizer *summarizer)
{
    ARRAY_EACH (known, summarizer->rounds)
        digest_free(known->digest);
    free(summarizer->rounds.items);
    *summarizer = (struct summarizer){0};
}

json_t *old_summarizer_finish(struct summarizer *summarizer, const struct run *run, const struct factors *factors)
{
    int shown = run->nodes.items[0].round;
    json_t *summary = summarize_round(run, digest_of_round(summarizer, shown), factors), *rounds = json_array();
    if (shown < 0)
        summary_warn(summary, "These are the figures of a warm-up round.");
    for (int round = 0; shown > 0 && (round = run_next_round(run, round));) {
        struct run view = run_view_of_round(run, round);
        json_array_append_new(rounds, round == shown
                                          ? json_deep_copy(summary)
                                          : summarize_round(&view, digest_of_round(summarizer, round), factors));
        free(view.nodes.items);
    }
    summarizer_free(summarizer);
    rounds_join(summary, rounds);
    json_decref(rounds);
    slurm_put(summary, run);
    old_interruption_note(summary);
    if (run->nodes.items[0].totals)
        stated_figures_put(summary, run->nodes.items);
    return summary;
}

json_t *old_summarize(const struct run *run, const struct settings *settings)
{
    if (run->summary)
        return json_incref(run->summary);
    struct factors factors = factors_choose(run, settings);
    struct summarizer summarizer = {0};
    ARRAY_EACH (node, run->nodes)
        summarizer_add(&summarizer, run->nodes.items, digest_of_node(node, &factors));
    ARRAY_EACH (node, run->other_rounds)
        if (node->round > 0)
            summarizer_add(&summarizer, node, digest_of_node(node, &factors));
    return old_summarizer_finish(&summarizer, run, &factors);
}

/* BRIDGE */
static struct summary *typed(json_t *json)
{
    struct summary *summary = summary_from_json(json);
    json_decref(json);
    return summary;
}

struct summary *summarize(const struct run *run, const struct settings *settings)
{
    return typed(old_summarize(run, settings));
}

struct summary *summarizer_finish(struct summarizer *summarizer, const struct run *run, const struct factors *factors)
{
    return typed(old_summarizer_finish(summarizer, run, factors));
}
