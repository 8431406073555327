#include "report/view/facts.h"

#include "analysis/gpu/checks.h"
#include "analysis/gpu/totals.h"
#include "base/text.h"
#include "base/units.h"

#include <math.h>

/* Less than this is rounding, or a step of an energy counter. */
#define NOTABLE_SHARE 0.01

const struct summary_node *summary_first_node(const struct summary *summary)
{
    static struct summary_node unknown;
    return summary->nodes.count ? summary->nodes.items : summary_node_init(&unknown);
}

bool summary_is_of_one_moment(const struct summary *summary)
{
    return summary->run.wall_seconds.value == 0 && summary->run.source;
}

bool gpu_shares_its_index(const struct summary *summary, const struct summary_gpu *gpu)
{
    ARRAY_EACH (other, summary->gpus)
        if (other != gpu && other->index == gpu->index && text_equal(text_or(other->host, ""), text_or(gpu->host, "")))
            return true;
    return false;
}

bool job_used_none_of_the_gpus(const struct summary *summary)
{
    return summary->gpus.count && gpus_unused_by_job(summary) == summary->gpus.count;
}

bool energy_is_of_gpus_alone(const struct energy_figures *energy)
{
    return energy->gpu_joules.value == energy->joules.value && !figure_known(energy->cpu_joules);
}

static double measured_seconds(const struct energy_figures *energy)
{
    return energy->joules.value / energy->mean_watts.value;
}

struct figure mean_power_of_gpus(const struct summary *summary)
{
    struct figure sum = GPU_TOTALS(summary, mean_watts).sum;
    double watts = summary->energy.metered.gpu_joules.value / measured_seconds(&summary->energy.metered);
    return watts < sum.value ? figure_derive(sum, watts) : sum;
}

const char *mean_power_qualifier(const struct summary *summary, const struct energy_figures *energy)
{
    double watts = energy->mean_watts.value, wall_seconds = summary->run.wall_seconds.value;
    struct gpu_totals gpus = GPU_TOTALS(summary, mean_watts);
    if (measured_seconds(energy) + GPU_COUNTER_STEP_SECONDS < (1 - NOTABLE_SHARE) * wall_seconds)
        return " while measured";
    bool differs = energy == &summary->energy.metered && energy_is_of_gpus_alone(energy) && gpus.known &&
                   !text_equal(format_power(watts).text, format_power(gpus.sum.value).text) &&
                   fabs(watts - gpus.sum.value) > 1e-4 * watts;
    if (!differs)
        return "";
    bool is_suspect = gpus.sum.quality == QUALITY_SUSPECT || energy->gpu_joules.quality == QUALITY_SUSPECT;
    if (wall_seconds < GPU_SHORTEST_COMPARED_SECONDS || (is_suspect && !summary->run.source))
        return " by the energy counter";
    /* Some GPU's own mean is then of a part of the run. */
    return fabs(watts - gpus.sum.value) > NOTABLE_SHARE * watts ? " over the run" : "";
}
