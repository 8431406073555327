#include "sensors/job/footprint.h"

#include "base/clock.h"
#include "base/scan.h"
#include "base/units.h"

#include <linux/kcmp.h>
#include <math.h>
#include <sys/syscall.h>
#include <unistd.h>

#define BURST_SECONDS 0.15
#define SWEEP_SHARE 0.0025
#define LONGEST_SWEEP_SECONDS 1.0
#define FIRST_GUESS_SECONDS_A_BYTE (0.02 / GIB)
#define LONGEST_WAIT_FOR_CALM_SECONDS 5.0
/* Both are shares of the job's resident memory. */
#define TIGHT_BOUNDS 0.03
#define NOTABLE_CHANGE 0.01

struct survey {
    double largest, sum; /* The truth lies between these two. */
    double inferred;
    double change; /* The memory has changed by at most this since the last sweep. */
    double doubt;  /* The truth could exceed the inferred figure by this much. */
};

void footprint_init(struct footprint *footprint, double now)
{
    *footprint = (struct footprint){.last_time = now,
                                    .budget_seconds = BURST_SECONDS,
                                    .seconds_a_byte = FIRST_GUESS_SECONDS_A_BYTE,
                                    .waiting_since = NAN};
}

void footprint_note_departure(struct footprint *footprint, const struct member *member)
{
    footprint->departed += member->resident_at_sweep;
}

static double anonymous(const struct member *member)
{
    return fmax(member->resident - member->file_backed, 0);
}

static double own_faults(const struct member *member)
{
    return (double)(member->stat.minor_faults + member->stat.major_faults);
}

static bool shares_address_space(const struct member *child, const struct member *parent)
{
    long order = syscall(SYS_kcmp, child->live_thread, parent->live_thread, KCMP_VM, 0, 0);
    if (order >= 0)
        return order == 0;
    /* Containers often forbid kcmp. A true fork starts with few of its parent's file pages mapped. */
    return child->stat.virtual_bytes == parent->stat.virtual_bytes && child->file_backed == parent->file_backed;
}

static void judge_sharing(const struct tree *tree, struct member *member)
{
    if (!member->stat.forked_without_exec) {
        member->inherited = 0;
        member->borrows_memory = false;
    } else if (isnan(member->inherited) || member->borrows_memory) {
        const struct member *parent = tree_find(tree, member->stat.parent);
        member->inherited = parent ? fmin(anonymous(member), anonymous(parent)) : 0;
        member->borrows_memory = parent && shares_address_space(member, parent);
    }
    member->inherited = fmin(member->inherited, anonymous(member));
}

static struct survey take_survey(struct member_span members, double departed)
{
    struct survey survey = {.change = departed};
    double file_backed = 0, page = getpagesize();
    ARRAY_EACH (member, members) {
        if (member->borrows_memory)
            continue;
        survey.largest = fmax(survey.largest, member->resident);
        survey.sum += member->resident;
        survey.inferred += anonymous(member) - member->inherited;
        file_backed = fmax(file_backed, member->file_backed);
        /* Writing to a page that is shared since a fork copies it, which shows as a fault but not in the size. */
        double faulted = (own_faults(member) - member->faults_at_sweep) * page;
        survey.change += fmax(fabs(member->resident - member->resident_at_sweep), faulted);
        survey.doubt += fmin(faulted, member->inherited);
    }
    survey.inferred += file_backed;
    return survey;
}

static struct survey survey_all(const struct footprint *footprint, struct tree *tree)
{
    ARRAY_EACH (member, tree->members)
        if (member->changed)
            judge_sharing(tree, member);
    return take_survey((struct member_span){tree->members.items, tree->members.count}, footprint->departed);
}

static bool read_rollup(struct member *member, double *proportional)
{
    char text[2048];
    uint64_t pss, clean, dirty;
    if (!path_read_text(text, sizeof(text), "/proc/%d/smaps_rollup", (int)member->live_thread) ||
        !scan_keyed_u64(text, "Pss:", &pss))
        return false;
    *proportional = (double)pss * KIB;
    if (member->stat.forked_without_exec && scan_keyed_u64(text, "Private_Clean:", &clean) &&
        scan_keyed_u64(text, "Private_Dirty:", &dirty))
        member->inherited = fmax(anonymous(member) - (double)(clean + dirty) * KIB, 0);
    return true;
}

/* When a process maps or lets go of shared pages during a sweep, the shares of a page no longer add up to one. */
static double memory_moved(const struct tree *tree)
{
    double moved = 0;
    ARRAY_EACH (member, tree->members) {
        double resident = 0, file_backed = 0;
        if (member->borrows_memory || member->resident == 0)
            continue;
        member_read_size(member, &resident, &file_backed);
        moved += fmax(member->resident - resident, 0) + fmax(file_backed - member->file_backed, 0);
    }
    return moved;
}

