#include "analysis/compare/noise.h"

#include "base/units.h"

#include <math.h>

/* An account of the rounds that leaves this share of another's scatter is clearly the better one. */
#define CLEARLY_STEADIER 0.5

struct change_evidence change_evidence_of(const struct compared_row *row, const struct compared_figure *figure,
                                          const struct summary *const runs[2], const char *mark)
{
    struct change_evidence evidence = {.effect = figure->contention, .is_serial = true};
    for (enum side side = 0; side < SIDE_NONE; side++) {
        double mean = side == SIDE_BASELINE ? row->baseline.value : row->candidate.value;
        struct round_readings readings = round_readings_of(figure, runs[side], mark, mean);
        for (enum allowance allowance = 0; allowance < ALLOWANCES; allowance++)
            evidence.means[allowance][side] = round_readings_mean(&readings, evidence.effect, allowance);
        evidence.lost_percent[side] = round_readings_lost_percent(&readings, evidence.effect);
        evidence.has_spread |= readings.each.count > 1;
        evidence.is_serial &= round_readings_are_serial(&readings);
        free(readings.each.items);
    }
    evidence.is_energy_of_cpus = evidence.effect == CONTENTION_MAY_PROLONG && figure->place != PLACE_COUNT &&
                                 !runs[SIDE_BASELINE]->gpus.count && !runs[SIDE_CANDIDATE]->gpus.count;
    evidence.is_contended =
        evidence.has_spread && evidence.lost_percent[SIDE_BASELINE] + evidence.lost_percent[SIDE_CANDIDATE] > 0;
    return evidence;
}

/* It is rounded, so that a change of exactly a limit is within it. */
static double percent_of(double change, double baseline)
{
    double percent = change == 0 ? 0 : 100 * change / fabs(baseline);
    return isfinite(percent) ? round_for_storage(percent) : percent;
}

struct change_bounds change_with_allowance(const struct change_evidence *evidence, enum allowance allowance)
{
    struct sample_mean a = evidence->means[allowance][SIDE_BASELINE], b = evidence->means[allowance][SIDE_CANDIDATE];
    double change = b.mean - a.mean, margin = student_margin_between(a, b);
    return (struct change_bounds){percent_of(change - margin, a.mean), percent_of(change, a.mean),
                                  percent_of(change + margin, a.mean)};
}

static double middle(double a, double b, double c)
{
    return fmax(fmin(a, b), fmin(fmax(a, b), c));
}

/* Gives the deviation of the rounds over their mean, which does not depend on their number. */
static double scatter(const struct change_evidence *evidence, enum allowance allowance)
{
    const struct sample_mean *sides = evidence->means[allowance];
    return hypot(fmax(sides[0].deviation / sides[0].mean, 0), fmax(sides[1].deviation / sides[1].mean, 0));
}

static bool is_steadier(const struct change_evidence *evidence, enum allowance one, enum allowance other)
{
    return scatter(evidence, one) < CLEARLY_STEADIER * scatter(evidence, other);
}

/* Gives 0 where the bounds leave it open. */
static int sign_of(struct change_bounds bounds)
{
    return (bounds.low > 0) - (bounds.high < 0);
}

static struct change_bounds shown_by_both(struct change_bounds a, struct change_bounds b)
{
    return (struct change_bounds){fmin(a.low, b.low), middle(a.change, b.change, 0), fmax(a.high, b.high)};
}

static struct change_bounds shown_by_two_of(struct change_bounds a, struct change_bounds b, struct change_bounds c)
{
    return (struct change_bounds){middle(a.low, b.low, c.low), middle(a.change, b.change, c.change),
                                  middle(a.high, b.high, c.high)};
}

/* Contention cost the job between nothing and all of its waits. A GPU may hide them, and a barrier may not. */
struct change_bounds change_of_job(const struct change_evidence *evidence)
{
    struct change_bounds measured = change_with_allowance(evidence, ALLOW_NOTHING);
    if (!evidence->is_contended)
        return measured;
    struct change_bounds allowed = change_with_allowance(evidence, ALLOW_FULLY);
    struct change_bounds cpu = change_with_allowance(evidence, ALLOW_CPU_ONLY);
    struct change_bounds majority = shown_by_two_of(measured, allowed, cpu), both = shown_by_both(measured, allowed);
    if (evidence->effect != CONTENTION_PROLONGS && evidence->effect != CONTENTION_SLOWS)
        return evidence->is_energy_of_cpus && !isnan(cpu.change) ? majority : both;
    if (evidence->is_serial && is_steadier(evidence, ALLOW_FULLY, ALLOW_NOTHING))
        return allowed;

    /* CPU time says nothing of a job that runs for a set time, or that has spread more work over more threads. */
    struct change_bounds even = change_with_allowance(evidence, ALLOW_EVENLY);
    if (isnan(cpu.change) || is_steadier(evidence, ALLOW_NOTHING, ALLOW_CPU_ONLY) ||
        sign_of(majority) * sign_of(even) < 0)
        return both;
    /* A heavy load scatters both extremes more than what lies between them. */
    return !sign_of(majority) && sign_of(cpu) * sign_of(even) > 0 ? shown_by_both(cpu, even) : majority;
}

void noise_judge_row(struct compared_row *row, const struct compared_figure *figure,
                     const struct summary *const runs[2], const char *mark)
{
    if (isnan(row->change) || !(row->baseline.spread.exists || row->candidate.spread.exists))
        return;
    struct change_evidence evidence = change_evidence_of(row, figure, runs, mark);
    struct change_bounds bounds = change_of_job(&evidence);
    row->low_percent = bounds.low;
    row->high_percent = bounds.high;
    row->within_spread = answer_of(bounds.low <= 0 && bounds.high >= 0);
    row->uncontended_change_percent = evidence.is_contended ? bounds.change : NAN;
}
