#include "analysis/interruption.h"

#include "analysis/rounds.h"
#include "base/text.h"
#include "model/ranks.h"

static void interrupt(enum run_state *state)
{
    if (*state == RUN_COMPLETE)
        *state = RUN_INTERRUPTED;
}

/* A job that Slurm warns of its time limit often gets SIGUSR1, which elsewhere is no request to end. */
static bool left_on_slurms_warning(const struct summary *summary)
{
    return summary->slurm.end.cause == SLURM_END_TIME_LIMIT_WARNING && summary->run.exit_code == 0;
}

/* Returns whether any rank was cut short. */
static bool interrupt_ranks(struct summary *summary, bool all)
{
    struct text_index hosts = {0};
    bool has_any = false;
    ARRAY_EACH (rank, summary->ranks) {
        if (all || RANK_WAS_CUT_SHORT(rank)) {
            interrupt(&rank->state);
            text_index_add(&hosts, text_or(rank->host, ""), 0);
            has_any = true;
        }
    }
    ARRAY_EACH (node, summary->nodes)
        if (text_index_find(&hosts, text_or(node->host, ""), NULL))
            interrupt(&node->state);
    text_index_free(&hosts);
    return has_any;
}

void interruption_note(struct summary *summary)
{
    /* A launcher asks the other ranks to end once one has failed. That run is a failure. */
    if (!interrupt_ranks(summary, left_on_slurms_warning(summary)) || summary->run.failed_rank != NO_INTEGER)
        return;
    interrupt(&summary->run.state);
    if (!summary->rounds.count)
        return;
    /* No round follows one that was cut short. */
    interrupt(&summary->rounds.items[summary->rounds.count - 1].state);
    rounds_set_statistics(summary);
}
