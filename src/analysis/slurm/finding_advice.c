/* Puts sbatch's options into the advice of findings. */
#include "analysis/slurm/advice.h"
#include "analysis/slurm/options.h"
#include "analysis/slurm/slurm.h"
#include "analysis/slurm/use.h"
#include "base/hostlist.h"
#include "base/listing.h"
#include "base/text.h"
#include "base/units.h"

#include <string.h>

/* Slurm knows a node by a name of its own, which need not be the host's. */
static const char *node_name_of(const struct run *run, const char *host)
{
    ARRAY_EACH (node, run->nodes)
        if (text_equal(node->host, host))
            return text_or(RECORD_ONLY(&node->records, run)->scheduler.node_name, host);
    return host;
}

static bool has_mig_slices(const struct summary *summary)
{
    ARRAY_EACH (gpu, summary->gpus)
        if (gpu->mig_slices.count)
            return true;
    return false;
}

static struct slurm_wanted wanted_by(const struct slurm_change *change, const struct slurm_job *job,
                                     const struct run *run)
{
    struct slurm_wanted wanted = SLURM_AS_BEFORE;
    wanted.may_lower_memory = slurm_may_lower_memory(job, job->summary->run.exit_code != 0);
    if (change->kind == SLURM_NODES) {
        wanted.nodes = change->amount;
    } else if (change->kind == SLURM_NODE_CPUS) {
        wanted.node_cpus = change->amount;
        /* Each task takes a CPU, even if nothing starts it. */
        if (!job->is_launched && job->nodes == 1 && job->tasks > change->amount)
            wanted.tasks = change->amount;
    } else if (change->kind == SLURM_NODE_MEMORY) {
        wanted.node_memory = change->amount;
    } else if (change->kind == SLURM_NODE_GPUS) {
        /* A finding counts the cards of one node, but every node gets the same, and Slurm counts slices. */
        bool may_need_more = change->amount > 0 && (run->nodes.count > 1 || has_mig_slices(job->summary));
        wanted.node_gpus = fmax(change->amount, may_need_more ? slurm_most_gpus_on_node(job) : 0);
    }
    wanted.whole_nodes = change->kind == SLURM_WHOLE_NODES;
    wanted.without_node = change->kind == SLURM_WITHOUT_HOST ? node_name_of(run, change->host) : NULL;
    return wanted;
}

/* Says whether the partition has too few nodes for the job, without that one and those that it already excludes. */
static bool lacks_other_nodes(const struct slurm_job *job, const char *avoided)
{
    struct name_list all = {0}, excluded = {0};
    struct error err;
    double left = 0;
    hostlist_expand(text_or(job->limits->hosts, ""), &all, &err);
    hostlist_expand(text_or(job->answer->excluded_hosts, ""), &excluded, &err);
    for (size_t i = 0; i < all.count && left < job->nodes; i++) {
        bool is_left = !text_equal(all.items[i], avoided);
        ARRAY_EACH (name, excluded)
            is_left &= !text_equal(all.items[i], *name);
        left += is_left;
    }
    bool lacks = all.count && left < job->nodes;
    name_list_free(&all);
    name_list_free(&excluded);
    return lacks;
}

/* Returns the words for a change that no option can make, or NULL. */
static const char *instead_of_options(const struct finding *finding, const struct slurm_job *job,
                                      const struct slurm_wanted *wanted, const struct run *run)
{
    bool asks_for_less = wanted->node_cpus < job->node_cpus || wanted->node_gpus * job->nodes < job->gpus;
    if (asks_for_less && finding->hosts.count < run->nodes.count)
        return "a job of its own for this node's part, since the other nodes need what they have";
    if (wanted->without_node && lacks_other_nodes(job, wanted->without_node))
        return "another partition, since this one has no other node";
    if (wanted->whole_nodes && job->limits->max_cpus_per_node < job->limits->node_cpus)
        return "another partition, since this one gives no job all of a node's CPUs";
    return NULL;
}

static void append_options(struct buffer *words, struct buffer *notes, const struct slurm_plan *plan)
{
    for (const struct slurm_part *part = plan->of; part < plan->of + REQUEST_COUNT; part++) {
        if (part->is_changed && *part->options)
            buffer_printf(words, "%s %s", words->size ? "" : "#SBATCH", part->options);
        if (part->is_changed && !strstr(buffer_text(notes), part->note))
            buffer_printf(notes, " %s", part->note);
    }
    /* Another finding may advise fewer CPUs or GPUs, which would then bring too little. */
    const struct slurm_part *memory = &plan->of[REQUEST_MEMORY];
    if (memory->is_changed && memory->unit != PER_NODE && !plan->of[REQUEST_CPUS].is_changed &&
        !plan->of[REQUEST_GPUS].is_changed)
        buffer_printf(notes, " Keep that at %s a node if the number of %s changes.", format_bytes(memory->amount).text,
                      memory->unit == PER_CPU ? "CPUs" : "GPUs");
    if (plan->replaced_options.count) {
        buffer_add(words, words->size ? "; remove any " : "remove any ");
        listing_append_names(words, &plan->replaced_options, plan->replaced_options.count);
    }
    if (!words->size)
        buffer_add(words, "by changing the request");
}

void slurm_complete_finding_advice(struct summary *summary, const struct findings *findings, const struct run *run)
{
    struct slurm_job job;
    for (size_t i = 0; i < findings->count; i++) {
        const struct finding *finding = &findings->items[i];
        const char *place = strstr(finding->advice, SLURM_CHANGE_WORDS);
        if (finding->change.kind == SLURM_NO_CHANGE || !place)
            continue;
        slurm_read_job(&job, summary, run);
        struct slurm_wanted wanted = wanted_by(&finding->change, &job, run);
        struct slurm_plan plan = slurm_plan_options(&job, &wanted);
        struct buffer words = {0}, notes = {0};
        const char *instead = instead_of_options(finding, &job, &wanted, run);
        if (instead)
            buffer_add(&words, instead);
        else
            append_options(&words, &notes, &plan);
        char **advice = &summary->findings.items[i].advice;
        free(*advice);
        *advice = xformat("%.*s%s%s%s", (int)(place - finding->advice), finding->advice, words.data, place + 1,
                          buffer_text(&notes));
        name_list_free(&plan.replaced_options);
        buffer_free(&words);
        buffer_free(&notes);
    }
}
