#include "analysis/last_seen.h"

#include "analysis/outcome.h"
#include "analysis/rules/finding_code.h"
#include "base/signal_name.h"
#include "base/text.h"

#include <math.h>

#define MAX_OWN_FRAMES 8
/* A process can take this long to dump its core or free its memory, and its parent to follow it. */
#define ENDING_SECONDS 1.0
#define LONGEST_SLICE_SECONDS 5.0

/* Threads are compared by these traits in order. The first that differs decides, and the higher value wins. */
enum trait {
    TRAIT_HAS_DIED, /* A crash or an OOM kill is known to have met its process. */
    TRAIT_IS_IN_OWN_CODE,
    TRAIT_WAITS_FOR_NO_OTHER,
    TRAIT_TOUCHES,
    TRAIT_RUNS,
    TRAIT_IS_MAIN,
    TRAIT_TIME,
    TRAIT_COUNT,
};

struct suspect {
    profile_id thread, activity;
    double traits[TRAIT_COUNT];
};

struct job_end {
    struct rank rank;
    double time;   /* This is when the rank ended, or when the kernel last killed a process for lack of memory. */
    double margin; /* Threads that were gone by so much earlier had no part in it. */
    bool is_oom_kill;
    int crashed_pid; /* It is 0 unless the rank's own process crashed. */
};

static struct job_end end_of(const struct node_evidence *seen)
{
    const struct node *node = seen->node;
    struct job_end end = {outcome_first_rank(node)};
    end.time = end.rank.to;
    end.margin = ENDING_SECONDS + node->profile.seconds / fmax((double)node->profile.ticks, 1);
    if (signal_is_crash(integer_or(end.rank.end->signal, 0)))
        end.crashed_pid = integer_or(RECORD_GET(&node->records, start, end.rank.id)->pid, 0);
    /* The last slice is lost with a recorder that was killed. */
    if (!end.rank.end->exists)
        end.margin += LONGEST_SLICE_SECONDS;
    end.is_oom_kill = finding_exists(seen, RULE_OOM_KILLED);
    if (end.is_oom_kill) {
        ARRAY_EACH (kill, node->records.of.oom_kill)
            end.time = fmin(kill->monotonic - node->origin, end.rank.to);
        end.margin += node->interval;
    }
    return end;
}

static bool is_own(const struct critical_path *path, profile_id activity)
{
    profile_id stack = profile_activity(&path->profile->dictionary, activity)->stack;
    return origin_is_own(meanings_place(&path->meanings, stack).origin);
}

/* A slice keeps no order, so one of its activities may be as old as its start. */
static double start_of_window(const struct profile *profile, double end)
{
    double start = end - LONGEST_SLICE_SECONDS;
    ARRAY_EACH (window, profile->windows.all)
        start = window->from < end ? fmax(start, window->from) : start;
    return start;
}

/* The very last sample often finds a process that is already dying, and has no stack. */
static struct suspect suspect_of(const struct critical_path *path, profile_id id, const struct job_end *end)
{
    const struct profile_dictionary *dictionary = &path->profile->dictionary;
    const struct last_sample *last = &path->profile->last.items[id - 1];
    const struct profile_thread *thread = profile_thread(dictionary, id);
    bool takes_usual = !is_own(path, last->activity) && is_own(path, last->usual);
    struct suspect suspect = {id, takes_usual ? last->usual : last->activity};
    enum wait_kind wait = meanings_wait(&path->meanings, suspect.activity).kind;
    bool was_killed = end->is_oom_kill && end->time < end->rank.to - end->margin && last->has_ended &&
                      last->alive_until <= end->time + ENDING_SECONDS;
    suspect.traits[TRAIT_HAS_DIED] = was_killed || (end->crashed_pid && thread->pid == (uint32_t)end->crashed_pid);
    suspect.traits[TRAIT_IS_IN_OWN_CODE] = is_own(path, suspect.activity);
    suspect.traits[TRAIT_WAITS_FOR_NO_OTHER] = wait != WAIT_CHILD && wait != WAIT_LOCK && wait != WAIT_PIPE;
    suspect.traits[TRAIT_RUNS] = wait == WAIT_NONE;
    suspect.traits[TRAIT_IS_MAIN] = thread->tid == thread->pid;
    suspect.traits[TRAIT_TIME] =
        takes_usual ? fmin(start_of_window(path->profile, last->usual_time), last->alive_until) : last->alive_until;
    return suspect;
}

