#include "analysis/compare/code_changes.h"

#include "analysis/compare/code_places.h"
#include "analysis/compare/comparable.h"
#include "analysis/profile/figures.h"
#include "base/sort.h"
#include "base/text.h"
#include "base/units.h"

/* Dozens of places are tested at once, and two standard errors would list one in every other comparison. */
#define STANDARD_ERRORS 3
/* The samples may err by only so many where a clock shows at least half of the change too. */
#define STANDARD_ERRORS_IF_CONFIRMED 2
/* A change matters from this share of the run, and from this time. */
#define LEAST_SHARE_OF_RUN 0.03
#define LEAST_SECONDS 0.05
/* One run does not show how much the machine's speed varies, so its times are taken to deviate by this share. */
#define ASSUMED_DEVIATION 0.04
#define LEAST_DEVIATION 0.01
/* A layer is missed if this share of the running time has no stack. */
#define MISSED_SHARE 0.2
/* The waits for a free CPU get a note if they changed by this share of the run. */
#define NOTABLE_QUEUED_SHARE 0.15

static const struct wait_traits {
    bool follows_others; /* It lasts until other threads have done their work, so a crowded machine stretches it. */
    bool needs_stacks;   /* Without them it is taken for running, or for another kind. */
} wait_traits[WAIT_OTHER + 1] = {
    [WAIT_GIL] = {true, true}, [WAIT_LOCK] = {true, true}, [WAIT_SPIN] = {true, true},  [WAIT_GPU] = {false, true},
    [WAIT_PIPE] = {true},      [WAIT_CHILD] = {true},      [WAIT_OTHER] = {true, true},
};

/* Its times are those of a mean round. */
struct profiled_run {
    double rounds;
    double wall_seconds, work_seconds, all_seconds, cpu_seconds, queued_seconds;
    double sample_seconds;  /* One sample stands for this much of one thread's time. */
    double running_step;    /* One independent sample stands for this much running time. */
    double deviation;       /* This is the relative standard error of its times, apart from the sampling. */
    double stretch;         /* Waits for a free CPU made its work take so many times as long. */
    double unnamed_seconds; /* It ran for this long without a stack. */
};

static double deviation_of(const struct summary *summary)
{
    const struct round_statistics *rounds = &summary->round_statistics;
    if (!rounds->exists || rounds->count < 2)
        return ASSUMED_DEVIATION;
    const struct summary_spread *time = rounds->cpu_seconds.mean.value > rounds->wall_seconds.mean.value / 10
                                            ? &rounds->cpu_seconds
                                            : &rounds->wall_seconds;
    /* A few rounds can agree by chance, so the assumed deviation counts as one more. */
    double seen = time->deviation.value / time->mean.value, count = rounds->count;
    double variance = ((count - 1) * seen * seen + ASSUMED_DEVIATION * ASSUMED_DEVIATION) / count;
    return isnan(variance) ? ASSUMED_DEVIATION : fmax(sqrt(variance / count), LEAST_DEVIATION);
}

static struct profiled_run profiled_run_of(const struct summary *summary)
{
    const struct summary_profile *profile = &summary->profile;
    double rounds = fmax((double)summary->rounds.count, 1);
    double wall = profile->wall_seconds / rounds, running = profile->running_seconds / rounds;
    double all = running + profile->waiting_seconds / rounds, sample = all / profile->samples;
    double work = fmax(running, wall * fmax((double)summary->ranks.count, 1));
    return (struct profiled_run){
        .rounds = rounds,
        .wall_seconds = wall,
        .work_seconds = work,
        .all_seconds = fmax(all - profile->idle_seconds / rounds, work),
        .cpu_seconds = summary->job.cpu_seconds.value / rounds,
        .queued_seconds = profile->queued_seconds / rounds,
        .sample_seconds = sample,
        .running_step = fmax(running * pow(profile->margin_percent / MARGIN_OF_ONE_SAMPLE, 2), sample),
        .deviation = deviation_of(summary),
        .stretch = 1 + fmax(profile->queued_seconds / profile->running_seconds, 0),
        .unnamed_seconds = unnamed_running_seconds(profile) / rounds,
    };
}

/* Threads that wait in step are seen together, and then count as one sample. */
static double step_of(const struct listed_time *time, const struct profiled_run *run)
{
    double threads = fmax(time->seconds / run->rounds / run->wall_seconds, 1);
    return fmax(time->samples > 0 ? threads * time->seconds / time->samples / run->rounds : 0, run->running_step);
}

