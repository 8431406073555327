#include "sensors/job/resident_memory.h"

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
#define LONGEST_WAIT_FOR_STABILITY_SECONDS 5.0
/* Both are shares of the job's resident memory. */
#define TIGHT_BOUNDS 0.03
#define NOTABLE_CHANGE 0.01

struct estimate {
    double largest, sum; /* The truth lies between these two. */
    double inferred;
    double change;      /* The memory has changed by at most this since the last sweep. */
    double uncertainty; /* The truth could exceed the inferred figure by this much. */
};

void resident_memory_init(struct resident_memory *memory, double now)
{
    *memory = (struct resident_memory){.last_time = now,
                                       .budget_seconds = BURST_SECONDS,
                                       .seconds_a_byte = FIRST_GUESS_SECONDS_A_BYTE,
                                       .waiting_since = NAN};
}

void resident_memory_note_departure(struct resident_memory *memory, const struct job_process *process)
{
    memory->departed += process->resident_at_sweep;
}

static double anonymous(const struct job_process *process)
{
    return fmax(process->resident - process->file_backed, 0);
}

static double own_faults(const struct job_process *process)
{
    return (double)(process->stat.minor_faults + process->stat.major_faults);
}

static bool shares_address_space(const struct job_process *child, const struct job_process *parent)
{
    long order = syscall(SYS_kcmp, child->live_thread, parent->live_thread, KCMP_VM, 0, 0);
    if (order >= 0)
        return order == 0;
    /* Containers often forbid kcmp. A true fork starts with few of its parent's file pages mapped. */
    return child->stat.virtual_bytes == parent->stat.virtual_bytes && child->file_backed == parent->file_backed;
}

static void judge_sharing(const struct process_tree *tree, struct job_process *process)
{
    if (!process->stat.forked_without_exec) {
        process->inherited = 0;
        process->borrows_memory = false;
    } else if (isnan(process->inherited) || process->borrows_memory) {
        const struct job_process *parent = tree_find(tree, process->stat.parent);
        process->inherited = parent ? fmin(anonymous(process), anonymous(parent)) : 0;
        process->borrows_memory = parent && shares_address_space(process, parent);
    }
    process->inherited = fmin(process->inherited, anonymous(process));
}

static struct estimate estimate_memory(struct process_span processes, double departed)
{
    struct estimate estimate = {.change = departed};
    double file_backed = 0, page = getpagesize();
    ARRAY_EACH (process, processes) {
        if (process->borrows_memory)
            continue;
        estimate.largest = fmax(estimate.largest, process->resident);
        estimate.sum += process->resident;
        estimate.inferred += anonymous(process) - process->inherited;
        file_backed = fmax(file_backed, process->file_backed);
        /* Writing to a page that is shared since a fork copies it, which shows as a fault but not in the size. */
        double faulted = (own_faults(process) - process->faults_at_sweep) * page;
        estimate.change += fmax(fabs(process->resident - process->resident_at_sweep), faulted);
        estimate.uncertainty += fmin(faulted, process->inherited);
    }
    estimate.inferred += file_backed;
    return estimate;
}

static struct estimate estimate_all(const struct resident_memory *memory, struct process_tree *tree)
{
    ARRAY_EACH (process, tree->processes)
        if (process->changed)
            judge_sharing(tree, process);
    return estimate_memory((struct process_span){tree->processes.items, tree->processes.count}, memory->departed);
}

static bool read_rollup(struct job_process *process, double *proportional)
{
    char text[2048];
    uint64_t pss, clean, dirty;
    if (!path_read_text(text, sizeof(text), "/proc/%d/smaps_rollup", (int)process->live_thread) ||
        !scan_keyed_u64(text, "Pss:", &pss))
        return false;
    *proportional = (double)pss * KIB;
    if (process->stat.forked_without_exec && scan_keyed_u64(text, "Private_Clean:", &clean) &&
        scan_keyed_u64(text, "Private_Dirty:", &dirty))
        process->inherited = fmax(anonymous(process) - (double)(clean + dirty) * KIB, 0);
    return true;
}

/* When a process maps or lets go of shared pages during a sweep, the shares of a page no longer add up to one. */
static double memory_moved(const struct process_tree *tree)
{
    double moved = 0;
    ARRAY_EACH (process, tree->processes) {
        double resident = 0, file_backed = 0;
        if (process->borrows_memory || process->resident == 0)
            continue;
        job_process_read_size(process, &resident, &file_backed);
        moved += fmax(process->resident - resident, 0) + fmax(file_backed - process->file_backed, 0);
    }
    return moved;
}

