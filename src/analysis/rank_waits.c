#include "analysis/rank_waits.h"

#include "analysis/profile/patterns.h"
#include "analysis/profile/spins.h"
#include "analysis/quality.h"
#include "base/text.h"

#include <math.h>
#include <string.h>

/* These are shares of a rank's time in which nothing shows whether it waited. */
#define NOTABLE_UNSEEN_SHARE 0.2
#define MAX_UNSEEN_SHARE 0.5
#define RECEIVING_CALLS "*ecv|*robe|*aitany|*aitsome|*Testany|*Testsome"
#define NO_RUNNING_STACKS "the profile has no native stacks of running threads"

/* These are the seconds of a thread or a rank in one window. */
struct window_times {
    double alive, waiting, running, queued;
};

struct measuring {
    struct rank_waits *waits;
    const struct critical_path *path;
    const uint32_t *members;
    struct window_times *of_thread, *of_rank;
    double *lost_by_rank;
    double *phase_excess; /* Each total has the time by which it made a window's slow rank slower than the others. */
};

double chance_excess(size_t count, double samples)
{
    return (sqrt(2 * log((double)count)) + 1) * 0.5 / sqrt(samples);
}

static const char *why_spinning_is_unseen(const struct critical_path *path)
{
    const struct profile_dictionary *dictionary = &path->profile->dictionary;
    if (!path->profile->totals.count)
        return "no profile was recorded";
    for (const struct total_meaning *total = path->totals; total < path->totals + path->profile->totals.count;
         total++) {
        profile_id leaf = profile_stack(dictionary, total->activity->stack)->frame;
        if (total->activity->wait == WAIT_NONE && leaf && !frame_names(dictionary, leaf).is_python)
            return NULL;
    }
    for (profile_id frame = 1; frame <= item_set_size(&dictionary->frames); frame++)
        if (path->meanings.first_frames[frame] == frame && frame_names(dictionary, frame).is_python &&
            spin_name_of(frame_names(dictionary, frame))->is_for_ranks)
            return NULL;
    return NO_RUNNING_STACKS;
}

static void add_count(struct window_times *times, const struct total_meaning *total, const struct window_count *count)
{
    times->alive += count->seconds;
    times->waiting += total->wait.rank_call ? count->seconds : 0;
    times->queued += total->wait.rank_call ? 0 : fminf(count->queued_seconds, count->seconds);
    times->running += total->role == ROLE_RUNS ? count->seconds : 0;
}

/* A rank waits as long as any of its threads does, but not while another of them computes. */
static void time_window(struct measuring *measuring, const struct profile_window *window)
{
    const struct critical_path *path = measuring->path;
    memset(measuring->of_rank, 0, measuring->waits->ranks.count * sizeof(*measuring->of_rank));
    WINDOW_EACH (count, path->profile, window)
        if (measuring->members[count->total])
            add_count(&measuring->of_thread[path->totals[count->total].total->thread], &path->totals[count->total],
                      count);
    WINDOW_EACH (count, path->profile, window) {
        if (!measuring->members[count->total])
            continue;
        struct window_times *thread = &measuring->of_thread[path->totals[count->total].total->thread];
        struct window_times *rank = &measuring->of_rank[measuring->members[count->total] - 1];
        *rank = (struct window_times){fmax(rank->alive, thread->alive), fmax(rank->waiting, thread->waiting),
                                      fmax(rank->running, thread->running), fmax(rank->queued, thread->queued)};
        *thread = (struct window_times){0};
    }
    for (size_t i = 0; i < measuring->waits->ranks.count; i++) {
        struct window_times *times = &measuring->of_rank[i];
        struct timed_rank *rank = &measuring->waits->ranks.items[i];
        times->waiting = fmin(times->waiting, times->alive - times->running);
        times->queued = fmin(times->queued, times->alive - times->waiting);
        rank->waiting += times->waiting;
        rank->queued += times->queued;
        rank->ran += fmax(times->running - times->queued, 0);
        rank->sampled += times->alive;
    }
}

/* A rank that only got less of a busy machine is not slow, so it must also stand out without its waits for a CPU. */
static void find_slow_rank(struct measuring *measuring, const struct profile_window *window)
{
    const struct profile *profile = measuring->path->profile;
    size_t ranks = measuring->waits->ranks.count, slow = 0;
    double mean_busy = 0, mean_work = 0, most_work = 0, seconds = window->to - window->from;
    for (size_t i = 0; i < ranks; i++) {
        const struct window_times *times = &measuring->of_rank[i];
        double work = times->alive - times->waiting - times->queued;
        if (times->alive < 0.9 * seconds)
            return;
        mean_busy += (times->alive - times->waiting) / (double)ranks;
        mean_work += work / (double)ranks;
        slow = work > most_work ? i : slow;
        most_work = fmax(most_work, work);
    }
    double busy = measuring->of_rank[slow].alive - measuring->of_rank[slow].waiting;
    double lost = most_work > 0 ? fmin(busy - mean_busy, busy * (1 - mean_work / most_work)) : 0;
    if (!(lost > seconds * chance_excess(ranks, seconds * (double)profile->ticks / profile->seconds)))
        return;
    struct uneven_phases *phases = &measuring->waits->phases;
    phases->from = phases->seconds > 0 ? phases->from : fmax(window->from, 0);
    phases->to = window->to;
    phases->seconds += seconds;
    phases->lost_seconds += lost;
    measuring->lost_by_rank[slow] += lost;
    WINDOW_EACH (count, profile, window)
        measuring->phase_excess[count->total] +=
            count->seconds * (measuring->members[count->total] == slow + 1 ? 1 : -1 / (double)(ranks - 1));
}