/* Returns whether the CPU time, or for a wait the time that is no queueing, went the same way as the place. */
static bool is_confirmed(const struct code_place *place, const struct profiled_run runs[2], double change)
{
    double cpu = runs[1].cpu_seconds - runs[0].cpu_seconds, wall = runs[1].wall_seconds - runs[0].wall_seconds;
    double unqueued = wall - (runs[1].queued_seconds - runs[0].queued_seconds);
    return (place->names.kind == WAIT_NONE ? cpu / change : fmin(wall / change, unqueued / change)) >= 0.5;
}

/* Returns how far two times of an unchanged place can lie apart. A count of samples is binomial. */
static double noise_of(const struct code_place *place, const struct profiled_run runs[2], const double seconds[2])
{
    double mean = (seconds[0] + seconds[1]) / 2, of_samples = 0, of_machine = 0;
    double share = fmin(fmin(seconds[0] / runs[0].all_seconds, seconds[1] / runs[1].all_seconds), 1);
    for (enum side side = 0; side < SIDE_NONE; side++) {
        double step = step_of(&place->sides[side], &runs[side]);
        of_samples += step * mean * (1 - share) + step * step;
        of_machine += pow(runs[side].deviation * mean, 2);
    }
    double errors = is_confirmed(place, runs, seconds[1] - seconds[0]) ? STANDARD_ERRORS_IF_CONFIRMED : STANDARD_ERRORS;
    return hypot(errors * sqrt(of_samples), STANDARD_ERRORS * sqrt(of_machine));
}

static struct compared_time time_of(const struct listed_time *time, const struct profiled_run *run, double most)
{
    double seconds = time->rows ? time->seconds / run->rounds : NAN;
    /* No sample found it, and one would have found a time of three samples 19 times in 20. */
    return (struct compared_time){seconds, time->rows ? NAN : fmax(most, 3 * run->sample_seconds),
                                  seconds / run->wall_seconds};
}

/* Returns whether the place has changed, and then fills `change`. */
static bool judge(const struct code_place *place, const struct profiled_run runs[2], struct code_change *change)
{
    double listed[2], most[2], least_change[2];
    for (enum side side = 0; side < SIDE_NONE; side++) {
        listed[side] = place->sides[side].seconds / runs[side].rounds;
        most[side] = listed[side] + place->sides[side].unlisted_seconds / runs[side].rounds;
        /* Time that only this run could not name may be any function's. */
        if (place->names.kind == WAIT_NONE && place->names.function)
            most[side] += fmax(runs[side].unnamed_seconds - runs[!side].unnamed_seconds, 0);
    }
    enum side larger = listed[SIDE_CANDIDATE] > listed[SIDE_BASELINE], smaller = !larger;
    least_change[smaller] = most[smaller];
    least_change[larger] = listed[larger];
    if (wait_traits[place->names.kind].follows_others)
        least_change[smaller] *= fmax(runs[larger].stretch / runs[smaller].stretch, 1);
    double noise = noise_of(place, runs, least_change), gap = least_change[larger] - least_change[smaller];
    double work = fmax(runs[0].work_seconds, runs[1].work_seconds);
    if (!(gap > noise && gap >= fmax(LEAST_SHARE_OF_RUN * work, LEAST_SECONDS)))
        return false;
    code_change_copy(change, &place->names);
    change->baseline = time_of(&place->sides[0], &runs[0], most[0]);
    change->candidate = time_of(&place->sides[1], &runs[1], most[1]);
    change->change_seconds = listed[1] - listed[0];
    if (!place->sides[smaller].rows)
        change->change_seconds = copysign(listed[larger] - most[smaller], change->change_seconds);
    change->noise_seconds = noise;
    return true;
}

int code_changes_order(const void *a, const void *b)
{
    const struct code_change *left = a, *right = b;
    return left->own != right->own ? right->own - left->own
                                   : -compare_numbers(fabs(left->change_seconds), fabs(right->change_seconds));
}

/* Says why a run's profile cannot be compared with any, or returns NULL. */
static char *lack_of_profile(const struct summary *summary)
{
    const struct summary_profile *profile = &summary->profile;
    if (text_equal(summary->run.settings.of[SETTING_PROFILE].text, "off"))
        return xstrdup("was recorded with --profile off");
    if (!(profile->samples > 0 && profile->wall_seconds > 0))
        return layer_was_hindered(&profile->layers.waits)
                   ? xformat("lacks a profile (%s)", profile->layers.waits.reason)
                   : xstrdup("lacks a profile");
    if (profile_has_gap(summary))
        return xformat("has a profile of only %s of its run", format_duration(profile->wall_seconds).text);
    ARRAY_EACH (round, summary->rounds)
        if (!round_succeeded(summary, round))
            return xstrdup("has a round that failed or was interrupted in its profile");
    return NULL;
}

