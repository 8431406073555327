/* Findings about GPUs that are busy, and yet do less than they could. */
#include "analysis/balance.h"
#include "analysis/gpu/checks.h"
#include "analysis/rules/finding.h"
#include "analysis/rules/gpu_vendor.h"
#include "base/json.h"
#include "base/text.h"
#include "base/units.h"
#include "model/records.h"

#include <math.h>
#include <stdio.h>

#define MIN_PERCENT_OF_RUN 30
#define CONTENDED_PERCENT 20
#define LOWERED_LIMIT_SHARE 0.97
#define MIN_CLOCK_LOSS 0.05
#define DEEP_CLOCK_LOSS 0.25
#define LOW_POWER_SHARE 0.6
#define VERY_LOW_POWER_SHARE 0.5
#define IDLE_POWER_SHARE 0.15
#define BUSY_MEMORY_PERCENT 80
#define QUIET_MEMORY_PERCENT 50
#define LOW_SM_PERCENT 50
#define VERY_LOW_SM_PERCENT 40
/* No kernel reaches the nominal bandwidth. */
#define HIGH_BANDWIDTH_PERCENT 70

static int index_of(const struct node *node, const char *uuid)
{
    return json_int_at(records_get(node->records, RECORD_GPU, uuid), "index", 0);
}

bool slice_is_bandwidth_bound(const struct slice *slice, const void *seen)
{
    (void)seen;
    const double *of = slice->of;
    return of[SIGNAL_GPU_KERNEL_USE] >= BUSY_GPU_PERCENT &&
           (isnan(of[SIGNAL_GPU_BANDWIDTH]) ? of[SIGNAL_GPU_MEMORY_ACTIVITY] >= BUSY_MEMORY_PERCENT
                                            : of[SIGNAL_GPU_BANDWIDTH] >= HIGH_BANDWIDTH_PERCENT);
}

static bool is_underfilled(const struct slice *slice, const void *seen)
{
    const double *of = slice->of;
    if (!(of[SIGNAL_GPU_KERNEL_USE] >= STARVED_GPU_PERCENT) || of[SIGNAL_GPU_VIDEO_USE] >= BUSY_GPU_PERCENT)
        return false;
    if (!isnan(of[SIGNAL_GPU_SM_ACTIVITY]))
        return of[SIGNAL_GPU_SM_ACTIVITY] < LOW_SM_PERCENT && !slice_is_bandwidth_bound(slice, seen);
    return of[SIGNAL_GPU_KERNEL_USE] >= BUSY_GPU_PERCENT &&
           of[SIGNAL_GPU_WATTS] < LOW_POWER_SHARE * of[SIGNAL_GPU_WATTS_LIMIT] &&
           !(of[SIGNAL_GPU_MEMORY_ACTIVITY] >= QUIET_MEMORY_PERCENT) && !(of[SIGNAL_GPU_THROTTLED] > 0.2);
}

