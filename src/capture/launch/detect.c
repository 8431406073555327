#include "capture/launch/detect.h"

#include "base/environment.h"
#include "capture/launch/launchers.h"
#include "capture/launch/torchrun.h"
#include "model/job.h"
#include "model/ranks.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

static bool is_sound(const struct team *team)
{
    int most = team->world_size == UNKNOWN_SIZE ? MAX_LAUNCH_RANKS : team->world_size;
    return team->rank >= 0 && team->rank < most && team->local_size != 0 && team->local_size <= most;
}

/* `counts_nodes` is for a command that says itself how many nodes there are, with one jobmeter on each. */
static bool find_launcher(struct team *team, bool has_run_id, bool counts_nodes)
{
    if (!launcher_read(team, has_run_id)) {
        const char *variable = counts_nodes ? NULL : launcher_unknown_rank_variable();
        if (variable)
            say("warning: %s is set, but by no launcher that jobmeter knows, so this rank is a run of its own. For one "
                "run, start one jobmeter on each node, with --run-id and --nodes. Or give --launcher none.",
                variable);
        return false;
    }
    if (team->world_size == 1 || (team->world_size == UNKNOWN_SIZE && team->local_size <= 1 && counts_nodes))
        return false;
    if (team->local_size > MAX_LOCAL_RANKS || team->world_size > MAX_LAUNCH_RANKS) {
        say("warning: a run holds at most %d ranks, and %d a node, so this rank is a run of its own.", MAX_LAUNCH_RANKS,
            MAX_LOCAL_RANKS);
        return false;
    }
    if (is_sound(team) && team->key)
        return true;
    if (is_sound(team))
        say("warning: the launcher does not name its launch, so this rank is a run of its own. For one run, give all "
            "ranks the same --run-id.");
    else
        say("warning: the launcher's variables do not add up, so this rank is a run of its own. For one run, pass "
            "them all on to jobmeter, unchanged.");
    return false;
}

static void make_manual(struct team *team, int nodes)
{
    team->launcher = LAUNCHER_MANUAL;
    team->key_can_repeat = true;
    team->nodes = team->world_size = nodes;
    /* An indexed Kubernetes Job numbers its pods with this variable. */
    int node = team->node == ANY_RANK ? environment_count("JOB_COMPLETION_INDEX", ANY_RANK) : team->node;
    team->rank = team->node = node < nodes ? node : ANY_RANK;
    char count[16];
    snprintf(count, sizeof(count), "%d", nodes);
    team->key = team_key_with(team->key, count);
}

static void choose_id(struct team *team, const char *run_id)
{
    char own[sizeof(team->id)];
    snprintf(own, sizeof(own), "%s-%010" PRIx64, team->id, team->key >> 24);
    const char *id = run_id ? run_id : team->has_whole_id ? team->id : own;
    char chosen[sizeof(team->id)];
    /* torchrun's nodes can differ in their count of restarts. */
    bool counts_attempts = team->launcher == LAUNCHER_SLURM && team->attempt;
    snprintf(chosen, sizeof(chosen), counts_attempts ? "%s-attempt-%d" : "%s", id, team->attempt);
    snprintf(team->id, sizeof(team->id), "%s", chosen);
}

int team_detect(struct team *team, const struct settings *settings, char *const *command, bool asks_launcher,
                struct error *err)
{
    const char *run_id = settings_text(settings, SETTING_RUN_ID);
    double nodes = settings_number(settings, SETTING_NODES);
    struct team around;
    team_of_one(&around);
    bool is_torchrun = asks_launcher && torchrun_read(&around, command);
    team_of_one(team);
    if (asks_launcher && find_launcher(team, run_id != NULL, is_torchrun || !isnan(nodes))) {
        choose_id(team, run_id);
        return 0;
    }
    *team = around;
    if (nodes == 1 || (isnan(nodes) && !is_torchrun)) {
        team_of_one(team);
        return 0;
    }
    if (!run_id && !is_torchrun) {
        error_set(err, "%s needs a run id, by which the nodes find each other", settings->values[SETTING_NODES].origin);
        return error_advise(err, 0, "Give every node the same --run-id, and a new one for each run.");
    }
    if (run_id)
        team->key = team_key_with(0, run_id);
    make_manual(team, isnan(nodes) ? team->nodes : (int)nodes);
    choose_id(team, run_id);
    return 0;
}
