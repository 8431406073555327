#include "analysis/hang/stall.h"

#include "analysis/hang/waiters.h"
#include "base/text.h"

#include <math.h>

#define FIELDS "analysis/hang/stall.def"
#include "model/describe.h"

#define DOUBT_SHARED_CPUS "the ranks share their CPUs, and brief work between two calls can then go unseen"
#define DOUBT_UNSEEN_RANKS "the job may have ranks on other machines, which are not recorded"

void stall_start(struct stall *stall)
{
    *stall = (struct stall){0};
    hang_record_init(&stall->hang);
}

static void join_hangs(struct hang_record *hang, const struct hang_record *more)
{
    if (!more->exists)
        return;
    /* The job has hung only since the last node's last progress. */
    if (!hang->exists || more->seconds < hang->seconds) {
        hang->seconds = more->seconds;
        hang->start_seconds = more->start_seconds;
    }
    hang->exists = true;
    hang->is_deadlock |= more->is_deadlock;
    if (!hang->doubt)
        text_set(&hang->doubt, more->doubt);
    ARRAY_EACH (waiter, more->waiters)
        waiters_add(hang, waiter);
}

void stall_join(struct stall *stall, const struct stall *more)
{
    stall->stalled_nodes += more->stalled_nodes;
    stall->other_nodes += more->other_nodes;
    stall->blocked += more->blocked;
    stall->idle += more->idle;
    stall->awaiting_workers += more->awaiting_workers;
    stall->in_calls += more->in_calls;
    stall->spinning += more->spinning;
    stall->senders += more->senders;
    stall->receivers += more->receivers;
    stall->point_to_point += more->point_to_point;
    stall->outside_calls += more->outside_calls;
    stall->sleeping_ranks += more->sleeping_ranks;
    stall->is_launched |= more->is_launched;
    stall->may_have_unseen_ranks |= more->may_have_unseen_ranks;
    stall->spinners_share_cpus |= more->spinners_share_cpus;
    stall->has_several_collectives |=
        more->has_several_collectives ||
        (stall->collective && more->collective && !text_equal(stall->collective, more->collective));
    if (!stall->collective)
        text_set(&stall->collective, more->collective);
    join_hangs(&stall->hang, &more->hang);
}

/* Ranks that call again and again, with no work between, look like ranks that never return. */
static bool calls_can_match(const struct stall *stall)
{
    if (stall->point_to_point)
        return stall->senders && stall->receivers && stall->point_to_point > 1;
    return !stall->has_several_collectives;
}

static bool is_hang(const struct stall *stall)
{
    if (!stall->stalled_nodes || stall->other_nodes)
        return false;
    if (stall->sleeping_ranks && !stall->hang.is_deadlock)
        return stall->in_calls > 0;
    if (stall->hang.is_deadlock || stall->outside_calls)
        return true;
    if (stall->in_calls)
        return (stall->is_launched && !stall->spinning) || !calls_can_match(stall);
    return stall->blocked || (stall->idle && !stall->awaiting_workers);
}

const struct hang_record *stall_judge(struct stall *stall)
{
    struct hang_record *hang = &stall->hang;
    if (!is_hang(stall))
        return NULL;
    if (!hang->doubt && !hang->is_deadlock && !stall->outside_calls)
        text_set(&hang->doubt, stall->spinners_share_cpus     ? DOUBT_SHARED_CPUS
                               : stall->may_have_unseen_ranks ? DOUBT_UNSEEN_RANKS
                                                              : NULL);
    waiters_sort(hang);
    return hang->waiters.count ? hang : NULL;
}
