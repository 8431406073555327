#include "analysis/code/critical_path.h"

#include "analysis/code/wait_chain.h"
#include "analysis/profile/idle.h"

#include <string.h>

static enum total_role role_of(const struct profile_activity *activity, struct activity_wait wait)
{
    switch (wait.kind) {
    case WAIT_NONE:
        return ROLE_RUNS;
    case WAIT_SLEEP:
        return ROLE_SLEEPS;
    case WAIT_GIL:
    case WAIT_LOCK:
    case WAIT_CHILD:
    case WAIT_SPIN:
        return ROLE_WAITS_INSIDE;
    case WAIT_PIPE:
        return activity->holder || !*wait.target ? ROLE_WAITS_INSIDE : ROLE_WAITS_OUTSIDE;
    /* A request is the client's to change, even if the job has started the server. */
    case WAIT_NETWORK:
        return activity->holder && !strchr(wait.target, ':') ? ROLE_WAITS_INSIDE : ROLE_WAITS_OUTSIDE;
    case WAIT_OTHER:
        return ROLE_WAITS_INSIDE;
    default:
        return ROLE_WAITS_OUTSIDE;
    }
}

static void explain_totals(struct critical_path *path)
{
    const struct profile *profile = path->profile;
    struct idleness idleness;
    idleness_make(&idleness, profile, &path->meanings);
    path->totals = xcalloc(profile->totals.count + 1, sizeof(*path->totals));
    ARRAY_EACH (total, profile->totals) {
        const struct profile_activity *activity = profile_activity(&profile->dictionary, total->activity);
        struct activity_wait wait = meanings_wait(&path->meanings, total->activity);
        path->totals[total - profile->totals.items] = (struct total_meaning){
            .total = total,
            .thread = profile_thread(&profile->dictionary, total->thread),
            .activity = activity,
            .place = meanings_place(&path->meanings, activity->stack),
            .wait = wait,
            .role = role_of(activity, wait),
            .is_idle = wait_is_idle(&idleness, total, wait),
        };
    }
    idleness_free(&idleness);
}

void critical_path_make(struct critical_path *path, const struct node *node)
{
    *path = (struct critical_path){&node->profile};
    if (!node->profile.totals.count)
        return;
    meanings_make(&path->meanings, &node->profile.dictionary);
    explain_totals(path);
    ARRAY_EACH (start, node->records.of.start)
        item_set_add(&path->roots, &(uint32_t){(uint32_t)start->pid}, sizeof(uint32_t));
    wait_chains_follow(path);
}

void critical_path_free(struct critical_path *path)
{
    meanings_free(&path->meanings);
    item_set_free(&path->roots);
    free(path->totals);
    free(path->steps.items);
}

bool path_has_python(const struct critical_path *path)
{
    for (profile_id id = 1; id <= item_set_size(&path->profile->dictionary.frames); id++)
        if (profile_frame(&path->profile->dictionary, id)->language == LANGUAGE_PYTHON)
            return true;
    return false;
}