static void note_slowest(struct measuring *measuring)
{
    struct rank_waits *waits = measuring->waits;
    struct uneven_phases *phases = &waits->phases;
    const double *lost = measuring->lost_by_rank;
    double most = 0;
    for (size_t i = 0; i < waits->ranks.count; i++) {
        const struct timed_rank *rank = &waits->ranks.items[i];
        double work = rank->seconds - rank->waiting - rank->queued;
        waits->slowest = work > most ? i : waits->slowest;
        most = fmax(most, work);
        if (!(lost[i] > 0))
            continue;
        if (!phases->slow_ranks || lost[i] > lost[phases->slowest[0]]) {
            phases->slowest[1] = phases->slowest[0];
            phases->slowest[0] = i;
        } else if (phases->slow_ranks == 1 || lost[i] > lost[phases->slowest[1]]) {
            phases->slowest[1] = i;
        }
        phases->slow_ranks++;
    }
}

static void note_totals(struct rank_waits *waits, const struct critical_path *path, const uint32_t *members)
{
    for (size_t i = 0; i < path->profile->totals.count; i++) {
        const struct total_meaning *total = &path->totals[i];
        if (!members[i])
            continue;
        struct timed_rank *rank = &waits->ranks.items[members[i] - 1];
        if (total->wait.rank_call && matches_any(total->wait.rank_call, RECEIVING_CALLS))
            rank->receiving += total->total->seconds;
        if (total->role == ROLE_RUNS && !total->activity->stack && !(total->activity->flags & ACTIVITY_IN_KERNEL))
            rank->unnamed += total->total->seconds;
    }
}

static double unseen_share(const struct timed_rank *rank)
{
    return rank->unnamed / rank->seconds;
}

struct rank_waits rank_waits_of_node(const struct critical_path *path, const struct node *node,
                                     const struct ranks *ranks)
{
    struct rank_waits waits = {.why_unseen = why_spinning_is_unseen(path), .samples = (double)path->profile->ticks};
    uint32_t *members = rank_members_find(&waits.ranks, path, ranks);
    size_t count = waits.ranks.count;
    if (count && !waits.why_unseen && (count > 1 || launch_of(node)->exists)) {
        struct measuring measuring = {
            &waits,
            path,
            members,
            xcalloc((size_t)item_set_size(&path->profile->dictionary.threads) + 1, sizeof(struct window_times)),
            xcalloc(count, sizeof(struct window_times)),
            xcalloc(count, sizeof(double)),
            xcalloc(path->profile->totals.count, sizeof(double)),
        };
        ARRAY_EACH (window, path->profile->windows.all) {
            time_window(&measuring, window);
            if (count > 1)
                find_slow_rank(&measuring, window);
        }
        note_totals(&waits, path, members);
        ARRAY_EACH (rank, waits.ranks)
            rank->seconds = rank->pid ? rank->sampled : rank->seconds;
        note_slowest(&measuring);
        rank_lines_of_node(&waits.lines, path, members, (uint32_t)waits.slowest + 1, measuring.phase_excess);
        free(measuring.of_thread);
        free(measuring.of_rank);
        free(measuring.lost_by_rank);
        free(measuring.phase_excess);
    }
    ARRAY_EACH (rank, waits.ranks) {
        bool is_seen = !waits.why_unseen && rank->sampled > 0 && unseen_share(rank) <= MAX_UNSEEN_SHARE;
        rank->waiting = is_seen ? fmin(rank->waiting, rank->seconds) : NAN;
        rank->queued = fmin(rank->queued, rank->seconds - rank->waiting);
    }
    free(members);
    return waits;
}

struct figure rank_waits_figure(const struct rank_waits *waits, const struct node *node, const struct rank *rank)
{
    double seconds = 0, count = 0, unseen = 0, sampled = 0;
    if (waits->ranks.count < 2 && !launch_of(node)->exists)
        return figure_unset();
    ARRAY_EACH (timed, waits->ranks) {
        if (timed->number != rank->number)
            continue;
        seconds += timed->waiting;
        sampled += timed->sampled;
        unseen = fmax(unseen, unseen_share(timed));
        count++;
    }
    const struct node view = node_view_of_rank(node, rank);
    const char *why = text_or(waits->why_unseen, sampled > 0 ? NO_RUNNING_STACKS : "the profile has no sample of it");
    struct figure figure = quality_of_total(&view, figure_or(seconds / count, why));
    if (unseen > NOTABLE_UNSEEN_SHARE)
        return figure_label(figure, QUALITY_PARTIAL, "some of the profile's samples have no stack");
    if (node->profile.seconds < (1 - NOTABLE_UNSEEN_SHARE) * (rank->to - rank->from))
        return figure_label(figure, QUALITY_PARTIAL, "the profile covers only a part of the run");
    return figure;
}

void rank_waits_free(struct rank_waits *waits)
{
    free(waits->ranks.items);
    rank_lines_free(&waits->lines);
}
