/* The finding about a few nodes for which the others wait. */
#include "analysis/rules/rank_difference.h"
#include "analysis/spread.h"
#include "base/text.h"

#include <math.h>

#define STRAGGLING_STALL 0.2
#define HEALTHY_STALL 0.25
#define MAX_STRAGGLING_SHARE 0.25

static const char *const stall_words[] = {
    [STALL_CPU_WAIT] = "waiting for a core",   [STALL_STOLEN_CPU] = "other virtual machines",
    [STALL_STORAGE] = "waiting for storage",   [STALL_MEMORY] = "waiting for memory",
    [STALL_THROTTLED_GPU] = "a throttled GPU",
};

/* Gives the stragglers if they are few, and otherwise none. */
static struct name_list take_stragglers(struct run_evidence *seen, const bool *straggles)
{
    struct name_list hosts = {0};
    size_t count = 0;
    for (size_t i = 0; i < seen->node_count; i++)
        count += straggles[i];
    if (!count || (double)count > fmax(MAX_STRAGGLING_SHARE * (double)seen->node_count, 1))
        return hosts;
    for (size_t i = 0; i < seen->node_count; i++) {
        seen->is_explained[i] |= straggles[i];
        if (straggles[i])
            name_list_add(&hosts, seen->nodes[i].host);
    }
    return hosts;
}

static void note_slowest(struct finding *finding, const struct run_evidence *seen, size_t worst, double lost)
{
    finding_bound_share(finding, lost, seen->wall_seconds);
    text_set(&finding->evidence.slowest_host, seen->nodes[worst].host);
    finding->evidence.slow_nodes = (double)finding->hosts.count;
}

static const char *name_to_avoid(const struct run_evidence *seen, struct finding *finding, size_t node)
{
    return seen->under_slurm ? finding_avoid_host(finding, seen->nodes[node].host) : seen->nodes[node].host;
}

/* A stall holds no one up if the node is done early, has less to do, or keeps its GPUs as busy as the others do. */
static bool could_hold_others_up(const struct run_evidence *seen, size_t index, double typical_load)
{
    const struct node_load *node = &seen->nodes[index];
    const struct workloads *work = &seen->balance->nodes;
    if (!node->is_judged || node->extent.seconds < 0.9 * seen->wall_seconds)
        return false;
    if (!work->of || work->basis == BASIS_CPU_TIME || work->basis == BASIS_PROFILE ||
        node->stalled_by == STALL_THROTTLED_GPU)
        return true;
    return work->basis == BASIS_REGIONS ? work->of[index] > 1.1 * typical_load
                                        : fabs(work->of[index] / typical_load - 1) > 0.1;
}

static bool find_stalled_nodes(struct run_evidence *seen, bool *straggles, double typical_load)
{
    double *shares = xcalloc(seen->node_count, sizeof(double));
    for (size_t i = 0; i < seen->node_count; i++)
        shares[i] = seen->nodes[i].is_judged && !seen->is_explained[i] ? seen->nodes[i].stalled_share : NAN;
    double typical = values_median(shares, seen->node_count), most = 0;
    size_t worst = 0;
    for (size_t i = 0; i < seen->node_count; i++) {
        straggles[i] = typical < HEALTHY_STALL && shares[i] >= typical + STRAGGLING_STALL &&
                       could_hold_others_up(seen, i, typical_load);
        worst = straggles[i] && shares[i] > most ? i : worst;
        most = straggles[i] ? fmax(most, shares[i]) : most;
    }
    free(shares);
    struct name_list hosts = take_stragglers(seen, straggles);
    if (!hosts.count)
        return false;
    struct finding *finding = run_finding_add(
        seen, hosts,
        "Node %.*s lost %s of its time to %s, and a typical node %s, so the others probably waited for it.",
        TEXT_AT_MOST(100, seen->nodes[worst].host), format_percent(100 * most).text,
        stall_words[seen->nodes[worst].stalled_by], format_percent(100 * typical).text);
    note_slowest(finding, seen, worst, most - typical);
    text_set(&finding->evidence.cause, stall_words[seen->nodes[worst].stalled_by]);
    finding->evidence.stalled_percent = 100 * most;
    finding->evidence.typical_stalled_percent = 100 * typical;
    const char *avoided = name_to_avoid(seen, finding, worst);
    finding_advise(finding, "Check that it has no more ranks than the others, and no other work. If so, %s%.*s.",
                   seen->under_slurm ? "avoid it with " : "run without ", TEXT_AT_MOST(100, avoided));
    return true;
}

/* With one rank on it, a slow node cannot be told from a rank that has more to do. */
static void find_slow_nodes(struct run_evidence *seen, bool *straggles, double typical)
{
    const struct workloads *work = &seen->balance->nodes, *ranks = &seen->balance->ranks;
    if (!workloads_can_show_imbalance(work) || !(typical > work->idle_level) ||
        workloads_lost_share(work, typical) < MIN_LOST_SHARE)
        return;
    for (size_t i = 0; i < seen->node_count; i++)
        straggles[i] = seen->nodes[i].ranks > 1 && typical < BALANCED * work->of[i];
    for (size_t i = 0; i < ranks->count; i++) {
        size_t node = seen->balance->loads->ranks.items[i].node;
        straggles[node] &= ranks->of[i] > fmax(1.1 * typical, BALANCED * work->of[node]);
    }
    if (!straggles[work->busiest])
        return;
    struct name_list hosts = take_stragglers(seen, straggles);
    if (!hosts.count)
        return;
    const char *host = seen->nodes[work->busiest].host;
    struct finding *finding = run_finding_add(
        seen, hosts, "Every rank on %.*s was busier than a typical one: they averaged %s of %s, against %s.",
        TEXT_AT_MOST(100, host), workloads_format(work, work->most).text, load_basis_label(work->basis),
        workloads_format(work, typical).text);
    note_slowest(finding, seen, work->busiest, workloads_lost_share(work, typical));
    struct evidence *evidence = &finding->evidence;
    evidence->basis = work->basis;
    workloads_store(work, work->most, &evidence->slowest_seconds, &evidence->slowest_watts, &evidence->slowest_percent);
    workloads_store(work, typical, &evidence->typical_seconds, &evidence->typical_watts, &evidence->typical_percent);
    finding_tell_difference(finding, seen, rank_difference_on(seen, &seen->nodes[work->busiest], false), false);
    const char *avoided = name_to_avoid(seen, finding, work->busiest);
    finding_advise(finding, "Run once %s%.*s. If the same ranks are still slow, they have more work: split it evenly.",
                   seen->under_slurm ? "with " : "without ", TEXT_AT_MOST(100, avoided));
}

void find_stragglers(struct run_evidence *seen)
{
    const struct workloads *work = &seen->balance->nodes;
    double *loads = xcalloc(seen->node_count, sizeof(double));
    bool *straggles = xcalloc(seen->node_count, sizeof(bool));
    for (size_t i = 0; i < seen->node_count; i++)
        loads[i] = work->of && !seen->is_explained[i] ? work->of[i] : NAN;
    double typical = values_median(loads, seen->node_count);
    if (!find_stalled_nodes(seen, straggles, typical))
        find_slow_nodes(seen, straggles, typical);
    free(loads);
    free(straggles);
}
