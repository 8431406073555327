#include "analysis/balance.h"

#include "analysis/spread.h"
#include "base/memory.h"

#include <math.h>

#define MIN_WATCHED_SHARE 0.5
#define EVEN 0.9
/* A later basis must show this much more to replace an earlier one. */
#define MIN_BALANCE_DIFFERENCE 0.05
/* Less than this is the cost of waking up, or of starting among many others. */
#define MIN_CPU_SECONDS 1.0
#define MIN_CPU_SHARE 0.01
/* Ranks that hardly communicate are better compared by their CPU time, which is exact. */
#define MIN_WAITING_SHARE 0.02

double extent_scale(struct extent extent, double wall_seconds)
{
    if (extent.is_whole)
        return 1;
    return extent.seconds > 0 && extent.seconds >= MIN_WATCHED_SHARE * wall_seconds ? wall_seconds / extent.seconds
                                                                                    : NAN;
}

void workloads_measure(struct workloads *workloads)
{
    struct value_spread spread = value_spread_empty();
    for (size_t i = 0; i < workloads->count; i++) {
        double work = workloads->of[i];
        if (!isfinite(work))
            continue;
        workloads->busiest = !spread.count || work > spread.maximum ? i : workloads->busiest;
        workloads->idlest = !spread.count || work < spread.minimum ? i : workloads->idlest;
        value_spread_add(&spread, work);
    }
    workloads->known = spread.count;
    workloads->mean = spread.mean;
    workloads->most = spread.maximum;
    workloads->least = spread.minimum;
}

const char *load_basis_label(enum load_basis basis)
{
    return load_basis_choices()->items[basis].label;
}

double workloads_balance(const struct workloads *workloads)
{
    return workloads->of && workloads->known > 1 && workloads->most > 0 ? workloads->mean / workloads->most : NAN;
}

/* Keeps the one that shows the imbalance, since waiting can hide it from either, and frees the other. */
static void keep_less_balanced(struct workloads *kept, struct workloads other)
{
    double balance = workloads_balance(&other);
    bool replaces = !isnan(balance) && !(balance >= workloads_balance(kept) - MIN_BALANCE_DIFFERENCE);
    free(replaces ? kept->of : other.of);
    if (replaces)
        *kept = other;
}

typedef const struct gpu_load *gpu_load_at(const struct loads *loads, size_t index);

static const struct gpu_load *gpu_at(const struct loads *loads, size_t index)
{
    return &loads->gpus.items[index];
}

static const struct gpu_load *gpu_of_rank_at(const struct loads *loads, size_t index)
{
    return &loads->ranks.items[index].gpu;
}

/* Gives none unless all have this measure. Power is compared only among cards of one kind. */
static struct workloads by_gpu_measure(const struct balance *balance, gpu_load_at *at, size_t count,
                                       enum gpu_measure measure)
{
    static const enum load_basis bases[] = {BASIS_GPU_UTILIZATION, BASIS_SM_ACTIVITY, BASIS_GPU_POWER};
    bool is_power = measure == GPU_BY_POWER;
    double limit = count ? at(balance->loads, 0)->limit_watts : NAN;
    struct workloads work = {xcalloc(count, sizeof(double)), count, .basis = bases[measure],
                             .unit = is_power ? UNIT_WATTS : UNIT_PERCENT,
                             .idle_level = is_power ? IDLE_POWER_SHARE * limit : 0};
    for (size_t i = 0; i < count; i++) {
        const struct gpu_load *gpu = at(balance->loads, i);
        double share = gpu->extent.seconds * extent_scale(gpu->extent, balance->wall_seconds) / balance->wall_seconds;
        work.of[i] = gpu->of[measure] * share + work.idle_level * (1 - share);
        if (!isnan(share) && (isnan(gpu->of[measure]) || (is_power && !(fabs(gpu->limit_watts - limit) < 1)))) {
            free(work.of);
            return (struct workloads){0};
        }
    }
    workloads_measure(&work);
    work.busy_share = measure == GPU_BY_USE ? work.most / 100 : 1;
    return work;
}

