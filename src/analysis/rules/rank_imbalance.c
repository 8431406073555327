/* The finding about ranks that share the work unevenly. */
#include "analysis/rules/rank_difference.h"
#include "base/text.h"

#include <math.h>
#include <stdio.h>

/* Phases replace the totals if they show this many times the loss. */
#define MIN_GAIN_FROM_PHASES 1.3
#define MANAGER_RECEIVING_SHARE 0.75
/* The others have no real part in code of which they run less than this share. */
#define SERIAL_SHARE 0.1

/* A party is a rank, or one of the processes that a launcher started under one jobmeter. */
struct party {
    int number;
    uint32_t pid;
    const struct node_load *node;
};

struct imbalance {
    struct workloads work; /* Its `of` is freed. */
    struct party busiest, idlest;
    double lost_share;
};

struct party_name {
    char text[140];
};

static struct party_name name_of(const struct run_evidence *seen, struct party party, bool with_host)
{
    struct party_name name;
    bool has_host = with_host && seen->node_count > 1;
    snprintf(name.text, sizeof(name.text), "%s %d%s%.*s", party.pid ? "process" : "rank",
             party.pid ? (int)party.pid : party.number, has_host ? " on " : "",
             TEXT_AT_MOST(100, has_host ? party.node->host : ""));
    return name;
}

static struct party timed_party(const struct node_load *node, size_t index)
{
    return (struct party){node->waits.ranks.items[index].number, node->waits.ranks.items[index].pid, node};
}

/* Leaves out the parties without a node, and those on nodes that another finding explains. It frees `work.of`. */
static struct imbalance imbalance_among(const struct run_evidence *seen, struct workloads work,
                                        const struct party *parties)
{
    if (!work.of || !parties) {
        free(work.of);
        return (struct imbalance){0};
    }
    double most = work.most;
    for (size_t i = 0; i < work.count; i++)
        work.of[i] = parties[i].node && !seen->is_explained[parties[i].node - seen->nodes] ? work.of[i] : NAN;
    workloads_measure(&work);
    work.busy_share *= work.most / most;
    free(work.of);
    work.of = NULL;
    double lost = workloads_can_show_imbalance(&work) ? workloads_lost_share(&work, work.mean) : 0;
    return (struct imbalance){work, parties[work.busiest], parties[work.idlest], lost};
}

static double balance_of(const struct imbalance *imbalance)
{
    return imbalance->work.mean / imbalance->work.most;
}

static bool is_uneven(const struct imbalance *imbalance)
{
    return balance_of(imbalance) < BALANCED && imbalance->lost_share >= MIN_LOST_SHARE;
}

static struct imbalance by_load_balance(const struct run_evidence *seen)
{
    struct workloads work = seen->balance->ranks;
    if (!work.of || work.basis == BASIS_PROFILE)
        return (struct imbalance){0};
    ARRAY(struct party) parties = {0};
    ARRAY_EACH (rank, seen->balance->loads->ranks)
        *ARRAY_PUSH(parties) = (struct party){rank->number, 0, &seen->nodes[rank->node]};
    work.of = xmemdup(work.of, work.count * sizeof(double));
    struct imbalance imbalance = imbalance_among(seen, work, parties.items);
    free(parties.items);
    return is_uneven(&imbalance) ? imbalance : (struct imbalance){0};
}

/* One rank that hands out work to several others waits for their messages by design. Returns it, or NULL. */
static const struct timed_rank *find_manager(const struct run_evidence *seen)
{
    const struct timed_rank *manager = NULL;
    size_t receivers = 0, all = 0;
    ARRAY_EACH (node, seen->balance->loads->nodes)
        ARRAY_EACH (rank, node->waits.ranks) {
            bool receives = rank->receiving > MANAGER_RECEIVING_SHARE * rank->seconds;
            manager = receives ? rank : manager;
            receivers += receives;
            all++;
        }
    return receivers == 1 && all > 2 ? manager : NULL;
}

/* A rank may only have got less of a busy machine, so the loss must also show with equal shares of it. */
static struct imbalance by_profile(const struct run_evidence *seen)
{
    const struct loads *loads = seen->balance->loads;
    const struct timed_rank *manager = find_manager(seen);
    ARRAY(struct party) parties = {0};
    ARRAY_EACH (node, loads->nodes)
        for (size_t i = 0; i < node->waits.ranks.count; i++)
            *ARRAY_PUSH(parties) = &node->waits.ranks.items[i] == manager ? (struct party){0} : timed_party(node, i);
    struct imbalance work =
        imbalance_among(seen, workloads_by_profile(loads, seen->wall_seconds, false), parties.items);
    struct workloads as_it_was = workloads_by_profile(loads, seen->wall_seconds, true);
    double slowest = as_it_was.of ? as_it_was.of[work.work.busiest] : 0;
    double mean = imbalance_among(seen, as_it_was, parties.items).work.mean;
    free(parties.items);
    work.lost_share = fmin(work.lost_share, (slowest - mean) / seen->wall_seconds);
    /* Two ranks can lose much of the run, and still have a balance above the usual limit. */
    bool is_notable = is_uneven(&work) || work.lost_share >= WARNING_SHARE;
    return is_notable && work.busiest.node &&
                   work.lost_share > chance_excess(work.work.known, work.busiest.node->waits.samples)
               ? work
               : (struct imbalance){0};
}