static void find_underfilling(struct node_evidence *seen)
{
    struct stretch stretch = timeline_where(&seen->timeline, is_underfilled, seen);
    if (percent_of_run(seen, &stretch) < MIN_PERCENT_OF_RUN)
        return;
    const double *mean = stretch.mean;
    double active = mean[SIGNAL_GPU_SM_ACTIVITY], power = mean[SIGNAL_GPU_WATTS] / mean[SIGNAL_GPU_WATTS_LIMIT];
    bool by_power = isnan(active);
    char sign[80];
    if (by_power)
        snprintf(sign, sizeof(sign), "drew only %.0f of its %.0f W", mean[SIGNAL_GPU_WATTS],
                 mean[SIGNAL_GPU_WATTS_LIMIT]);
    else
        snprintf(sign, sizeof(sign), "only %s of its multiprocessors had work", format_percent(active).text);
    struct finding *finding =
        finding_add(seen, "gpu_underfilled",
                    "For %s of %s the %s read %s busy but %s, so its kernels %sleft much of it idle, or waited "
                    "for other GPUs.",
                    format_percent(percent_of_run(seen, &stretch)).text, run_words(seen), busiest_gpu_words(seen),
                    format_percent(mean[SIGNAL_GPU_USE]).text, sign, by_power ? "probably " : "");
    double fill = by_power ? (power - IDLE_POWER_SHARE) / (1 - IDLE_POWER_SHARE) : active / 100;
    finding_bound(finding, seen, &stretch, fill);
    if (by_power ? power >= VERY_LOW_POWER_SHARE : active >= VERY_LOW_SM_PERCENT)
        finding->severity = SEVERITY_INFO;
    finding_note(finding, "mean_utilization_percent", mean[SIGNAL_GPU_USE]);
    finding_note(finding, "sm_activity_percent", active);
    finding_note(finding, "mean_watts", mean[SIGNAL_GPU_WATTS]);
    finding_note(finding, "power_limit_watts", mean[SIGNAL_GPU_WATTS_LIMIT]);
    bool may_hang = active < 2 && mean[SIGNAL_GPU_USE] >= 95 &&
                    seen->node->seconds - stretch.to <= 2 * seen->node->interval &&
                    timeline_quantile(&seen->timeline, SIGNAL_GPU_SM_ACTIVITY, 1) >= LOW_SM_PERCENT;
    if (may_hang)
        finding_advise(
            finding,
            "It was full before, and never again, so a kernel may have hung, as a collective does whose peer is gone. "
            "Check whether the job still made progress after %s.",
            format_duration(stretch.from).text);
    else
        finding_advise(finding, "Give each kernel more work: a batch %s as large if it fits, bfloat16, or %s.",
                       fill < 0.25 ? "4 times" : "twice", gpu_vendor_at_work(seen)->fewer_launches);
}

static void find_bandwidth_limit(struct node_evidence *seen)
{
    struct stretch stretch = timeline_where(&seen->timeline, slice_is_bandwidth_bound, seen);
    if (percent_of_run(seen, &stretch) < MIN_PERCENT_OF_RUN)
        return;
    double activity = stretch.mean[SIGNAL_GPU_MEMORY_ACTIVITY], bandwidth = stretch.mean[SIGNAL_GPU_BANDWIDTH];
    struct finding *finding = finding_add(
        seen, "gpu_bandwidth_bound",
        isnan(bandwidth)
            ? "For %s of %s the %s's memory was being accessed %s of the time, so its kernels probably waited for "
              "data more than they computed."
            : "For %s of %s the %s's memory ran at %s of its bandwidth, so its kernels waited for data more than "
              "they "
              "computed.",
        format_percent(percent_of_run(seen, &stretch)).text, run_words(seen), busiest_gpu_words(seen),
        format_percent(isnan(bandwidth) ? activity : bandwidth).text);
    finding_bound(finding, seen, &stretch, 1 - fmax(activity, bandwidth) / 100);
    finding->priority *= 0.4;
    /* Stencils and inference are so by nature, and the readings cannot tell them from kernels that waste bytes. */
    finding->severity = SEVERITY_INFO;
    finding_note(finding, "memory_bandwidth_percent", bandwidth);
    finding_note(finding, "memory_activity_percent", activity);
    finding_note(finding, "mean_utilization_percent", stretch.mean[SIGNAL_GPU_USE]);
    if (gpu_serves_from_reserved_memory(seen)) {
        finding->most_gain = NAN;
        finding_advise(finding,
                       "An inference server works so by design. Only smaller weights or more requests at a time "
                       "would make it faster.");
    } else {
        finding_advise(finding, "That is the card's limit. To go faster, move fewer bytes: dtype=torch.bfloat16 or "
                                "8-bit weights, kernels fused with "
                                "torch.compile(), or larger batches for inference.");
    }
}

static bool is_contended(const struct slice *slice, const void *seen)
{
    (void)seen;
    return slice->of[SIGNAL_GPU_USE] >= BUSY_GPU_PERCENT && slice->of[SIGNAL_GPU_OTHERS_USE] >= CONTENDED_PERCENT;
}

