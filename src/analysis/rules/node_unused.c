/* The finding about nodes of a job that did no work. */
#include "analysis/launch.h"
#include "analysis/rules/run_evidence.h"
#include "base/listing.h"
#include "base/text.h"

#define IDLE_CORES 0.05
#define WORKING_CORES 0.5
#define IDLE_BYTES_A_SECOND 1e5
#define SPINNING_CORES_A_RANK 1.2
#define MAX_NAMED 3

/* Gives the allocation's nodes on which the command did not start. With work out of sight, they may have had some. */
static struct name_list hosts_without_ranks(const struct run_evidence *seen)
{
    const struct node *first = &seen->run->nodes.items[0];
    const struct run_record *about = RECORD_ONLY(&first->records, run);
    bool sees_all = !seen->summary->missing_ranks.count && !about->elsewhere && first->kind == JOB_LAUNCHED &&
                    (about->scheduler.node_name || launch_of(first)->exists);
    return launch_hosts_not_in(seen->run, sees_all ? about->scheduler.hosts : NULL);
}

/* Beside GPUs that work, a node whose own all idle is unused even if its ranks spin. */
static bool is_unused(const struct run_evidence *seen, const struct node_load *node, bool gpus_work)
{
    double share = node->extent.seconds * extent_scale(node->extent, seen->wall_seconds) / seen->wall_seconds;
    if (node->gpus > node->idle_gpus || !(node->bytes_a_second * share < IDLE_BYTES_A_SECOND) ||
        (!node->is_judged && node->extent.seconds >= SHORTEST_JUDGED_SECONDS))
        return false;
    return node->cores * share < (gpus_work && node->gpus ? SPINNING_CORES_A_RANK * (double)node->ranks : IDLE_CORES);
}

void find_unused_nodes(struct run_evidence *seen)
{
    struct name_list hosts = hosts_without_ranks(seen);
    bool gpus_work = false, cpus_work = false;
    size_t without_ranks = hosts.count;
    for (const struct node_load *node = seen->nodes; node < seen->nodes + seen->node_count; node++) {
        gpus_work |= node->is_judged && node->gpus > node->idle_gpus;
        cpus_work |= node->is_judged && node->cores >= WORKING_CORES;
    }
    for (size_t i = 0; i < seen->node_count && (gpus_work || cpus_work); i++)
        if ((seen->is_explained[i] = is_unused(seen, &seen->nodes[i], gpus_work)))
            name_list_add(&hosts, seen->nodes[i].host);
    size_t unused = hosts.count, all = seen->node_count + without_ranks;
    if (!unused)
        return;
    struct buffer names = {0};
    listing_append_names(&names, &hosts, MAX_NAMED);
    struct finding *finding = run_finding_add(seen, hosts, "%zu of the job's %zu nodes %s: %.*s.", unused, all,
                                              unused == without_ranks ? "ran no part of this command" : "did no work",
                                              TEXT_AT_MOST(199, buffer_text(&names)));
    buffer_free(&names);
    finding->priority = (double)unused / (double)all;
    finding->most_gain = finding->priority * seen->wall_seconds;
    finding->evidence.unused_nodes = (double)unused;
    finding->evidence.working_nodes = (double)(all - unused);
    if (unused == without_ranks)
        finding_advise(finding,
                       "Unless other steps use them, start it on all with srun jobmeter run -- COMMAND, or ask for "
                       "fewer: %s.",
                       finding_ask_slurm(finding, SLURM_NODES, (double)(all - unused)));
    else
        finding_advise(
            finding, "Check that the program splits its work among all %zu ranks, or run it on only %zu node%s%s%s.",
            seen->balance->loads->ranks.count, all - unused, PLURAL(all - unused), seen->under_slurm ? ": " : "",
            seen->under_slurm ? finding_ask_slurm(finding, SLURM_NODES, (double)(all - unused)) : "");
}