static bool is_likelier(const struct suspect *a, const struct suspect *b)
{
    for (enum trait trait = 0; trait < TRAIT_COUNT; trait++)
        if (a->traits[trait] != b->traits[trait])
            return a->traits[trait] > b->traits[trait];
    return false;
}

static struct suspect likeliest(const struct critical_path *path, const struct job_end *end)
{
    const struct profile *profile = path->profile;
    struct suspect best = {0};
    double *touches = xcalloc(item_set_size(&profile->dictionary.threads) + 1, sizeof(double));
    ARRAY_EACH (total, profile->totals)
        touches[total->thread] += end->is_oom_kill ? total->touches : 0;
    for (profile_id id = 1; id <= profile->last.count; id++) {
        const struct last_sample *last = &profile->last.items[id - 1];
        const struct profile_thread *thread = profile_thread(&profile->dictionary, id);
        if (!last->activity || !thread->pid || thread->rank != (uint32_t)end->rank.number ||
            last->alive_at_most_until < end->time - end->margin)
            continue;
        struct suspect suspect = suspect_of(path, id, end);
        suspect.traits[TRAIT_TOUCHES] = touches[id];
        if (!best.thread || is_likelier(&suspect, &best))
            best = suspect;
    }
    free(touches);
    return best;
}

static void add_frame(struct last_seen *last, const struct critical_path *path, profile_id frame)
{
    struct summary_code *entry = summary_code_init(ARRAY_PUSH(last->code));
    entry->function = frame_function_name(&path->profile->dictionary, frame);
    entry->own = meanings_frame_is_own(&path->meanings, frame);
    text_set(&entry->program, last->program);
    code_set_frame(entry, &path->profile->dictionary, frame);
}

static void add_stack(struct last_seen *last, const struct critical_path *path, profile_id stack)
{
    const struct profile_dictionary *dictionary = &path->profile->dictionary;
    struct stack_place place = meanings_place(&path->meanings, stack);
    last->code.exists = true;
    for (; stack && last->code.count < MAX_OWN_FRAMES; stack = profile_stack(dictionary, stack)->caller)
        if (meanings_frame_is_own(&path->meanings, profile_stack(dictionary, stack)->frame))
            add_frame(last, path, profile_stack(dictionary, stack)->frame);
    profile_id called = origin_is_own(place.origin) ? place.callee : place.origin > ORIGIN_UNNAMED ? place.frame : 0;
    if (called)
        add_frame(last, path, called);
}

struct last_seen last_seen_of_node(const struct node_evidence *seen)
{
    const struct critical_path *path = &seen->path;
    struct last_seen last;
    last_seen_init(&last);
    if (!path->totals || ranks_exit_code(seen->node) == 0)
        return last;
    struct job_end end = end_of(seen);
    struct suspect suspect = likeliest(path, &end);
    if (!suspect.thread)
        return last;
    const struct profile_dictionary *dictionary = &path->profile->dictionary;
    const struct profile_thread *thread = profile_thread(dictionary, suspect.thread);
    struct activity_wait wait = meanings_wait(&path->meanings, suspect.activity);
    last.exists = true;
    text_set(&last.host, seen->node->host);
    last.rank = launch_of(seen->node)->exists ? end.rank.number : NO_INTEGER;
    text_set(&last.program, profile_text(dictionary, thread->program));
    last.pid = (int)thread->pid;
    last.seconds_before_end = ceil(10 * fmax(end.rank.to - suspect.traits[TRAIT_TIME], 0.1)) / 10;
    add_stack(&last, path, profile_activity(dictionary, suspect.activity)->stack);
    finding_wait_set(&last.wait, wait);
    return last;
}
