#include "capture/launch/detect.h"

#include "base/environment.h"
#include "capture/launch/launchers.h"
#include "capture/launch/torchrun.h"
#include "model/job.h"
#include "model/ranks.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

static bool is_sound(const struct launch *launch)
{
    int most = launch->world_size == UNKNOWN_SIZE ? MAX_LAUNCH_RANKS : launch->world_size;
    return launch->rank >= 0 && launch->rank < most && launch->local_size != 0 && launch->local_size <= most;
}

/* `counts_nodes` is for a command that says itself how many nodes there are, with one jobmeter on each. */
static bool find_launcher(struct launch *launch, bool has_run_id, bool counts_nodes)
{
    if (!launcher_read(launch, has_run_id)) {
        const char *variable = counts_nodes ? NULL : launcher_unknown_rank_variable();
        if (variable)
            say("warning: %s is set, but by no launcher that jobmeter knows, so this rank is a run of its own. For one "
                "run, start one jobmeter on each node, with --run-id and --nodes. Or give --launcher none.",
                variable);
        return false;
    }
    if (launch->world_size == 1 || (launch->world_size == UNKNOWN_SIZE && launch->local_size <= 1 && counts_nodes))
        return false;
    if (launch->local_size > MAX_LOCAL_RANKS || launch->world_size > MAX_LAUNCH_RANKS) {
        say("warning: a run holds at most %d ranks, and %d a node, so this rank is a run of its own.", MAX_LAUNCH_RANKS,
            MAX_LOCAL_RANKS);
        return false;
    }
    if (is_sound(launch) && launch->key)
        return true;
    if (is_sound(launch))
        say("warning: the launcher does not name its launch, so this rank is a run of its own. For one run, give all "
            "ranks the same --run-id.");
    else
        say("warning: the launcher's variables do not add up, so this rank is a run of its own. For one run, pass "
            "them all on to jobmeter, unchanged.");
    return false;
}

static void make_manual(struct launch *launch, int nodes)
{
    launch->launcher = LAUNCHER_MANUAL;
    launch->key_can_repeat = true;
    launch->nodes = launch->world_size = nodes;
    /* An indexed Kubernetes Job numbers its pods with this variable. */
    int node = launch->node == ANY_RANK ? environment_count("JOB_COMPLETION_INDEX", ANY_RANK) : launch->node;
    launch->rank = launch->node = node < nodes ? node : ANY_RANK;
    char count[16];
    snprintf(count, sizeof(count), "%d", nodes);
    launch->key = launch_key_with(launch->key, count);
}

static void choose_id(struct launch *launch, const char *run_id)
{
    char own[sizeof(launch->id)];
    snprintf(own, sizeof(own), "%s-%010" PRIx64, launch->id, launch->key >> 24);
    const char *id = run_id ? run_id : launch->has_whole_id ? launch->id : own;
    char chosen[sizeof(launch->id)];
    /* torchrun's nodes can differ in their count of restarts. */
    bool counts_attempts = launch->launcher == LAUNCHER_SLURM && launch->attempt;
    snprintf(chosen, sizeof(chosen), counts_attempts ? "%s-attempt-%d" : "%s", id, launch->attempt);
    snprintf(launch->id, sizeof(launch->id), "%s", chosen);
}

int launch_detect(struct launch *launch, const struct settings *settings, char *const *command, bool asks_launcher,
                  struct error *err)
{
    const char *run_id = settings_text(settings, SETTING_RUN_ID);
    double nodes = settings_number(settings, SETTING_NODES);
    struct launch around;
    launch_init_single(&around);
    bool is_torchrun = asks_launcher && torchrun_read(&around, command);
    launch_init_single(launch);
    if (asks_launcher && find_launcher(launch, run_id != NULL, is_torchrun || !isnan(nodes))) {
        choose_id(launch, run_id);
        return 0;
    }
    *launch = around;
    if (nodes == 1 || (isnan(nodes) && !is_torchrun)) {
        launch_init_single(launch);
        return 0;
    }
    if (!run_id && !is_torchrun) {
        error_set(err, "%s needs a run id, by which the nodes find each other", settings->values[SETTING_NODES].origin);
        return error_advise(err, 0, "Give every node the same --run-id, and a new one for each run.");
    }
    if (run_id)
        launch->key = launch_key_with(0, run_id);
    make_manual(launch, isnan(nodes) ? launch->nodes : (int)nodes);
    choose_id(launch, run_id);
    return 0;
}