/* Returns NAN if the result cannot be trusted. */
static double sweep(struct resident_memory *memory, struct process_tree *tree, const struct estimate *estimate)
{
    double cpu_before = clock_own_cpu(), total = 0, unread = 0;
    ARRAY_EACH (process, tree->processes) {
        process->proportional = 0;
        if (process->borrows_memory || process->resident == 0)
            continue;
        if (read_rollup(process, &process->proportional))
            total += process->proportional;
        else
            unread += process->resident;
    }
    double uncertainty = unread + memory_moved(tree), cost = clock_own_cpu() - cpu_before;
    memory->budget_seconds -= cost;
    /* In a small job, the cost of each process would pass for a cost of each byte. */
    if (estimate->sum > 256 * MIB)
        memory->seconds_a_byte = cost / estimate->sum;
    return uncertainty <= TIGHT_BOUNDS * total ? total : NAN;
}

static bool sweep_is_due(struct resident_memory *memory, const struct estimate *estimate, double now)
{
    double cost = estimate->sum * memory->seconds_a_byte;
    bool is_stable = fabs(estimate->sum - memory->last_sum) <= NOTABLE_CHANGE * estimate->sum &&
                     estimate->uncertainty - memory->last_uncertainty <= NOTABLE_CHANGE * memory->bytes;
    if (estimate->change <= NOTABLE_CHANGE * memory->bytes || cost > LONGEST_SWEEP_SECONDS)
        return false;
    /* A peak that has settled, and that only a sweep can show, is worth borrowing from the budget. */
    if (is_stable && memory->bytes + estimate->uncertainty > (1 + TIGHT_BOUNDS) * memory->largest_verified &&
        memory->budget_seconds > -BURST_SECONDS)
        return true;
    if (memory->budget_seconds < fmin(cost, BURST_SECONDS))
        return false;
    /* With little budget left, it is kept for when the job has stopped growing. */
    if (memory->budget_seconds - cost >= BURST_SECONDS / 2 || is_stable)
        return true;
    memory->waiting_since = fmin(memory->waiting_since, now);
    return now - memory->waiting_since >= LONGEST_WAIT_FOR_STABILITY_SECONDS;
}

static void start_from_sweep(struct resident_memory *memory, struct process_tree *tree, double total)
{
    ARRAY_EACH (process, tree->processes) {
        process->resident_at_sweep = process->resident;
        process->faults_at_sweep = own_faults(process);
    }
    memory->departed = 0;
    memory->waiting_since = NAN;
    memory->correction = total - estimate_all(memory, tree).inferred;
}

bool resident_memory_update(struct resident_memory *memory, struct process_tree *tree, double now)
{
    memory->budget_seconds = fmin(memory->budget_seconds + (now - memory->last_time) * SWEEP_SHARE, BURST_SECONDS);
    struct estimate estimate = estimate_all(memory, tree);
    bool verified = estimate.sum <= estimate.largest * (1 + TIGHT_BOUNDS);
    if (verified)
        memory->correction = 0;
    memory->bytes = fmax(fmin(estimate.inferred + memory->correction, estimate.sum), estimate.largest);

    double total = !verified && sweep_is_due(memory, &estimate, now) ? sweep(memory, tree, &estimate) : NAN;
    if (!isnan(total)) {
        /* PSS gives part of each library to processes outside the job. One process's own size is a floor. */
        memory->bytes = fmax(total, estimate.largest);
        start_from_sweep(memory, tree, memory->bytes);
        verified = true;
    }
    memory->largest_verified = fmax(memory->largest_verified, verified ? memory->bytes : estimate.largest);
    /* Copied pages stay, so a later sweep settles the doubt, unless memory is released first. */
    if (estimate.sum < (1 - TIGHT_BOUNDS) * memory->last_sum)
        memory->largest_possible = fmax(memory->largest_possible, memory->possible);
    memory->last_uncertainty = verified ? 0 : estimate.uncertainty;
    memory->possible = fmin(memory->bytes + memory->last_uncertainty, estimate.sum);
    memory->last_sum = estimate.sum;
    memory->last_time = now;
    return !isnan(total);
}

void rank_resident_memory_update(struct rank_resident_memory *memory, struct process_span processes, bool was_swept)
{
    struct estimate estimate = estimate_memory(processes, 0);
    bool is_tight = estimate.sum <= estimate.largest * (1 + TIGHT_BOUNDS);
    double proportional = 0;
    ARRAY_EACH (process, processes)
        proportional += process->proportional;
    if (is_tight || was_swept)
        memory->correction = is_tight ? 0 : fmax(proportional, estimate.largest) - estimate.inferred;
    memory->bytes = fmax(fmin(estimate.inferred + memory->correction, estimate.sum), estimate.largest);
    memory->largest_verified = fmax(memory->largest_verified, is_tight || was_swept ? memory->bytes : estimate.largest);
}
