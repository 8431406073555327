/* The finding about ranks that share the work unevenly. */
#include "analysis/rules/run_evidence.h"
#include "base/text.h"

#include <math.h>

/* It looks only at the nodes that no other finding explains. */
void find_rank_imbalance(struct run_evidence *seen)
{
    const struct rank_load *ranks = seen->balance->loads->ranks.items;
    struct workloads work = seen->balance->ranks;
    if (!work.of)
        return;
    double most = work.most;
    work.of = xmemdup(work.of, work.count * sizeof(double));
    for (size_t i = 0; i < work.count; i++)
        work.of[i] = seen->is_explained[ranks[i].node] ? NAN : work.of[i];
    workloads_measure(&work);
    work.busy_share *= work.most / most;
    double balance = workloads_balance(&work), lost = workloads_lost_share(&work, work.mean);
    free(work.of);
    if (!workloads_can_show_imbalance(&work) || !(balance < BALANCED) || !(lost >= MIN_LOST_SHARE))
        return;
    const struct rank_load *busiest = &ranks[work.busiest];
    struct name_list hosts = {0};
    name_list_add(&hosts, seen->nodes[busiest->node].host);
    struct finding *finding = run_finding_add(
        seen, hosts,
        "The ranks shared the work unevenly: rank %d%s%.*s had %s of %s, the mean was %s, and rank %d had %s.",
        busiest->number, seen->node_count > 1 ? " on " : "",
        TEXT_AT_MOST(100, seen->node_count > 1 ? seen->nodes[busiest->node].host : ""),
        workloads_format(&work, work.most).text, load_basis_label(work.basis), workloads_format(&work, work.mean).text,
        ranks[work.idlest].number, workloads_format(&work, work.least).text);
    finding_bound_share(finding, lost, seen->wall_seconds);
    struct evidence *evidence = &finding->evidence;
    evidence->basis = work.basis;
    evidence->balance = balance;
    evidence->busiest_rank = busiest->number;
    workloads_store(&work, work.most, &evidence->most_seconds, &evidence->most_watts, &evidence->most_percent);
    workloads_store(&work, work.mean, &evidence->mean_seconds, &evidence->mean_watts, &evidence->mean_percent);
    workloads_store(&work, work.least, &evidence->least_seconds, &evidence->least_watts, &evidence->least_percent);
    finding_advise(finding,
                   "Move about %s of rank %d's work to the others: split by cost and not by count, or hand out small "
                   "pieces on demand.%s",
                   format_percent(100 * (1 - balance)).text, busiest->number,
                   seen->node_count > 1 ? " If its work is the same as theirs, try another node." : "");
}
