#include "analysis/compare/readings.h"

#include "analysis/spread.h"

#include <math.h>

/* The recorder and the kernel take up to this much on a quiet machine. */
#define NOTABLE_SHARE 0.02
#define MOST_SERIAL_THREADS 1.05
/* Many waits are missed where threads, or a region's calls, end between samples. */
#define ESTIMATED_LOSS_FACTOR 2.0
/* The samples at a region's ends give some of its waits to what came before and after. */
#define REGION_LOSS_FACTOR 1.2

/* `round` is NULL for the whole run. */
static const struct summary_region *region_of(const struct compared_figure *figure, const struct summary *summary,
                                              const struct summary_round *round, const char *mark)
{
    const struct summary_count *count =
        figure->place == PLACE_COUNT ? compared_mark_find(PLACE_COUNT, summary, round, mark) : NULL;
    const char *name = figure->place == PLACE_REGION ? mark : count ? count->region : NULL;
    return name ? compared_mark_find(PLACE_REGION, summary, round, name) : NULL;
}

static struct round_reading reading_of(double value, const struct summary *summary, const struct summary_round *round,
                                       const struct summary_region *region)
{
    const struct summary_job *job = round ? &round->job : &summary->job;
    /* A summary without the lost time has the wait, which also counts the job's own queue. */
    struct figure lost = figure_known(job->cpu_lost_seconds) ? job->cpu_lost_seconds : job->cpu_wait_seconds;
    struct round_reading reading = {
        .value = value,
        .seconds = round ? round->wall_seconds.value : summary->run.wall_seconds.value,
        .cpu_seconds = job->cpu_seconds.value,
        .cores = job->cpu_cores_allowed.value,
        .lost_cpu_seconds = lost.value,
        .loss_factor = lost.quality == QUALITY_MEASURED ? 1 : ESTIMATED_LOSS_FACTOR,
    };
    double spinning = round ? round->spinning_seconds : summary_spinning_seconds(summary);
    double working_share = spinning > 0 ? fmax(1 - spinning / reading.cpu_seconds, 1 / reading.cores / 2) : 1;
    if (region && figure_known(region->cpu_seconds)) {
        reading.lost_cpu_seconds = figure_known(region->cpu_lost_seconds)
                                       ? region->cpu_lost_seconds.value
                                       : lost.value * region->cpu_seconds.value / reading.cpu_seconds;
        reading.loss_factor =
            region->cpu_lost_seconds.quality == QUALITY_MEASURED ? REGION_LOSS_FACTOR : ESTIMATED_LOSS_FACTOR;
        reading.seconds = region->seconds.value;
        reading.cpu_seconds = region->cpu_seconds.value;
    }
    reading.working_cpu_seconds = working_share * reading.cpu_seconds;
    /* A job that fills its cores, or its quota, has lost nothing. */
    double unused = reading.cores * reading.seconds - reading.cpu_seconds;
    bool is_known = reading.lost_cpu_seconds > 0 && unused > 0 && reading.cpu_seconds > 0;
    reading.lost_cpu_seconds = is_known ? fmin(reading.lost_cpu_seconds, unused) : 0;
    return reading;
}

struct round_readings round_readings_of(const struct compared_figure *figure, const struct summary *summary,
                                        const char *mark, double mean)
{
    struct round_readings readings = {0};
    bool is_listed = compared_figure_is_by_round(figure, summary, mark);
    ARRAY_EACH (round, summary->rounds) {
        if (!round_succeeded(summary, round))
            continue;
        double value = is_listed ? compared_figure_in_round(figure, summary, round, mark).value : NAN;
        readings.rounds += !is_listed || !isnan(value);
        if (!isnan(value))
            *ARRAY_PUSH(readings.each) = reading_of(value, summary, round, region_of(figure, summary, round, mark));
    }
    if (!readings.each.count)
        *ARRAY_PUSH(readings.each) = reading_of(mean, summary, NULL, region_of(figure, summary, NULL, mark));
    readings.rounds = fmax(readings.rounds, 1);
    return readings;
}

static double ready_threads(const struct round_reading *reading)
{
    return (reading->cpu_seconds + reading->lost_cpu_seconds) / reading->seconds;
}

/* Gives the time with this allowance, as a share of the time that was measured. */
static double share_left(const struct round_reading *reading, enum allowance allowance)
{
    double lost_share = reading->lost_cpu_seconds / reading->seconds;
    if (allowance == ALLOW_CPU_ONLY)
        return reading->working_cpu_seconds / reading->seconds;
    if (!(lost_share > 0))
        return 1;
    if (allowance == ALLOW_EVENLY)
        return 1 - lost_share / fmax(ready_threads(reading), 1);
    return fmax(1 - lost_share * reading->loss_factor,
                reading->working_cpu_seconds / reading->cores / reading->seconds);
}

double round_reading_allowed(const struct round_reading *reading, enum contention_effect effect,
                             enum allowance allowance)
{
    if (effect == CONTENTION_SPARES || allowance == ALLOW_NOTHING || reading->value == 0)
        return reading->value;
    if (effect == CONTENTION_ADDS_SPINNING)
        return reading->value * reading->working_cpu_seconds / reading->cpu_seconds;
    if (effect == CONTENTION_MAY_PROLONG && allowance == ALLOW_CPU_ONLY)
        return reading->working_cpu_seconds;
    double share = share_left(reading, allowance);
    return effect == CONTENTION_SLOWS ? reading->value / share : reading->value * share;
}

struct sample_mean round_readings_mean(const struct round_readings *readings, enum contention_effect effect,
                                       enum allowance allowance)
{
    struct value_spread values = value_spread_empty();
    ARRAY_EACH (reading, readings->each)
        value_spread_add(&values, round_reading_allowed(reading, effect, allowance));
    return (struct sample_mean){readings->rounds, values.mean, value_spread_deviation(&values)};
}

double round_readings_lost_percent(const struct round_readings *readings, enum contention_effect effect)
{
    double seconds = 0, lost = 0, values = 0, allowed = 0;
    ARRAY_EACH (reading, readings->each) {
        seconds += fmax(reading->seconds, 0);
        lost += fmax(reading->seconds * (1 - share_left(reading, ALLOW_FULLY)), 0);
        values += reading->value;
        allowed += round_reading_allowed(reading, effect, ALLOW_FULLY);
    }
    bool is_notable = lost > NOTABLE_SHARE * seconds && fabs(allowed - values) > NOTABLE_SHARE * values;
    return is_notable && effect != CONTENTION_SPARES ? 100 * lost / seconds : 0;
}

bool round_readings_are_serial(const struct round_readings *readings)
{
    double threads = 0;
    ARRAY_EACH (reading, readings->each)
        threads += reading->loss_factor > 1 ? INFINITY : ready_threads(reading);
    return threads <= MOST_SERIAL_THREADS * (double)readings->each.count;
}
