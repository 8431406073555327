/* The finding about a GPU whose clock was held down while it worked. */
#include "analysis/gpu/device.h"
#include "analysis/gpu/use.h"
#include "analysis/rules/finding.h"
#include "analysis/rules/gpu_vendor.h"
#include "base/units.h"

#include <math.h>

#define LOWERED_LIMIT_SHARE 0.97
#define MIN_CLOCK_LOSS 0.05
#define DEEP_CLOCK_LOSS 0.25

struct slowdown {
    const struct series *use, *flag;
};

static bool is_slowed(const struct slice *slice, const void *context)
{
    const struct slowdown *slowdown = context;
    return series_between(slowdown->use, slice->from, slice->to).mean >= 50 &&
           series_between(slowdown->flag, slice->from, slice->to).mean >= 0.3;
}

static const struct reason {
    enum metric_id flag;
    const char *words;
} reasons[] = {
    {METRIC_GPU_THERMAL_THROTTLED, "its temperature"},
    {METRIC_GPU_HARDWARE_THROTTLED, "a hardware slowdown"},
    {METRIC_GPU_POWER_THROTTLED, "its power limit"},
};

/* A card that runs flat out meets its factory limit by design, and its clock may then fall by half. */
struct power_limit {
    double watts, usual_watts; /* The second is NAN where nothing shows it. */
};

static struct power_limit limit_while(const struct node_evidence *seen, const char *uuid,
                                      const struct slowdown *slowdown)
{
    const struct node *node = seen->node;
    double watts =
        timeline_mean_where(&seen->timeline, node_series(node, METRIC_GPU_POWER_LIMIT, uuid), is_slowed, slowdown);
    double highest = series_peak(node_series(node, METRIC_GPU_POWER_LIMIT, uuid));
    double factory = gpu_record_of(node, uuid)->default_power_limit_watts;
    return (struct power_limit){watts, factory > 0 ? factory : watts < LOWERED_LIMIT_SHARE * highest ? highest : NAN};
}

static void advise_on_limit(struct finding *finding, const struct node *node, const char *uuid,
                            struct power_limit limit)
{
    const struct gpu_vendor *vendor = gpu_vendor_of(node, uuid);
    struct gpu_command raise = gpu_command(vendor->set_limit, node, uuid);
    finding->evidence.default_power_limit_watts = limit.usual_watts;
    if (limit.usual_watts > 0) {
        finding_advise(finding, "Its limit was lowered from %.0f to %.0f W. An administrator can raise it with %s.",
                       limit.usual_watts, limit.watts, raise.text);
        return;
    }
    finding->severity = SEVERITY_INFO;
    finding_advise(finding,
                   "That is normal at its factory limit, which %s shows. If the limit was lowered, an administrator "
                   "can raise it with %s.",
                   gpu_command(vendor->show_limit, node, uuid).text, raise.text);
}

static bool check_slowdown(struct node_evidence *seen, const struct gpu_record *gpu, const struct reason *reason)
{
    const char *uuid = gpu->id;
    const struct node *node = seen->node;
    struct slowdown slowdown = {node_series(node, METRIC_GPU_UTILIZATION, uuid), node_series(node, reason->flag, uuid)};
    struct stretch stretch = timeline_where(&seen->timeline, is_slowed, &slowdown);
    double top = fmax(gpu->top_clock_hertz, series_peak(node_series(node, METRIC_GPU_CLOCK, uuid)));
    double clock =
        timeline_mean_where(&seen->timeline, node_series(node, METRIC_GPU_CLOCK, uuid), is_slowed, &slowdown);
    struct power_limit limit = limit_while(seen, uuid, &slowdown);
    bool is_by_power = reason->flag == METRIC_GPU_POWER_THROTTLED;
    double least_loss = is_by_power && !(limit.usual_watts > limit.watts) ? DEEP_CLOCK_LOSS : MIN_CLOCK_LOSS;
    if (percent_of_run(seen, &stretch) < 10 || !(1 - clock / top >= least_loss) ||
        (is_by_power && limit.watts >= LOWERED_LIMIT_SHARE * limit.usual_watts))
        return false;
    double celsius =
        timeline_mean_where(&seen->timeline, node_series(node, METRIC_GPU_TEMPERATURE, uuid), is_slowed, &slowdown);
    int index = integer_or(gpu->index, 0);
    struct finding *finding =
        finding_add(seen, "GPU %d ran at %.0f of %.0f MHz for %s of %s, held down by %s.", index, clock / 1e6,
                    top / 1e6, format_percent(percent_of_run(seen, &stretch)).text, run_words(seen), reason->words);
    /* Work grows no faster than the power that it gets. */
    finding_bound(finding, seen, &stretch, fmax(clock / top, is_by_power ? limit.watts / limit.usual_watts : 0));
    finding->evidence.gpu_index = index;
    finding->evidence.mean_clock_hertz = clock;
    finding->evidence.top_clock_hertz = top;
    finding->evidence.temperature_celsius = celsius;
    finding->evidence.power_limit_watts = limit.watts;
    const struct gpu_vendor *vendor = gpu_vendor_of(node, uuid);
    if (is_by_power)
        advise_on_limit(finding, node, uuid, limit);
    else
        finding_advise(finding, "Have its %s checked (%s shows the cause). Until then, %s%s.",
                       reason->flag == METRIC_GPU_THERMAL_THROTTLED ? "fans and airflow" : "power supply and cooling",
                       gpu_command(vendor->show_slowdown, node, uuid).text,
                       seen->under_slurm ? "avoid the node with " : "use another GPU",
                       seen->under_slurm ? finding_avoid_host(finding, node->host) : "");
    return true;
}

void find_gpu_throttling(struct node_evidence *seen, const struct gpu_record *gpu)
{
    if (!gpu_did_work(seen->node, gpu->id))
        return;
    for (size_t i = 0; i < COUNT_OF(reasons); i++)
        if (check_slowdown(seen, gpu, &reasons[i]))
            return;
}
