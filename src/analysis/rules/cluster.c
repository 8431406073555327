#include "analysis/rules/cluster.h"

#include "analysis/launch.h"
#include "analysis/spread.h"
#include "base/json.h"
#include "base/listing.h"
#include "base/text.h"
#include "base/units.h"
#include "model/records.h"

#include <math.h>
#include <stdio.h>

#define IDLE_CORES 0.05
#define WORKING_CORES 0.5
#define IDLE_BYTES_A_SECOND 1e5
#define SPINNING_CORES_A_RANK 1.2
#define MIN_BUSY_SHARE 0.5
#define MIN_LOST_SHARE 0.05
#define STRAGGLING_STALL 0.2
#define HEALTHY_STALL 0.25
#define MAX_STRAGGLING_SHARE 0.25
#define MAX_NAMED 3

struct cluster {
    struct diagnosis *diagnosis;
    const struct balance *balance;
    const struct node_load *nodes;
    size_t count;
    double wall_seconds;
    bool under_slurm;
    bool *is_explained; /* By node: a finding names it. */
};

static struct finding *add(struct cluster *cluster, const char *id, json_t *hosts)
{
    struct finding *finding = ARRAY_PUSH(cluster->diagnosis->findings);
    *finding = (struct finding){
        id, SEVERITY_WARNING, json_object(), hosts, .to = cluster->wall_seconds, .is_of_cluster = true};
    return finding;
}

static struct finding_words {
    char text[200];
} names_of(const json_t *hosts)
{
    struct finding_words words;
    struct buffer names = {0};
    old_listing_append_names(&names, hosts, MAX_NAMED);
    text_copy(words.text, sizeof(words.text), buffer_text(&names));
    buffer_free(&names);
    return words;
}

static const char *host_of(const struct cluster *cluster, size_t node)
{
    return json_string_value(cluster->nodes[node].host);
}

/* Beside GPUs that work, a node whose own all idle is unused even if its ranks spin. */
static bool is_unused(const struct cluster *cluster, const struct node_load *node, bool gpus_work)
{
    double share = node->extent.seconds * extent_scale(node->extent, cluster->wall_seconds) / cluster->wall_seconds;
    if (node->gpus > node->idle_gpus || !(node->bytes_a_second * share < IDLE_BYTES_A_SECOND) ||
        (!node->is_judged && node->extent.seconds >= SHORTEST_JUDGED_SECONDS))
        return false;
    return node->cores * share < (gpus_work && node->gpus ? SPINNING_CORES_A_RANK * (double)node->ranks : IDLE_CORES);
}

static void find_unused(struct cluster *cluster, json_t *hosts)
{
    bool gpus_work = false, cpus_work = false;
    size_t without_ranks = json_array_size(hosts);
    for (const struct node_load *node = cluster->nodes; node < cluster->nodes + cluster->count; node++) {
        gpus_work |= node->is_judged && node->gpus > node->idle_gpus;
        cpus_work |= node->is_judged && node->cores >= WORKING_CORES;
    }
    for (size_t i = 0; i < cluster->count && (gpus_work || cpus_work); i++)
        if ((cluster->is_explained[i] = is_unused(cluster, &cluster->nodes[i], gpus_work)))
            json_array_append(hosts, cluster->nodes[i].host);
    size_t unused = json_array_size(hosts), all = cluster->count + without_ranks;
    if (!unused) {
        json_decref(hosts);
        return;
    }
    struct finding *finding = add(cluster, "node_unused", hosts);
    snprintf(finding->summary, sizeof(finding->summary), "%zu of the job's %zu nodes %s: %s.", unused, all,
             unused == without_ranks ? "ran no part of this command" : "did no work", names_of(hosts).text);
    finding->priority = (double)unused / (double)all;
    finding->most_gain = finding->priority * cluster->wall_seconds;
    finding_note(finding, "unused_nodes", (double)unused);
    finding_note(finding, "working_nodes", (double)(all - unused));
    if (unused == without_ranks)
        finding_advise(finding,
                       "Unless other steps use them, start it on all with srun jobmeter run -- COMMAND, or ask for "
                       "fewer: %s.",
                       finding_ask_slurm(finding, SLURM_NODES, (double)(all - unused)));
    else
        finding_advise(
            finding, "Check that the program splits its work among all %zu ranks, or run it on only %zu node%s%s%s.",
            cluster->balance->loads->ranks.count, all - unused, PLURAL(all - unused), cluster->under_slurm ? ": " : "",
            cluster->under_slurm ? finding_ask_slurm(finding, SLURM_NODES, (double)(all - unused)) : "");
}

/* Those of the allocation on which the command did not start. With work out of sight, they may well have had some. */
static json_t *hosts_without_ranks(const struct run *run, const json_t *summary)
{
    const json_t *about = records_get(run->nodes.items[0].records, RECORD_RUN, "");
    bool sees_all = !json_array_size(json_object_get(summary, "missing_ranks")) &&
                    !json_text_at(about, "elsewhere", NULL) && run->nodes.items[0].kind == JOB_LAUNCHED &&
                    (json_text_at(about, "scheduler/node_name", NULL) || old_launch_of(&run->nodes.items[0]));
    return old_launch_hosts_not_in(run, sees_all ? json_text_at(about, "scheduler/hosts", NULL) : NULL);
}