static void find_contention(struct node_evidence *seen)
{
    struct stretch stretch = timeline_where(&seen->timeline, is_contended, seen);
    if (percent_of_run(seen, &stretch) < MIN_PERCENT_OF_RUN)
        return;
    double others = stretch.mean[SIGNAL_GPU_OTHERS_USE];
    struct finding *finding =
        finding_add(seen, "gpu_contended", "Other processes took %s of the GPU's time for %s of %s.",
                    format_percent(others).text, format_percent(percent_of_run(seen, &stretch)).text, run_words(seen));
    finding_bound(finding, seen, &stretch, 1 - others / 100);
    finding_note(finding, "others_utilization_percent", others);
    finding_advise(finding, "Give the job a GPU of its own, or run it once the others are done.");
}

struct slowdown {
    const struct series *use, *flag;
};

static bool is_slowed(const struct slice *slice, const void *context)
{
    const struct slowdown *slowdown = context;
    return series_between(slowdown->use, slice->from, slice->to).mean >= 50 &&
           series_between(slowdown->flag, slice->from, slice->to).mean >= 0.3;
}

static double mean_while(const struct node_evidence *seen, const char *uuid, enum metric_id metric, slice_test *test,
                         const void *context)
{
    const struct series *series = node_series(seen->node, metric, uuid);
    double sum = 0, count = 0;
    ARRAY_EACH (slice, seen->timeline.slices) {
        double value = test(slice, context) ? series_between(series, slice->from, slice->to).mean : NAN;
        sum += isnan(value) ? 0 : value;
        count += !isnan(value);
    }
    return count > 0 ? sum / count : NAN;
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
    double watts = mean_while(seen, uuid, METRIC_GPU_POWER_LIMIT, is_slowed, slowdown);
    double highest = series_peak(node_series(node, METRIC_GPU_POWER_LIMIT, uuid));
    double factory = json_number_at(records_get(node->records, RECORD_GPU, uuid), "default_power_limit_watts");
    return (struct power_limit){watts, factory > 0 ? factory : watts < LOWERED_LIMIT_SHARE * highest ? highest : NAN};
}

