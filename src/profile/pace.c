#include "profile/pace.h"

#include <math.h>
#include <stdlib.h>

/* A share is within 5 points only after about a thousand samples, which a job of half a minute should have. */
#define EARLY_SECONDS 30.0
#define EARLY_PERIOD_SECONDS (1 / 32.0)
#define USUAL_PERIOD_SECONDS 0.1

/* These leave a margin below 1% of a CPU and 20 MB a day. The credit pays for a start, when all is new. */
#define CPU_SHARE 0.008
#define CPU_CREDIT_SECONDS 0.04
/* A short job needs enough samples to be judged. It may borrow this much, and pays it back if it goes on. */
#define BORROWING_SECONDS 6.0
#define BORROWED_CPU_SHARE 0.025
#define BORROWED_PERIOD_SECONDS 0.06
#define BYTES_PER_SECOND 200.0
#define BYTE_CREDIT 1e6
/* A debt is paid back over about this long, so that one dear tick leaves no hole. */
#define CPU_REPAYMENT_SECONDS 30.0
#define BYTE_REPAYMENT_SECONDS 600.0
#define SMOOTHING 0.1
/* In the mean cost, a tick counts for at most so many times that mean, and this small cost more. */
#define LARGEST_RISE 4
#define SMALL_COST_SECONDS 0.0005

/* A longer delay means that the profiler was stopped, mostly with the job. One sample cannot speak for that time. */
#define LONGEST_DELAY_SECONDS 0.25

#define SHORTEST_SLICE_SECONDS 1.0
#define LONGEST_SLICE_SECONDS 5.0
#define SLICE_BY_AGE 0.02

/*
 * A tick at a fixed place in its period would always meet a loop of that period at the same line. Each round of ticks
 * visits every part of the period once, in random order, which is as fair as chance and spreads less.
 */
static double next_offset(struct pace *pace)
{
    if (!pace->offsets_left)
        for (; pace->offsets_left < PACE_OFFSETS; pace->offsets_left++)
            pace->offsets[pace->offsets_left] = (unsigned char)pace->offsets_left;
    size_t place = (size_t)nrand48(pace->random) % pace->offsets_left;
    double offset = pace->offsets[place];
    pace->offsets[place] = pace->offsets[--pace->offsets_left];
    return (offset + erand48(pace->random)) / PACE_OFFSETS;
}

void pace_start(struct pace *pace, double now, double cpu_seconds)
{
    unsigned long long seed = (unsigned long long)(now * 1e9);
    *pace = (struct pace){
        .started = now,
        .period_end = now,
        .next_tick = now,
        .cpu_credit = CPU_CREDIT_SECONDS,
        .byte_credit = BYTE_CREDIT,
        .credited_until = now,
        .cpu_seen = cpu_seconds,
        .random = {(unsigned short)(seed >> 32), (unsigned short)(seed >> 16), (unsigned short)seed},
    };
    pace->period_end += pace->next_seconds = EARLY_PERIOD_SECONDS;
}

double pace_weigh_tick(struct pace *pace, double now)
{
    /* A tick that comes after its period stands for the delay too. */
    double delay = fmax(now - pace->period_end, 0);
    pace->period_end += delay;
    return pace->next_seconds + fmin(delay, LONGEST_DELAY_SECONDS);
}

/* Returns the period at which ticks of this cost fit the allowance, which the credit raises and a debt lowers. */
static double affordable_period(double cost, double rate, double credit, double repayment_seconds)
{
    double balance = credit / (rate * repayment_seconds);
    return cost / rate * (balance >= 0 ? 1 / (1 + balance) : (1 - balance) * (1 - balance));
}

void pace_plan_tick(struct pace *pace, double now, double cpu_seconds)
{
    double cost = cpu_seconds - pace->cpu_seen, elapsed = now - pace->credited_until;
    pace->cpu_seen = cpu_seconds;
    pace->credited_until = now;
    pace->cpu_credit = fmin(pace->cpu_credit + elapsed * CPU_SHARE - cost, CPU_CREDIT_SECONDS);
    pace->byte_credit = fmin(pace->byte_credit + elapsed * BYTES_PER_SECOND, BYTE_CREDIT);
    /* A tick that meets a new library is dear once, and says nothing about the next. */
    pace->mean_cost += (fmin(cost, pace->mean_cost * LARGEST_RISE + SMALL_COST_SECONDS) - pace->mean_cost) * SMOOTHING;
    double usual_cost = fmax(fmin(cost, pace->last_cost), pace->mean_cost);
    pace->last_cost = cost;

    double period = now - pace->started < EARLY_SECONDS ? EARLY_PERIOD_SECONDS : USUAL_PERIOD_SECONDS;
    period = fmax(period, affordable_period(usual_cost, CPU_SHARE, pace->cpu_credit, CPU_REPAYMENT_SECONDS));
    if (now - pace->started < BORROWING_SECONDS)
        period = fmin(period, fmax(BORROWED_PERIOD_SECONDS, pace->mean_cost / BORROWED_CPU_SHARE));
    period = fmax(period,
                  affordable_period(pace->bytes_per_tick, BYTES_PER_SECOND, pace->byte_credit, BYTE_REPAYMENT_SECONDS));
    pace->next_tick = pace->period_end + next_offset(pace) * period;
    pace->next_seconds = period;
    pace->period_end += period;
}

void pace_note_slice(struct pace *pace, size_t bytes, size_t ticks)
{
    pace->byte_credit -= (double)bytes;
    pace->bytes_per_tick += ((double)bytes / (double)(ticks ? ticks : 1) - pace->bytes_per_tick) * SMOOTHING;
}

double pace_slice_seconds(const struct pace *pace, double now)
{
    return fmin(fmax((now - pace->started) * SLICE_BY_AGE, SHORTEST_SLICE_SECONDS), LONGEST_SLICE_SECONDS);
}
