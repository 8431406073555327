#include "analysis/digest.h"

#include "analysis/code/path_builder.h"
#include "analysis/gpu/figures.h"
#include "analysis/job_figures.h"
#include "analysis/machine_figures.h"
#include "analysis/quality.h"
#include "analysis/rank_figures.h"
#include "analysis/region_figures.h"
#include "analysis/stated_figures.h"
#include "base/text.h"
#include "model/combined.h"

struct digest *digest_new(void)
{
    struct digest *digest = xcalloc(1, sizeof(*digest));
    digest->summary = summary_new();
    diagnosis_start(&digest->diagnosis);
    return digest;
}

static void set_extent(struct summary *summary, const struct node *node)
{
    struct summary_run *run = &summary->run;
    run->wall_seconds = quality_of_total(node, figure_measured(node->seconds));
    const char *assumed = RECORD_ONLY(&node->records, run)->assumed_time;
    if (assumed)
        run->wall_seconds = figure_label(run->wall_seconds, QUALITY_ESTIMATED, "%s", assumed);
    run->samples =
        quality_of_sensor(node, TROUBLE_STORE, NULL, quality_of_sampled(node, figure_measured((double)node->samples)));
    summary->overhead.cpu_seconds =
        figure_or(RECORD_ONLY(&node->records, close)->cpu_seconds, "the recorder did not run to the job's end");
}

static void add_ranks(struct digest *digest, struct summary_node *entry, const struct node *node,
                      const struct ranks *ranks, const struct rank_waits *waits)
{
    struct joined_parts joined = {0};
    ARRAY_EACH (rank, *ranks) {
        struct summary_job own = job_figures_of_rank(node, rank);
        join_part(summary_job_type(), &entry->job, &joined, (struct join_input){&own, rank->to - rank->from});
        if (rank->id) {
            *ARRAY_PUSH(entry->ranks) = rank->number;
            struct summary_rank *listed = summary_rank_init(ARRAY_PUSH(digest->summary->ranks));
            rank_figures_set(listed, node, rank, &own);
            listed->waiting_seconds = rank_waits_figure(waits, node, rank);
            object_round(summary_rank_type(), listed);
            loads_add_rank(&digest->loads, node, rank, &own, listed);
        }
        summary_job_free(&own);
    }
    job_figures_finish_node(&entry->job, node, ranks);
    job_figures_derive(&entry->job, node->seconds);
}

static void set_energy(struct digest *digest, struct summary_node *entry, const struct node *node,
                       const struct factors *factors)
{
    if (node->totals)
        stated_energy(&entry->energy, &digest->energy_times, node);
    else
        energy_of_node(&entry->energy, &digest->energy_times, node, &entry->job, factors);
    /* Without a job there is no share, for the reason that the job's own figures give. */
    if (node->kind == JOB_MACHINE)
        join_set_figures(energy_figures_type(), &entry->energy.job, entry->job.cpu_seconds);
    digest->watts = meters_power(node);
    energy_times_widen(&digest->energy_times, digest->watts, node->seconds);
    energy_derive(&entry->energy, &digest->energy_times, factors, node->seconds);
}

struct digest *digest_of_node(const struct node *node, const struct factors *factors)
{
    struct digest *digest = digest_new();
    struct summary *summary = digest->summary;
    struct summary_node *entry = summary_node_init(ARRAY_PUSH(summary->nodes));
    struct ranks ranks = ranks_of_node(node);
    set_extent(summary, node);
    text_set(&entry->host, node->host);
    entry->state = node->state;
    entry->wall_seconds = summary->run.wall_seconds;
    struct critical_path path;
    critical_path_make(&path, node);
    struct rank_waits waits = rank_waits_of_node(&path, node, &ranks);
    add_ranks(digest, entry, node, &ranks, &waits);
    set_energy(digest, entry, node, factors);
    machine_figures_set(entry, node);
    summary_job_copy(&summary->job, &entry->job);
    summary_energy_copy(&summary->energy, &entry->energy);
    gpu_figures_add(summary, node);

    region_figures_of_node(&digest->regions, node, &ranks, entry);
    result_rows_of_node(&digest->results, node);
    program_rows_of_node(&digest->programs, node);
    profile_digest_of_node(&digest->profile, node);
    diagnosis_of_node(&digest->diagnosis, node, &entry->job, &path);
    loads_add_node(&digest->loads, node, &entry->job, waits, &digest->diagnosis.findings,
                   !digest->diagnosis.why_unjudged);
    troubles_of_node(&digest->troubles, node);
    digest->cores = combined_of_node(node, METRIC_JOB_CPU);
    critical_path_free(&path);
    free(ranks.items);
    return digest;
}

void digest_join(struct digest *digest, struct digest *more)
{
    join_part(summary_type(), digest->summary, &digest->joined,
              (struct join_input){more->summary, more->energy_times.nodes});
    energy_times_join(&digest->energy_times, &more->energy_times);
    troubles_join(&digest->troubles, &more->troubles);
    region_rows_join(&digest->regions, &more->regions);
    result_rows_join(&digest->results, &more->results);
    program_rows_join(&digest->programs, &more->programs);
    profile_digest_join(&digest->profile, &more->profile, PROFILES_SIDE_BY_SIDE);
    diagnosis_join(&digest->diagnosis, &more->diagnosis);
    loads_join(&digest->loads, &more->loads);
    combined_add(&digest->cores, more->cores, COMBINE_SUM);
    combined_add(&digest->watts, more->watts, COMBINE_SUM);
    digest_free(more);
}

void digest_free(struct digest *digest)
{
    if (!digest)
        return;
    summary_delete(digest->summary);
    troubles_free(&digest->troubles);
    region_rows_free(&digest->regions);
    result_rows_free(&digest->results);
    program_rows_free(&digest->programs);
    profile_digest_free(&digest->profile);
    diagnosis_free(&digest->diagnosis);
    loads_free(&digest->loads);
    series_free(digest->cores);
    series_free(digest->watts);
    free(digest);
}