static struct quantity words_for(const struct workloads *work, double value)
{
    return text_equal(work->unit, "seconds") ? format_duration(value)
           : text_equal(work->unit, "watts") ? format_power(value)
                                             : format_percent(value);
}

/* The share of the run that would go if the busiest had only this much. */
static double lost_share(const struct workloads *work, double even_load)
{
    return work->busy_share * fmin((work->most - even_load) / (work->most - work->idle_level), 1);
}

static void note_load(struct finding *finding, const struct workloads *work, const char *name, double value)
{
    char key[48];
    snprintf(key, sizeof(key), "%s_%s", name, work->unit);
    finding_note(finding, key, value);
}

static bool is_telling(const struct workloads *work)
{
    return work->known > 1 && (work->busy_share >= MIN_BUSY_SHARE || !text_equal(work->basis, "cpu_time"));
}

/* The stragglers, if they are few; otherwise NULL. */
static json_t *take_stragglers(struct cluster *cluster, const bool *straggles)
{
    size_t count = 0;
    for (size_t i = 0; i < cluster->count; i++)
        count += straggles[i];
    if (!count || (double)count > fmax(MAX_STRAGGLING_SHARE * (double)cluster->count, 1))
        return NULL;
    json_t *hosts = json_array();
    for (size_t i = 0; i < cluster->count; i++) {
        cluster->is_explained[i] |= straggles[i];
        if (straggles[i])
            json_array_append(hosts, cluster->nodes[i].host);
    }
    return hosts;
}

static struct finding *add_straggler(struct cluster *cluster, json_t *hosts, size_t worst, double lost)
{
    struct finding *finding = add(cluster, "straggler_node", hosts);
    finding_bound_share(finding, lost, cluster->wall_seconds);
    json_put_text(finding->evidence, "slowest_host", host_of(cluster, worst));
    finding_note(finding, "slow_nodes", (double)json_array_size(hosts));
    return finding;
}

static const char *name_to_avoid(const struct cluster *cluster, struct finding *finding, size_t node)
{
    return cluster->under_slurm ? finding_avoid_host(finding, host_of(cluster, node)) : host_of(cluster, node);
}

/* A stall holds no one up if the node is done early, has less to do, or keeps its GPUs as busy as the others do. */
static bool could_hold_others_up(const struct cluster *cluster, size_t index, double typical_load)
{
    const struct node_load *node = &cluster->nodes[index];
    const struct workloads *work = &cluster->balance->nodes;
    if (!node->is_judged || node->extent.seconds < 0.9 * cluster->wall_seconds)
        return false;
    if (!work->of || text_equal(work->basis, "cpu_time") || text_equal(node->stalled_by, STALLED_BY_GPU))
        return true;
    return text_equal(work->basis, "regions") ? work->of[index] > 1.1 * typical_load
                                              : fabs(work->of[index] / typical_load - 1) > 0.1;
}

static bool find_stalled_nodes(struct cluster *cluster, bool *straggles, double typical_load)
{
    double *shares = xcalloc(cluster->count, sizeof(double));
    for (size_t i = 0; i < cluster->count; i++)
        shares[i] = cluster->nodes[i].is_judged && !cluster->is_explained[i] ? cluster->nodes[i].stalled_share : NAN;
    double typical = values_median(shares, cluster->count), most = 0;
    size_t worst = 0;
    for (size_t i = 0; i < cluster->count; i++) {
        straggles[i] = typical < HEALTHY_STALL && shares[i] >= typical + STRAGGLING_STALL &&
                       could_hold_others_up(cluster, i, typical_load);
        worst = straggles[i] && shares[i] > most ? i : worst;
        most = straggles[i] ? fmax(most, shares[i]) : most;
    }
    free(shares);
    json_t *hosts = take_stragglers(cluster, straggles);
    if (!hosts)
        return false;
    struct finding *finding = add_straggler(cluster, hosts, worst, most - typical);
    snprintf(finding->summary, sizeof(finding->summary),
             "Node %.*s lost %s of its time to %s, and a typical node %s, so the others probably waited for it.",
             TEXT_AT_MOST(100, host_of(cluster, worst)), format_percent(100 * most).text,
             cluster->nodes[worst].stalled_by, format_percent(100 * typical).text);
    json_put_text(finding->evidence, "cause", cluster->nodes[worst].stalled_by);
    finding_note(finding, "stalled_percent", 100 * most);
    finding_note(finding, "typical_stalled_percent", 100 * typical);
    finding_advise(finding, "Check that it has no more ranks than the others, and no other work. If so, %s%.*s.",
                   cluster->under_slurm ? "avoid it with " : "run without ",
                   TEXT_AT_MOST(100, name_to_avoid(cluster, finding, worst)));
    return true;
}

