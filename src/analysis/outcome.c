#include "analysis/outcome.h"

#include "analysis/spread.h"
#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "model/ranks.h"
#include "model/records.h"

#include <math.h>
#include <signal.h>

/* A launcher starts its nodes within about this time, so a larger difference may be one of their clocks. */
#define AGREEING_STARTS_SECONDS 2.0

/* The likelier a cause of the job's end, the earlier in this list. */
enum ending {
    FAILED_BY_ITSELF,
    FAILED_WHEN_ASKED, /* With a status of its own, so the launcher's signal may only have crossed its exit. */
    ENDED_BY_OTHERS,
    VANISHED,
    SUCCEEDED,
    ENDING_COUNT,
};

/* The first rank that ended in some way, and how many did. */
struct first {
    const struct node *node;
    struct rank rank;
    size_t count;
};

static enum ending ending_of(const struct node *node, const struct rank *rank)
{
    int status = json_int_at(rank->end, "exit_code", 0);
    if (!rank->end)
        return VANISHED;
    if (status == 0)
        return SUCCEEDED;
    bool is_under_srun = text_equal(json_text_at(old_launch_of(node), "launcher", ""), "slurm");
    if (job_died_of_signal_sent(json_int_at(rank->end, "last_signal", 0), status, is_under_srun) ||
        (old_launch_of(node) && old_rank_was_killed_with_all(node, rank->end)))
        return ENDED_BY_OTHERS;
    if (!json_true_at(rank->end, "asked_to_end"))
        return FAILED_BY_ITSELF;
    bool is_by_signal =
        status == 128 + SIGTERM || status == 128 + SIGINT || status == 128 + SIGQUIT || status == 128 + SIGKILL;
    return is_by_signal ? ENDED_BY_OTHERS : FAILED_WHEN_ASKED;
}

/* Wall clocks decide where they seem to agree. Otherwise, since one failure brings on the others at once, whichever
 * of the two measures puts the ends closer together does. */
static bool ended_before(const struct first *a, const struct first *b)
{
    double by_own_clocks = a->rank.to - b->rank.to, offset = a->node->started_unix - b->node->started_unix;
    double by_wall_clocks = by_own_clocks + offset;
    bool agree = fabs(offset) <= AGREEING_STARTS_SECONDS || fabs(by_wall_clocks) < fabs(by_own_clocks);
    return (agree ? by_wall_clocks : by_own_clocks) < 0;
}

static void find_firsts(const struct run *run, struct first firsts[ENDING_COUNT])
{
    ARRAY_EACH (node, run->nodes) {
        struct ranks ranks = ranks_of_node(node);
        ARRAY_EACH (rank, ranks) {
            struct first *first = &firsts[ending_of(node, rank)], one = {node, *rank, first->count + 1};
            if (!first->count || ended_before(&one, first))
                *first = one;
            first->count = one.count;
        }
        free(ranks.items);
    }
}

static void put_status(struct section section, const struct run *run, bool lacks_ranks)
{
    struct first firsts[ENDING_COUNT] = {0};
    find_firsts(run, firsts);
    enum ending ending = FAILED_BY_ITSELF;
    while (ending < SUCCEEDED && !firsts[ending].count)
        ending++;
    const struct first *first = &firsts[ending], *vanished = &firsts[VANISHED];
    size_t ranks = 0;
    for (int i = 0; i < ENDING_COUNT; i++)
        ranks += firsts[i].count;
    bool is_singled_out = ending == ENDED_BY_OTHERS && !lacks_ranks && firsts[SUCCEEDED].count == ranks - 1 &&
                          !json_true_at(first->rank.end, "asked_to_end");
    bool is_cause = ending == FAILED_BY_ITSELF || (ending == FAILED_WHEN_ASKED && first->count == 1) || is_singled_out;
    /* Those that the launcher ended say nothing of the one for which it did. But SIGINT comes only from the user. */
    bool is_by_user = json_int_at(first->rank.end, "exit_code", 0) == 128 + SIGINT;
    bool is_unknown = ending == SUCCEEDED ? lacks_ranks
                                          : !is_cause && !is_by_user && vanished->count &&
                                                vanished->rank.state != RUN_RUNNING && ended_before(vanished, first);
    const json_t *end = is_unknown ? NULL : first->rank.end;
    bool is_named = is_cause && (ranks > 1 || lacks_ranks) && !json_true_at(end, "timed_out");
    json_put_number(section.object, "exit_code", json_number_at(end, "exit_code"));
    json_put_number(section.object, "signal", json_number_at(end, "signal"));
    json_put(section.object, "timed_out", json_boolean(json_true_at(end, "timed_out")));
    json_put_number(section.object, "failed_rank", is_named ? (double)first->rank.number : NAN);
    json_put_text(section.object, "failed_host", is_named ? first->node->host : NULL);
    if (!end && (ranks > 1 || lacks_ranks))
        section_qualify(section, "exit_code", QUALITY_UNAVAILABLE, "not every rank's end is recorded");
}

void outcome_put(struct section section, const struct run *run, bool lacks_ranks)
{
    enum run_state state = lacks_ranks ? RUN_INTERRUPTED : RUN_COMPLETE;
    double *starts = xcalloc(run->nodes.count, sizeof(*starts));
    for (size_t i = 0; i < run->nodes.count; i++) {
        const struct node *node = &run->nodes.items[i];
        if (state != RUN_RUNNING && node->state != RUN_COMPLETE)
            state = node->state;
        starts[i] = node->started_unix;
    }
    /* The median, so that a few wrong clocks do not move it. */
    double started = values_median(starts, run->nodes.count);
    free(starts);
    json_put_text(section.object, "started", isnan(started) ? NULL : clock_format(started).text);
    json_put_text(section.object, "state", run_state_name(state));
    put_status(section, run, lacks_ranks);
}
