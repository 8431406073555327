#include "analysis/digest.h"

#include "analysis/gpu/figures.h"
#include "analysis/machine_figures.h"
#include "analysis/quality.h"
#include "analysis/rank_figures.h"
#include "analysis/stated_figures.h"
#include "base/json.h"
#include "model/combined.h"
#include "model/records.h"

#include <math.h>
#include <string.h>

struct digest *digest_new(void)
{
    struct digest *digest = xcalloc(1, sizeof(*digest));
    digest->entries = json_object();
    digest->troubles = json_object();
    job_figures_start_sum(&digest->job);
    energy_start_sum(&digest->energy);
    digest->wall = digest->samples = digest->overhead = figure_none("there is no recording");
    diagnosis_start(&digest->diagnosis);
    return digest;
}

/* BRIDGE */
static const struct summary_job *typed(const struct job_figures *job, struct summary_job *to)
{
    memcpy(summary_job_init(to), job->of, sizeof(job->of));
    to->memory_limit_source = job->has_cgroup_memory_limit ? LIMIT_OF_CGROUP : LIMIT_OF_MACHINE;
    return to;
}

static void add_ranks(struct digest *digest, json_t *numbers, const struct node *node, const struct ranks *ranks)
{
    ARRAY_EACH (rank, *ranks) {
        struct job_figures own;
        job_figures_of_rank(node, rank, &own);
        job_figures_add(&digest->job, &own);
        if (!rank->id)
            continue;
        json_array_append_new(numbers, json_integer(rank->number));
        json_t *entry = rank_figures_put(section_root(digest->entries), node, rank, &own);
        loads_add_rank(&digest->loads, node, rank, typed(&own, &(struct summary_job){0}),
                       json_object_get(entry, "regions"));
    }
    job_figures_settle_node(&digest->job, node, ranks);
}

static void add_extent(struct digest *digest, const struct node *node)
{
    digest->wall = quality_of_total(node, figure_measured(node->seconds));
    const char *assumed = json_text_at(records_get(node->records, RECORD_RUN, ""), "assumed_time", NULL);
    if (assumed)
        digest->wall = figure_label(digest->wall, QUALITY_ESTIMATED, "%s", assumed);
    digest->samples =
        quality_of_sensor(node, TROUBLE_STORE, NULL, quality_of_sampled(node, figure_measured((double)node->samples)));
    digest->overhead = figure_or(json_number_at(records_get(node->records, RECORD_CLOSE, ""), "cpu_seconds"),
                                 "the recorder did not run to the job's end");
}

struct digest *digest_of_node(const struct node *node, const struct factors *factors)
{
    struct digest *digest = digest_new();
    struct section root = section_root(digest->entries), section = section_append(root, "nodes");
    struct ranks ranks = ranks_of_node(node);
    struct job_figures *job = &digest->job;
    struct energy *energy = &digest->energy;
    json_put_text(section.object, "host", node->host);
    json_put_text(section.object, "state", run_state_name(node->state));
    add_extent(digest, node);
    section_put(section, "wall_seconds", digest->wall);
    add_ranks(digest, json_child_array(section.object, "ranks"), node, &ranks);
    if (node->totals)
        stated_energy(node, energy);
    else
        energy_of_node(node, job, factors, energy);
    if (node->kind == JOB_MACHINE)
        energy->job.cpu = energy->job.dram = energy->job.gpu = energy->job.total = job->of[JOB_CPU_SECONDS];
    digest->watts = meters_power(node);
    energy_widen_span(energy, digest->watts, node->seconds);

    job_figures_put(section_child(section, "job"), job, node->seconds);
    energy_put(section_child(section, "energy"), energy, factors, node->seconds);
    machine_figures_put(section, node);
    gpu_figures_put(root, node);
    region_rows_of_node(&digest->regions, node, &ranks, job, energy);
    count_rows_of_node(&digest->counts, node);
    program_rows_of_node(&digest->programs, node);
    diagnosis_of_node(&digest->diagnosis, node, typed(job, &(struct summary_job){0}));
    loads_add_node(&digest->loads, node, typed(job, &(struct summary_job){0}), &digest->diagnosis);
    troubles_note(digest->troubles, node);
    digest->cores = combined_of_node(node, METRIC_JOB_CPU);
    free(ranks.items);
    return digest;
}

void digest_join(struct digest *digest, struct digest *more)
{
    summary_append_lists(digest->entries, more->entries);
    troubles_join(digest->troubles, more->troubles);
    job_figures_add(&digest->job, &more->job);
    energy_add(&digest->energy, &more->energy);
    digest->wall = figure_larger(digest->wall, more->wall);
    digest->samples = figure_add(digest->samples, more->samples);
    digest->overhead = figure_add(digest->overhead, more->overhead);
    region_rows_join(&digest->regions, &more->regions);
    region_rows_join(&digest->counts, &more->counts);
    program_rows_join(&digest->programs, &more->programs);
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
    json_decref(digest->entries);
    json_decref(digest->troubles);
    region_rows_free(&digest->regions);
    region_rows_free(&digest->counts);
    program_rows_free(&digest->programs);
    diagnosis_free(&digest->diagnosis);
    loads_free(&digest->loads);
    series_free(digest->cores);
    series_free(digest->watts);
    free(digest);
}
