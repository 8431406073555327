#include "analysis/interruption.h"

#include "analysis/rounds.h"
#include "base/json.h"
#include "base/text.h"
#include "model/ranks.h"
#include "model/summary_json.h"

static void interrupt(json_t *entry)
{
    if (text_equal(json_text_at(entry, "state", ""), run_state_name(RUN_COMPLETE)))
        json_put_text(entry, "state", run_state_name(RUN_INTERRUPTED));
}

/* A job that Slurm warns of its time limit often gets SIGUSR1, which elsewhere is no request to end. */
static bool left_on_slurms_warning(const json_t *summary)
{
    return text_equal(json_text_at(summary, "slurm/end/cause", ""), "time_limit_warning") &&
           json_int_at(summary, "run/exit_code", -1) == 0;
}

/* Returns whether any rank was cut short. */
static bool interrupt_ranks(json_t *summary, bool all)
{
    size_t index;
    json_t *entry, *hosts = json_object();
    json_array_foreach (json_object_get(summary, "ranks"), index, entry) {
        if (all || old_rank_was_cut_short(entry)) {
            interrupt(entry);
            json_put(hosts, json_text_at(entry, "host", ""), NULL);
        }
    }
    json_array_foreach (json_object_get(summary, "nodes"), index, entry)
        if (json_object_get(hosts, json_text_at(entry, "host", "")))
            interrupt(entry);
    bool has_any = json_object_size(hosts) > 0;
    json_decref(hosts);
    return has_any;
}

void old_interruption_note(json_t *summary)
{
    json_t *run = json_object_get(summary, "run"), *rounds = json_object_get(summary, "rounds");
    /* A launcher asks the other ranks to end once one has failed. That run is a failure. */
    if (!interrupt_ranks(summary, left_on_slurms_warning(summary)) || json_is_number(json_at(run, "failed_rank")))
        return;
    interrupt(run);
    if (!json_array_size(rounds))
        return;
    /* No round follows one that was cut short. */
    interrupt(json_array_get(rounds, json_array_size(rounds) - 1));
    rounds_put_statistics(summary);
}

/* BRIDGE */
void interruption_note(struct summary *summary)
{
    json_t *json = summary_to_json(summary);
    old_interruption_note(json);
    struct summary *noted = summary_from_json(json);
    summary_free(summary);
    *summary = *noted;
    free(noted);
    json_decref(json);
}