static const struct node_load *node_with_worst_phases(const struct run_evidence *seen)
{
    const struct node_load *worst = NULL;
    for (const struct node_load *node = seen->nodes; node < seen->nodes + seen->node_count; node++)
        if (!seen->is_explained[node - seen->nodes] && node->waits.phases.slow_ranks > 1 &&
            (!worst || node->waits.phases.lost_seconds > worst->waits.phases.lost_seconds))
            worst = node;
    return find_manager(seen) ? NULL : worst;
}

static struct finding *add_finding(struct run_evidence *seen, struct party slowest, double lost_share)
{
    struct name_list hosts = {0};
    name_list_add(&hosts, slowest.node->host);
    struct finding *finding = run_finding_add(seen, hosts, "%s", "");
    finding_bound_share(finding, lost_share, seen->wall_seconds);
    finding->evidence.busiest_rank = slowest.pid ? NO_INTEGER : slowest.number;
    return finding;
}

static void report_phases(struct run_evidence *seen, const struct node_load *node)
{
    const struct uneven_phases *phases = &node->waits.phases;
    struct party first = timed_party(node, phases->slowest[0]), second = timed_party(node, phases->slowest[1]);
    struct finding *finding = add_finding(seen, first, fmin(phases->lost_seconds / seen->wall_seconds, 1));
    finding->from = phases->from;
    finding->to = fmin(phases->to, seen->wall_seconds);
    finding->likely_gain = phases->lost_seconds;
    finding->evidence.basis = BASIS_PROFILE;
    finding->evidence.balance = 1 - phases->lost_seconds / phases->seconds;
    finding->evidence.affected_seconds = phases->seconds;
    finding_say(finding, "For %s the ranks shared the work unevenly, and the slow one changed: mostly it was %s or %s.",
                format_duration(phases->seconds).text, name_of(seen, first, false).text,
                name_of(seen, second, true).text);
    finding_tell_difference(finding, seen, rank_difference_on(seen, node, true), true);
    finding_advise(finding, "Split the work anew in each phase, by cost and not by count, or hand out small pieces on "
                            "demand.");
}

static void report_totals(struct run_evidence *seen, const struct imbalance *imbalance)
{
    const struct workloads *work = &imbalance->work;
    struct party busiest = imbalance->busiest;
    struct finding *finding = add_finding(seen, busiest, imbalance->lost_share);
    finding_say(finding, "The ranks shared the work unevenly: %s had %s of %s, the mean was %s, and %s had %s.",
                name_of(seen, busiest, true).text, workloads_format(work, work->most).text,
                load_basis_label(work->basis), workloads_format(work, work->mean).text,
                name_of(seen, imbalance->idlest, false).text, workloads_format(work, work->least).text);
    struct evidence *evidence = &finding->evidence;
    evidence->basis = work->basis;
    evidence->balance = balance_of(imbalance);
    workloads_store(work, work->most, &evidence->most_seconds, &evidence->most_watts, &evidence->most_percent);
    workloads_store(work, work->mean, &evidence->mean_seconds, &evidence->mean_watts, &evidence->mean_percent);
    workloads_store(work, work->least, &evidence->least_seconds, &evidence->least_watts, &evidence->least_percent);
    /* Power and SM activity do not grow in proportion to the work. */
    if (work->unit == UNIT_SECONDS || work->basis == BASIS_GPU_UTILIZATION)
        finding->likely_gain = imbalance->lost_share * seen->wall_seconds;

    const struct rank_waits *waits = &busiest.node->waits;
    struct party described = waits->lines.count ? timed_party(busiest.node, waits->slowest) : (struct party){-1};
    struct rank_difference difference = {0};
    if (described.number == busiest.number && described.pid == busiest.pid)
        difference = rank_difference_on(seen, busiest.node, false);
    finding_tell_difference(finding, seen, difference, false);
    if (difference.line && difference.others_seconds < SERIAL_SHARE * difference.slow_seconds / (double)work->known)
        finding_advise(finding, "Split the work of %s among all ranks, or let the others go on meanwhile.",
                       difference.line->name);
    else
        finding_advise(finding,
                       "Move about %s of %s's work to the others: split by cost and not by count, or hand out small "
                       "pieces on demand.%s",
                       format_percent(100 * (1 - evidence->balance)).text, name_of(seen, busiest, false).text,
                       seen->node_count > 1 ? " If its work is the same as theirs, try another node." : "");
}

void find_rank_imbalance(struct run_evidence *seen)
{
    struct imbalance imbalance = by_load_balance(seen);
    if (!imbalance.busiest.node)
        imbalance = by_profile(seen);
    const struct node_load *node = node_with_worst_phases(seen);
    double in_phases = node ? node->waits.phases.lost_seconds / seen->wall_seconds : 0;
    if (node && in_phases >= fmax(WARNING_SHARE, MIN_GAIN_FROM_PHASES * imbalance.lost_share))
        report_phases(seen, node);
    else if (imbalance.busiest.node)
        report_totals(seen, &imbalance);
}