/* With one rank on it, a slow node cannot be told from a rank that has more to do. */
static void find_slow_nodes(struct cluster *cluster, bool *straggles, double typical)
{
    const struct workloads *work = &cluster->balance->nodes, *ranks = &cluster->balance->ranks;
    if (!is_telling(work) || !(typical > work->idle_level) || lost_share(work, typical) < MIN_LOST_SHARE)
        return;
    for (size_t i = 0; i < cluster->count; i++)
        straggles[i] = cluster->nodes[i].ranks > 1 && typical < BALANCED * work->of[i];
    for (size_t i = 0; i < ranks->count; i++) {
        size_t node = cluster->balance->loads->ranks.items[i].node;
        straggles[node] &= ranks->of[i] > fmax(1.1 * typical, BALANCED * work->of[node]);
    }
    json_t *hosts = straggles[work->busiest] ? take_stragglers(cluster, straggles) : NULL;
    if (!hosts)
        return;
    const char *host = host_of(cluster, work->busiest);
    struct finding *finding = add_straggler(cluster, hosts, work->busiest, lost_share(work, typical));
    snprintf(finding->summary, sizeof(finding->summary),
             "Every rank on %.*s was busier than a typical one: they averaged %s of %s, against %s.",
             TEXT_AT_MOST(100, host), words_for(work, work->most).text, basis_words(work->basis),
             words_for(work, typical).text);
    json_put_text(finding->evidence, "basis", work->basis);
    note_load(finding, work, "slowest", work->most);
    note_load(finding, work, "typical", typical);
    finding_advise(finding, "Run once %s%.*s. If the same ranks are still slow, they have more work: split it evenly.",
                   cluster->under_slurm ? "with " : "without ",
                   TEXT_AT_MOST(100, name_to_avoid(cluster, finding, work->busiest)));
}

static void find_stragglers(struct cluster *cluster)
{
    const struct workloads *work = &cluster->balance->nodes;
    double *loads = xcalloc(cluster->count, sizeof(double));
    bool *straggles = xcalloc(cluster->count, sizeof(bool));
    for (size_t i = 0; i < cluster->count; i++)
        loads[i] = work->of && !cluster->is_explained[i] ? work->of[i] : NAN;
    double typical = values_median(loads, cluster->count);
    if (!find_stalled_nodes(cluster, straggles, typical))
        find_slow_nodes(cluster, straggles, typical);
    free(loads);
    free(straggles);
}

/* Among the ranks of the nodes that no other finding explains. */
static void find_imbalance(struct cluster *cluster)
{
    const struct rank_load *ranks = cluster->balance->loads->ranks.items;
    struct workloads work = cluster->balance->ranks;
    if (!work.of)
        return;
    double most = work.most;
    work.of = xmemdup(work.of, work.count * sizeof(double));
    for (size_t i = 0; i < work.count; i++)
        work.of[i] = cluster->is_explained[ranks[i].node] ? NAN : work.of[i];
    workloads_measure(&work);
    work.busy_share *= work.most / most;
    double balance = workloads_balance(&work), lost = lost_share(&work, work.mean);
    free(work.of);
    if (!is_telling(&work) || !(balance < BALANCED) || !(lost >= MIN_LOST_SHARE))
        return;
    const struct rank_load *busiest = &ranks[work.busiest];
    struct finding *finding = add(cluster, "rank_imbalance", json_pack("[O]", cluster->nodes[busiest->node].host));
    snprintf(finding->summary, sizeof(finding->summary),
             "The ranks shared the work unevenly: rank %d%s%.*s had %s of %s, the mean was %s, and rank %d had %s.",
             busiest->number, cluster->count > 1 ? " on " : "",
             TEXT_AT_MOST(100, cluster->count > 1 ? host_of(cluster, busiest->node) : ""),
             words_for(&work, work.most).text, basis_words(work.basis), words_for(&work, work.mean).text,
             ranks[work.idlest].number, words_for(&work, work.least).text);
    finding_bound_share(finding, lost, cluster->wall_seconds);
    json_put_text(finding->evidence, "basis", work.basis);
    finding_note(finding, "balance", balance);
    finding_note(finding, "busiest_rank", busiest->number);
    note_load(finding, &work, "most", work.most);
    note_load(finding, &work, "mean", work.mean);
    note_load(finding, &work, "least", work.least);
    finding_advise(finding,
                   "Move about %s of rank %d's work to the others: split by cost and not by count, or hand out small "
                   "pieces on demand.%s",
                   format_percent(100 * (1 - balance)).text, busiest->number,
                   cluster->count > 1 ? " If its work is the same as theirs, try another node." : "");
}

void find_cluster_problems(struct diagnosis *diagnosis, const struct balance *balance, const struct run *run,
                           const json_t *summary)
{
    if (diagnosis->why_unjudged || run->nodes.items[0].source)
        return;
    struct cluster cluster = {diagnosis,
                              balance,
                              balance->loads->nodes.items,
                              balance->loads->nodes.count,
                              balance->wall_seconds,
                              text_equal(json_text_at(summary, "run/scheduler/name", ""), "slurm"),
                              xcalloc(balance->loads->nodes.count, sizeof(bool))};
    find_unused(&cluster, hosts_without_ranks(run, summary));
    find_stragglers(&cluster);
    find_imbalance(&cluster);
    free(cluster.is_explained);
}