static void advise_on_limit(struct finding *finding, const struct node *node, const char *uuid,
                            struct power_limit limit)
{
    const struct gpu_vendor *vendor = gpu_vendor_of(node, uuid);
    struct gpu_command raise = gpu_command(vendor->set_limit, node, uuid);
    finding_note(finding, "default_power_limit_watts", limit.usual_watts);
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

static bool check_slowdown(struct node_evidence *seen, const char *uuid, const struct reason *reason)
{
    const struct node *node = seen->node;
    struct slowdown slowdown = {node_series(node, METRIC_GPU_UTILIZATION, uuid), node_series(node, reason->flag, uuid)};
    struct stretch stretch = timeline_where(&seen->timeline, is_slowed, &slowdown);
    double top = fmax(json_number_at(records_get(node->records, RECORD_GPU, uuid), "top_clock_hertz"),
                      series_peak(node_series(node, METRIC_GPU_CLOCK, uuid)));
    double clock = mean_while(seen, uuid, METRIC_GPU_CLOCK, is_slowed, &slowdown);
    struct power_limit limit = limit_while(seen, uuid, &slowdown);
    bool is_by_power = reason->flag == METRIC_GPU_POWER_THROTTLED;
    double least_loss = is_by_power && !(limit.usual_watts > limit.watts) ? DEEP_CLOCK_LOSS : MIN_CLOCK_LOSS;
    if (percent_of_run(seen, &stretch) < 10 || !(1 - clock / top >= least_loss) ||
        (is_by_power && limit.watts >= LOWERED_LIMIT_SHARE * limit.usual_watts))
        return false;
    double celsius = mean_while(seen, uuid, METRIC_GPU_TEMPERATURE, is_slowed, &slowdown);
    int index = index_of(node, uuid);
    struct finding *finding = finding_add(
        seen, "gpu_throttled", "GPU %d ran at %.0f of %.0f MHz for %s of %s, held down by %s.", index, clock / 1e6,
        top / 1e6, format_percent(percent_of_run(seen, &stretch)).text, run_words(seen), reason->words);
    /* Work grows no faster than the power that it gets. */
    finding_bound(finding, seen, &stretch, fmax(clock / top, is_by_power ? limit.watts / limit.usual_watts : 0));
    finding_note(finding, "gpu_index", index);
    finding_note(finding, "mean_clock_hertz", clock);
    finding_note(finding, "top_clock_hertz", top);
    finding_note(finding, "temperature_celsius", celsius);
    finding_note(finding, "power_limit_watts", limit.watts);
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

static void find_throttling(struct node_evidence *seen)
{
    ARRAY_EACH (uuid, seen->timeline.working_gpus)
        for (size_t i = 0; i < COUNT_OF(reasons) && !check_slowdown(seen, *uuid, &reasons[i]); i++)
            ;
}

struct spread {
    double least, mean, most;
    int least_index, most_index;
};

static struct spread spread_of(const struct node_evidence *seen, enum metric_id metric)
{
    struct spread spread = {INFINITY, 0, -INFINITY};
    ARRAY_EACH (uuid, seen->timeline.working_gpus) {
        double value =
            gpu_is_suspect(seen->node, *uuid, metric) ? NAN : mean_while(seen, *uuid, metric, slice_is_steady, NULL);
        spread.mean += value / (double)seen->timeline.working_gpus.count;
        if (value < spread.least)
            spread = (struct spread){value, spread.mean, spread.most, index_of(seen->node, *uuid), spread.most_index};
        if (value > spread.most)
            spread = (struct spread){spread.least, spread.mean, value, spread.least_index, index_of(seen->node, *uuid)};
    }
    return spread;
}

static void find_imbalance(struct node_evidence *seen)
{
    struct spread spread = spread_of(seen, METRIC_GPU_UTILIZATION), limits = spread_of(seen, METRIC_GPU_POWER_LIMIT);
    /* A GPU that waits for another spins at 100%, and only its power gives it away. That takes cards of one kind. */
    bool by_power = spread.least >= 90 && limits.least == limits.most;
    if (by_power)
        spread = spread_of(seen, METRIC_GPU_POWER);
    if (seen->timeline.working_gpus.count < 2 || !(spread.mean < BALANCED * spread.most) ||
        spread.most - spread.least < 20)
        return;
    const char *unit = by_power ? " W" : "%";
    struct stretch steady = timeline_where(&seen->timeline, slice_is_steady, NULL);
    struct finding *finding = finding_add(
        seen, "gpu_imbalance",
        "The GPUs shared the work unevenly: during the steady work GPU %d averaged %.0f%s, and GPU %d only %.0f%s.",
        spread.most_index, spread.most, unit, spread.least_index, spread.least, unit);
    double idle = by_power ? IDLE_POWER_SHARE * limits.most : 0;
    finding_bound(finding, seen, &steady, (spread.mean - idle) / (spread.most - idle));
    finding_note(finding, "balance", spread.mean / spread.most);
    finding_note(finding, by_power ? "most_watts" : "most_utilization_percent", spread.most);
    finding_note(finding, by_power ? "least_watts" : "least_utilization_percent", spread.least);
    finding_advise(finding,
                   "%s about %s of GPU %d's work to the others: use DistributedDataParallel in place of "
                   "DataParallel, batch by length, or split the layers evenly.",
                   sees_a_job(seen) ? "Move" : "If they ran one job, move",
                   format_percent(100 * (1 - spread.mean / spread.most)).text, spread.most_index);
}

void find_slow_gpus(struct node_evidence *seen)
{
    find_throttling(seen);
    find_contention(seen);
    find_imbalance(seen);
    find_underfilling(seen);
    find_bandwidth_limit(seen);
}