/* A GPU that waits for another spins at 100%, and only its multiprocessors or its power give it away. */
static struct workloads by_gpus(const struct balance *balance, gpu_load_at *at, size_t count)
{
    struct workloads work = by_gpu_measure(balance, at, count, GPU_BY_USE);
    if (!(work.most > GPU_IDLE_PERCENT)) {
        free(work.of);
        return (struct workloads){0};
    }
    if (workloads_balance(&work) >= EVEN) {
        struct workloads finer = by_gpu_measure(balance, at, count, GPU_BY_SM_ACTIVITY);
        finer = finer.of ? finer : by_gpu_measure(balance, at, count, GPU_BY_POWER);
        finer.busy_share = work.busy_share;
        keep_less_balanced(&work, finer);
    }
    return work;
}

/* A rank counts up to the cores that a typical one can keep busy, so that rank 0's helper threads are no load. */
static struct workloads by_cpu_time(const struct balance *balance)
{
    const struct rank_load *ranks = balance->loads->ranks.items;
    size_t count = balance->loads->ranks.count;
    struct workloads work = {xcalloc(count, sizeof(double)), count, .basis = BASIS_CPU_TIME, .unit = UNIT_SECONDS};
    for (size_t i = 0; i < count; i++)
        work.of[i] = fmax(ranks[i].peak_cores, ranks[i].demand_cores);
    double width = fmax(round(values_median(work.of, count)), 1);
    for (size_t i = 0; i < count; i++)
        work.of[i] = (ranks[i].demand_cores > width ? width : ranks[i].demand_cores) * ranks[i].extent.seconds *
                     extent_scale(ranks[i].extent, balance->wall_seconds);
    workloads_measure(&work);
    work.busy_share = fmin(work.most / balance->wall_seconds, 1);
    if (work.most < MIN_CPU_SECONDS || work.busy_share < MIN_CPU_SHARE) {
        free(work.of);
        return (struct workloads){0};
    }
    return work;
}

/* Returns the wall time that a second on a CPU took the mean rank, or less if a rank's work would then not fit. */
static double common_slowdown(const struct loads *loads)
{
    double ran = 0, queued = 0, limit = INFINITY;
    ARRAY_EACH (node, loads->nodes)
        ARRAY_EACH (rank, node->waits.ranks) {
            if (isnan(rank->waiting) || !(rank->ran > 0))
                continue;
            ran += rank->ran;
            queued += rank->queued;
            limit = fmin(limit, 1 + (rank->queued + rank->waiting) / rank->ran);
        }
    return ran > 0 ? fmin(1 + queued / ran, limit) : 1;
}

struct workloads workloads_by_profile(const struct loads *loads, double wall_seconds, bool as_it_was)
{
    ARRAY(double) of = {0};
    double most_waiting = 0, most_busy = 0, slowdown = common_slowdown(loads);
    ARRAY_EACH (node, loads->nodes)
        ARRAY_EACH (rank, node->waits.ranks) {
            double scale = extent_scale((struct extent){rank->seconds, rank->is_whole}, wall_seconds);
            double busy = (rank->seconds - rank->waiting) * scale;
            *ARRAY_PUSH(of) = as_it_was ? busy : busy + (rank->ran * (slowdown - 1) - rank->queued) * scale;
            most_waiting = fmax(most_waiting, rank->waiting);
            most_busy = fmax(most_busy, busy);
        }
    struct workloads work = {of.items, of.count, .basis = BASIS_PROFILE, .unit = UNIT_SECONDS};
    workloads_measure(&work);
    work.busy_share = fmin(most_busy / wall_seconds, 1);
    if (most_waiting >= MIN_WAITING_SHARE * wall_seconds && work.known > 1)
        return work;
    free(work.of);
    return (struct workloads){0};
}

/* Returns the worst quality of any rank's time of waiting. */
static struct figure quality_of_waits(const struct loads *loads)
{
    struct figure worst = figure_measured(0);
    ARRAY_EACH (rank, loads->ranks)
        worst = figure_no_better_than(worst, rank->waiting_seconds);
    return worst;
}

static struct workloads by_seen_waits(const struct balance *balance)
{
    struct workloads work = workloads_by_profile(balance->loads, balance->wall_seconds, false);
    if (work.count == balance->loads->ranks.count && quality_of_waits(balance->loads).quality != QUALITY_UNAVAILABLE)
        return work;
    free(work.of);
    return (struct workloads){0};
}