/* Returns NAN if the result cannot be trusted. */
static double sweep(struct footprint *footprint, struct tree *tree, const struct survey *survey)
{
    double cpu_before = clock_own_cpu(), total = 0, unread = 0;
    ARRAY_EACH (member, tree->members) {
        member->proportional = 0;
        if (member->borrows_memory || member->resident == 0)
            continue;
        if (read_rollup(member, &member->proportional))
            total += member->proportional;
        else
            unread += member->resident;
    }
    double doubt = unread + memory_moved(tree), cost = clock_own_cpu() - cpu_before;
    footprint->budget_seconds -= cost;
    /* In a small job, the cost of each process would pass for a cost of each byte. */
    if (survey->sum > 256 * MIB)
        footprint->seconds_a_byte = cost / survey->sum;
    return doubt <= TIGHT_BOUNDS * total ? total : NAN;
}

static bool sweep_is_due(struct footprint *footprint, const struct survey *survey, double now)
{
    double cost = survey->sum * footprint->seconds_a_byte;
    bool is_calm = fabs(survey->sum - footprint->last_sum) <= NOTABLE_CHANGE * survey->sum &&
                   survey->doubt - footprint->last_doubt <= NOTABLE_CHANGE * footprint->bytes;
    if (survey->change <= NOTABLE_CHANGE * footprint->bytes || cost > LONGEST_SWEEP_SECONDS)
        return false;
    /* A peak that has settled, and that only a sweep can show, is worth borrowing from the budget. */
    if (is_calm && footprint->bytes + survey->doubt > (1 + TIGHT_BOUNDS) * footprint->largest_verified &&
        footprint->budget_seconds > -BURST_SECONDS)
        return true;
    if (footprint->budget_seconds < fmin(cost, BURST_SECONDS))
        return false;
    /* With little budget left, it is kept for when the job has stopped growing. */
    if (footprint->budget_seconds - cost >= BURST_SECONDS / 2 || is_calm)
        return true;
    footprint->waiting_since = fmin(footprint->waiting_since, now);
    return now - footprint->waiting_since >= LONGEST_WAIT_FOR_CALM_SECONDS;
}

static void start_from_sweep(struct footprint *footprint, struct tree *tree, double total)
{
    ARRAY_EACH (member, tree->members) {
        member->resident_at_sweep = member->resident;
        member->faults_at_sweep = own_faults(member);
    }
    footprint->departed = 0;
    footprint->waiting_since = NAN;
    footprint->correction = total - survey_all(footprint, tree).inferred;
}

bool footprint_update(struct footprint *footprint, struct tree *tree, double now)
{
    footprint->budget_seconds =
        fmin(footprint->budget_seconds + (now - footprint->last_time) * SWEEP_SHARE, BURST_SECONDS);
    struct survey survey = survey_all(footprint, tree);
    bool verified = survey.sum <= survey.largest * (1 + TIGHT_BOUNDS);
    if (verified)
        footprint->correction = 0;
    footprint->bytes = fmax(fmin(survey.inferred + footprint->correction, survey.sum), survey.largest);

    double total = !verified && sweep_is_due(footprint, &survey, now) ? sweep(footprint, tree, &survey) : NAN;
    if (!isnan(total)) {
        /* PSS gives part of each library to processes outside the job. One process's own size is a floor. */
        footprint->bytes = fmax(total, survey.largest);
        start_from_sweep(footprint, tree, footprint->bytes);
        verified = true;
    }
    footprint->largest_verified = fmax(footprint->largest_verified, verified ? footprint->bytes : survey.largest);
    /* Copied pages stay, so a later sweep settles the doubt, unless memory is released first. */
    if (survey.sum < (1 - TIGHT_BOUNDS) * footprint->last_sum)
        footprint->largest_possible = fmax(footprint->largest_possible, footprint->possible);
    footprint->last_doubt = verified ? 0 : survey.doubt;
    footprint->possible = fmin(footprint->bytes + footprint->last_doubt, survey.sum);
    footprint->last_sum = survey.sum;
    footprint->last_time = now;
    return !isnan(total);
}

void rank_footprint_update(struct rank_footprint *footprint, struct member_span members, bool was_swept)
{
    struct survey survey = take_survey(members, 0);
    bool is_tight = survey.sum <= survey.largest * (1 + TIGHT_BOUNDS);
    double proportional = 0;
    ARRAY_EACH (member, members)
        proportional += member->proportional;
    if (is_tight || was_swept)
        footprint->correction = is_tight ? 0 : fmax(proportional, survey.largest) - survey.inferred;
    footprint->bytes = fmax(fmin(survey.inferred + footprint->correction, survey.sum), survey.largest);
    footprint->largest_verified =
        fmax(footprint->largest_verified, is_tight || was_swept ? footprint->bytes : survey.largest);
}
