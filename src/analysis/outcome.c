#include "analysis/outcome.h"

#include "analysis/spread.h"
#include "base/clock.h"
#include "base/text.h"
#include "model/ranks.h"

#include <math.h>
#include <signal.h>

/* A launcher starts its nodes within about this time, so a larger difference may be one of their clocks. */
#define AGREEING_STARTS_SECONDS 2.0

/* The earlier an ending stands in this list, the likelier it caused the job's end. */
enum ending {
    FAILED_BY_ITSELF,
    FAILED_WHEN_ASKED, /* It gave a status of its own, so the launcher's signal may only have crossed its exit. */
    ENDED_BY_OTHERS,
    VANISHED,
    SUCCEEDED,
    ENDING_COUNT,
};

/* This holds the first rank that ended in some way, and counts those that did. */
struct first_to_end {
    const struct node *node;
    struct rank rank;
    size_t count;
};

static enum ending ending_of(const struct node *node, const struct rank *rank)
{
    int status = integer_or(rank->end->exit_code, 0);
    if (!rank->end->exists)
        return VANISHED;
    if (status == 0)
        return SUCCEEDED;
    bool is_under_srun = launch_of(node)->launcher == LAUNCHER_SLURM;
    if (job_died_of_signal_sent(integer_or(rank->end->last_signal, 0), status, is_under_srun) ||
        (launch_of(node)->exists && rank_was_killed_with_all(node, rank->end)))
        return ENDED_BY_OTHERS;
    if (!rank->end->asked_to_end)
        return FAILED_BY_ITSELF;
    bool is_by_signal =
        status == 128 + SIGTERM || status == 128 + SIGINT || status == 128 + SIGQUIT || status == 128 + SIGKILL;
    return is_by_signal ? ENDED_BY_OTHERS : FAILED_WHEN_ASKED;
}

/* Wall clocks decide where they seem to agree. Otherwise, since one failure brings on the others at once, whichever
 * of the two measures puts the ends closer together does. */
static bool ended_before(const struct first_to_end *a, const struct first_to_end *b)
{
    double by_own_clocks = a->rank.to - b->rank.to, offset = a->node->started_unix - b->node->started_unix;
    double by_wall_clocks = by_own_clocks + offset;
    bool agree = fabs(offset) <= AGREEING_STARTS_SECONDS || fabs(by_wall_clocks) < fabs(by_own_clocks);
    return (agree ? by_wall_clocks : by_own_clocks) < 0;
}

static void add_ranks(const struct node *node, struct first_to_end firsts[ENDING_COUNT])
{
    struct ranks ranks = ranks_of_node(node);
    ARRAY_EACH (rank, ranks) {
        struct first_to_end *first = &firsts[ending_of(node, rank)], one = {node, *rank, first->count + 1};
        if (!first->count || ended_before(&one, first))
            *first = one;
        first->count = one.count;
    }
    free(ranks.items);
}

static enum ending likeliest_cause(const struct first_to_end firsts[ENDING_COUNT])
{
    enum ending ending = FAILED_BY_ITSELF;
    while (ending < SUCCEEDED && !firsts[ending].count)
        ending++;
    return ending;
}

struct rank outcome_first_rank(const struct node *node)
{
    struct first_to_end firsts[ENDING_COUNT] = {0};
    add_ranks(node, firsts);
    return firsts[likeliest_cause(firsts)].rank;
}

static void set_status(struct summary_run *about, const struct run *run, bool lacks_ranks)
{
    struct first_to_end firsts[ENDING_COUNT] = {0};
    ARRAY_EACH (node, run->nodes)
        add_ranks(node, firsts);
    enum ending ending = likeliest_cause(firsts);
    const struct first_to_end *first = &firsts[ending], *vanished = &firsts[VANISHED];
    size_t ranks = 0;
    for (int i = 0; i < ENDING_COUNT; i++)
        ranks += firsts[i].count;
    bool is_singled_out = ending == ENDED_BY_OTHERS && !lacks_ranks && firsts[SUCCEEDED].count == ranks - 1 &&
                          !first->rank.end->asked_to_end;
    bool is_cause = ending == FAILED_BY_ITSELF || (ending == FAILED_WHEN_ASKED && first->count == 1) || is_singled_out;
    /* Those that the launcher ended say nothing of the one for which it did. But SIGINT comes only from the user. */
    bool is_by_user = first->rank.end->exit_code == 128 + SIGINT;
    bool is_unknown = ending == SUCCEEDED ? lacks_ranks
                                          : !is_cause && !is_by_user && vanished->count &&
                                                vanished->rank.state != RUN_RUNNING && ended_before(vanished, first);
    const struct end_record *end = first->rank.end;
    bool is_one_of_many = ranks > 1 || lacks_ranks;
    if (is_unknown || !end->exists) {
        if (is_one_of_many)
            about->exit_code_caveat = caveat_new(QUALITY_UNAVAILABLE, "not every rank's end is recorded");
        return;
    }
    about->exit_code = end->exit_code;
    about->signal = end->signal;
    about->timed_out = end->timed_out;
    about->stopped_for_hang = end->stopped_for_hang;
    if (is_cause && is_one_of_many && !end->timed_out && !end->stopped_for_hang) {
        about->failed_rank = first->rank.number;
        text_set(&about->failed_host, first->node->host);
    }
}

void outcome_set(struct summary_run *about, const struct run *run, bool lacks_ranks)
{
    enum run_state state = lacks_ranks ? RUN_INTERRUPTED : RUN_COMPLETE;
    double *starts = xcalloc(run->nodes.count, sizeof(*starts));
    for (size_t i = 0; i < run->nodes.count; i++) {
        const struct node *node = &run->nodes.items[i];
        if (state != RUN_RUNNING && node->state != RUN_COMPLETE)
            state = node->state;
        starts[i] = node->started_unix;
    }
    /* A few wrong clocks do not move the median. */
    double started = values_median(starts, run->nodes.count);
    free(starts);
    text_set(&about->started, isnan(started) ? NULL : clock_format(started).text);
    about->state = state;
    set_status(about, run, lacks_ranks);
}