static struct figure doubt_about_spinning(const struct loads *loads)
{
    struct figure waits = quality_of_waits(loads);
    if (waits.quality != QUALITY_UNAVAILABLE)
        return figure_measured(0);
    if (loads->nodes.items[0].may_run_mpi)
        return figure_unavailable("ranks that spin while they wait look busy, and %s", figure_reason(waits));
    return figure_label(figure_measured(0), QUALITY_ESTIMATED,
                        "ranks that spin while they wait look busy; regions around their work would tell");
}

/* A node's load is that of its mean rank, so that one with fewer ranks is not taken for an idle one. */
static struct workloads of_nodes(const struct balance *balance)
{
    struct workloads work = balance->ranks;
    if (!work.of)
        return work;
    work.count = balance->loads->nodes.count;
    work.of = xcalloc(work.count, sizeof(double));
    double *ranks = xcalloc(work.count, sizeof(double));
    for (size_t i = 0; i < balance->ranks.count; i++) {
        size_t node = balance->loads->ranks.items[i].node;
        ranks[node] += !isnan(balance->ranks.of[i]);
        work.of[node] += fmax(balance->ranks.of[i], 0);
    }
    for (size_t i = 0; i < work.count; i++)
        work.of[i] = ranks[i] > 0 ? work.of[i] / ranks[i] : NAN;
    free(ranks);
    workloads_measure(&work);
    work.busy_share *= balance->ranks.most > 0 ? work.most / balance->ranks.most : 1;
    return work;
}

void balance_make(struct balance *balance, const struct loads *loads, double wall_seconds)
{
    *balance = (struct balance){loads, wall_seconds, .spinning_doubt = figure_measured(0)};
    if (!(wall_seconds > 0))
        return;
    balance->gpus = by_gpus(balance, gpu_at, loads->gpus.count);
    balance->ranks = workloads_by_regions(loads, wall_seconds);
    bool has_regions = balance->ranks.of;
    struct workloads work = by_gpus(balance, gpu_of_rank_at, loads->ranks.count);
    struct workloads less_waits = by_seen_waits(balance);
    if (!work.of && !less_waits.of) {
        work = by_cpu_time(balance);
        if (!has_regions && workloads_balance(&work) >= EVEN && work.busy_share >= BALANCED)
            balance->spinning_doubt = doubt_about_spinning(loads);
    }
    keep_less_balanced(&balance->ranks, work);
    keep_less_balanced(&balance->ranks, less_waits);
    balance->nodes = of_nodes(balance);
}

void balance_free(struct balance *balance)
{
    free(balance->ranks.of);
    free(balance->gpus.of);
    free(balance->nodes.of);
}

static struct figure figure_of(const struct workloads *work, size_t count, struct figure whole)
{
    if (count < 2)
        return figure_unset();
    if (whole.quality == QUALITY_UNAVAILABLE)
        return figure_unavailable("%s", figure_reason(whole));
    return figure_no_better_than(figure_or(workloads_balance(work), "too little work was seen to compare them"), whole);
}

static enum load_basis basis_of(const struct workloads *work)
{
    return isnan(workloads_balance(work)) ? BASIS_NONE : work->basis;
}

void balance_put(struct summary *summary, const struct balance *balance, struct figure whole)
{
    const struct loads *loads = balance->loads;
    struct summary_balance *out = &summary->load_balance;
    struct figure of_ranks = figure_no_better_than(whole, balance->spinning_doubt);
    if (balance->ranks.basis == BASIS_PROFILE)
        of_ranks = figure_no_better_than(of_ranks, quality_of_waits(loads));
    out->ranks = figure_of(&balance->ranks, loads->ranks.count, of_ranks);
    out->gpus = figure_of(&balance->gpus, loads->gpus.count, whole);
    out->nodes = figure_of(&balance->nodes, loads->nodes.count, of_ranks);
    out->rank_basis = figure_known(out->ranks) ? basis_of(&balance->ranks) : BASIS_NONE;
    out->gpu_basis = basis_of(&balance->gpus);
    object_round(summary_balance_type(), out);
}
