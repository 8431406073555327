#include "analysis/totals/amounts.h"

#include "base/units.h"

#define FIELDS "analysis/totals/totals.def"
#include "model/describe.h"

static struct figure in_units_of(struct figure figure, double unit)
{
    return figure_derive(figure, figure.value / unit);
}

/* This counts the GPUs that the job could use, for as long as it ran. */
static struct figure gpu_hours(const struct summary *summary, struct figure wall)
{
    struct caveat caveat = summary->gpus_caveat;
    double gpus = (double)summary->gpus.count;
    struct figure hours = gpus > 0 ? figure_derive(wall, gpus * wall.value / HOUR_SECONDS) : figure_measured(0);
    if (caveat.quality == QUALITY_MEASURED || caveat.quality == QUALITY_UNAVAILABLE)
        return hours;
    return gpus > 0 ? figure_label(hours, caveat.quality, "%s", caveat.reason)
                    : figure_unavailable("%s", caveat.reason);
}

/* A recording of the whole machine, or perun's, has no job, and stands for all that its meters showed. */
static const struct energy_figures *energy_of(const struct summary *summary, const struct summary_energy *energy)
{
    bool has_no_job = summary->run.mode == MODE_MACHINE || (summary->run.source && !figure_known(energy->job.joules) &&
                                                            figure_known(energy->metered.joules));
    return has_no_job ? &energy->metered : &energy->job;
}

static struct amounts amounts_from(const struct summary *summary, struct figure wall, const struct summary_job *job,
                                   const struct summary_energy *all_energy)
{
    const struct energy_figures *energy = energy_of(summary, all_energy);
    struct amounts amounts = {
        .wall_seconds = in_units_of(wall, 1),
        .cpu_hours = in_units_of(job->cpu_seconds, HOUR_SECONDS),
        .gpu_hours = gpu_hours(summary, wall),
        .energy_kwh = in_units_of(energy->joules, JOULES_PER_KWH),
        .facility_kwh = in_units_of(energy->facility_joules, JOULES_PER_KWH),
        .co2_grams = in_units_of(energy->co2_grams, 1),
        .cost = in_units_of(energy->cost, 1),
        .gpu_kwh = in_units_of(energy->gpu_joules, JOULES_PER_KWH),
        .peak_memory_bytes = in_units_of(job->peak_memory_bytes, 1),
    };
    /* A run that had no GPU leaves the total of the others whole. */
    if (amounts.gpu_hours.value == 0 && !figure_known(amounts.gpu_kwh))
        amounts.gpu_kwh = amounts.gpu_hours;
    return amounts;
}

struct amounts amounts_of(const struct summary *summary)
{
    return amounts_from(summary, summary->run.wall_seconds, &summary->job, &summary->energy);
}

struct amounts amounts_of_round(const struct summary *summary, const struct summary_round *round)
{
    return amounts_from(summary, round->wall_seconds, &round->job, &round->energy);
}
