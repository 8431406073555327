#include "analysis/summarize.h"

#include "analysis/count_rates.h"
#include "analysis/digest.h"
#include "analysis/failure.h"
#include "analysis/interruption.h"
#include "analysis/job_figures.h"
#include "analysis/launch.h"
#include "analysis/profile/figures.h"
#include "analysis/rounds.h"
#include "analysis/run_facts.h"
#include "analysis/slurm/slurm.h"
#include "analysis/span_words.h"
#include "analysis/stated_figures.h"
#include "analysis/utilization.h"
#include "base/sort.h"

static int by_rank(const void *a, const void *b)
{
    return ((const struct summary_rank *)a)->rank - ((const struct summary_rank *)b)->rank;
}

/* What is worked out from other fields reads them rounded, and so agrees with what a reader would work out. */
static void finish_totals(struct summary *summary, struct digest *digest, const struct factors *factors,
                          struct figure coverage)
{
    double wall_seconds = summary->run.wall_seconds.value;
    join_limit_quality(summary_type(), summary, coverage);
    job_figures_derive(&summary->job, wall_seconds);
    energy_times_widen(&digest->energy_times, digest->watts, wall_seconds);
    energy_derive(&summary->energy, &digest->energy_times, factors, wall_seconds);
    region_rows_finish(&digest->regions, summary, coverage);
    result_rows_finish(&digest->results, summary, coverage);
    object_round(summary_type(), summary);
    counts_derive(summary);
    program_rows_finish(&digest->programs, summary);
}

static void diagnose(struct summary *summary, struct digest *digest, const struct run *run, struct figure wall)
{
    struct balance balance;
    balance_make(&balance, &digest->loads, wall.value);
    balance_put(summary, &balance, wall);
    diagnosis_of_run(&digest->diagnosis, &balance, run, summary);
    balance_free(&balance);
    diagnosis_finish(&digest->diagnosis, digest->watts, summary);
    slurm_complete_finding_advice(summary, &digest->diagnosis.findings, run);
}

/* Takes the summary out of the digest. */
static struct summary *summarize_round(const struct run *run, struct digest *digest, const struct factors *factors)
{
    struct summary *summary = digest->summary;
    digest->summary = NULL;
    ARRAY_SORT_STABLY(summary->ranks, by_rank);
    run_facts_set(&summary->run, run, factors);
    struct figure coverage = launch_describe(summary, run);
    struct figure wall = figure_no_better_than(summary->run.wall_seconds, coverage);
    name_list_extend(&summary->warnings, &run->warnings);
    troubles_warn(&digest->troubles, summary);
    finish_totals(summary, digest, factors, coverage);
    profile_figures_set(summary, &digest->profile);
    programs_list_left_running(summary, run);
    utilization_set(summary, digest->cores, run->nodes.items[0].interval);
    object_round(summary_type(), summary);
    diagnose(summary, digest, run, wall);
    object_round(summary_type(), summary);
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

/* Takes over `shown`, which is the summary of the run's own nodes. */
static struct summary *join_with_other_rounds(struct summarizer *summarizer, const struct run *run,
                                              const struct factors *factors, struct summary *shown)
{
    ARRAY(struct summary *) rounds = {0};
    /* A function can miss the list of one round, so the profiles are joined before their lists are cut. */
    struct profile_digest profile = {0};
    for (int round = 0; (round = run_next_round(run, round));) {
        struct run view = run_view_of_round(run, round);
        *ARRAY_PUSH(rounds) = round == run->nodes.items[0].round
                                  ? shown
                                  : summarize_round(&view, digest_of_round(summarizer, round), factors);
        profile_digest_join(&profile, &digest_of_round(summarizer, round)->profile, PROFILES_IN_TURN);
        free(view.nodes.items);
    }
    struct summary *all = rounds_join(rounds.items, rounds.count, shown);
    profile_figures_set(all, &profile);
    profile_digest_free(&profile);
    ARRAY_EACH (round, rounds)
        summary_delete(*round);
    free((void *)rounds.items);
    return all;
}

struct summary *summarizer_finish(struct summarizer *summarizer, const struct run *run, const struct factors *factors)
{
    int shown = run->nodes.items[0].round;
    struct summary *summary = summarize_round(run, digest_of_round(summarizer, shown), factors);
    if (shown < 0)
        summary_add_warning(summary, "These are the figures of a warm-up round.");
    if (shown > 0)
        summary = join_with_other_rounds(summarizer, run, factors, summary);
    object_round(summary_type(), summary);
    slurm_put(summary, run);
    interruption_note(summary);
    if (summary->run.state == RUN_RUNNING)
        findings_name_span(summary, "the run", SPAN_SO_FAR);
    int last = shown;
    for (int round = 0; shown > 0 && (round = run_next_round(run, round));)
        last = round;
    failure_put(summary, &digest_of_round(summarizer, last)->diagnosis);
    summarizer_free(summarizer);
    if (run->nodes.items[0].totals)
        stated_figures_finish(summary, run->nodes.items);
    object_round(summary_type(), summary);
    return summary;
}

struct summary *summarize(const struct run *run, const struct settings *settings)
{
    if (run->summary)
        return summary_copy(xmalloc(sizeof(struct summary)), run->summary);
    struct factors factors = factors_choose(run, settings);
    struct summarizer summarizer = {0};
    ARRAY_EACH (node, run->nodes)
        summarizer_add(&summarizer, run->nodes.items, digest_of_node(node, &factors));
    ARRAY_EACH (node, run->other_rounds)
        if (node->round > 0)
            summarizer_add(&summarizer, node, digest_of_node(node, &factors));
    return summarizer_finish(&summarizer, run, &factors);
}