static char *obstacle_of(const struct summary *const runs[2])
{
    char *obstacle = comparable_runs_obstacle(runs);
    if (!obstacle)
        obstacle = comparable_said_of_sides(runs, lack_of_profile);
    if (!obstacle && fmax(runs[0]->profile.samples, runs[1]->profile.samples) < FEWEST_SAMPLES)
        obstacle = xstrdup("A and B have too few samples");
    return obstacle;
}

/* Says which stacks the run misses, and why, or returns NULL. */
static char *lack_of_stacks(const struct summary *summary)
{
    const struct summary_profile *profile = &summary->profile;
    const struct summary_layer *python = &profile->layers.python, *native = &profile->layers.native;
    bool has_unnamed = unnamed_running_seconds(profile) >
                       MISSED_SHARE * fmax(profile->running_seconds, MISSED_SHARE * profile->wall_seconds);
    if (text_equal(summary->run.settings.of[SETTING_PROFILE].text, "waits"))
        return xstrdup("was recorded with --profile waits");
    if (layer_was_hindered(python) && (!python->available || has_unnamed))
        return xformat("lacks Python stacks (%s)", python->reason);
    if (layer_was_hindered(native) && (has_unnamed || (!native->available && !python->available)))
        return xformat("lacks native stacks (%s)", native->reason);
    return NULL;
}

static char *lack_of_waits(const struct summary *summary)
{
    const struct summary_layer *waits = &summary->profile.layers.waits;
    return layer_was_hindered(waits) && !waits->available ? xformat("lacks them (%s)", waits->reason) : NULL;
}

/* Notes what `lack` says of either run, and returns whether it said anything. */
static bool note_lack(struct compared_profile *changes, const struct summary *const runs[2],
                      char *(*lack)(const struct summary *), const char *consequence)
{
    char *cause = comparable_said_of_sides(runs, lack);
    bool has_cause = cause;
    if (cause)
        *ARRAY_PUSH(changes->notes) = xformat("%s, since %s.", consequence, cause);
    free(cause);
    return has_cause;
}

/* Where a thread was when it lost its CPU is chance, and mostly the doing of the machine's other users. */
static void note_queueing(struct compared_profile *changes, const struct profiled_run runs[2])
{
    double a = runs[0].queued_seconds, b = runs[1].queued_seconds;
    if (fabs(b - a) >= fmax(NOTABLE_QUEUED_SHARE * fmax(runs[0].work_seconds, runs[1].work_seconds), LEAST_SECONDS))
        *ARRAY_PUSH(changes->notes) =
            xformat("Threads waited for a free CPU for %s in A, and for %s in B.",
                    format_beside(SCALE_TIME, a, fmax(a, b)).text, format_beside(SCALE_TIME, b, fmax(a, b)).text);
}

void code_changes_fill(struct compared_profile *changes, const struct summary *const runs[2])
{
    ARRAY_RESERVE(changes->notes, 1);
    changes->reason = obstacle_of(runs);
    if (changes->reason)
        return;
    const struct profiled_run profiled[2] = {profiled_run_of(runs[0]), profiled_run_of(runs[1])};
    bool has_stacks =
        !note_lack(changes, runs, lack_of_stacks, "Functions are not compared, and waits only by their kind");
    bool has_waits = !note_lack(changes, runs, lack_of_waits, "Waits are not compared");
    struct code_places functions = has_stacks ? code_places_of_functions(runs) : (struct code_places){0};
    struct code_places waits = has_waits ? code_places_of_waits(runs, has_stacks) : (struct code_places){0};
    struct code_change change;
    ARRAY_EACH (place, functions)
        if (judge(place, profiled, &change))
            *ARRAY_PUSH(changes->functions) = change;
    ARRAY_EACH (place, waits)
        if ((has_stacks || !wait_traits[place->names.kind].needs_stacks) && judge(place, profiled, &change))
            *ARRAY_PUSH(changes->waits) = change;
    free(functions.items);
    free(waits.items);
    ARRAY_SORT_STABLY(changes->functions, code_changes_order);
    ARRAY_SORT_STABLY(changes->waits, code_changes_order);
    note_queueing(changes, profiled);
}
