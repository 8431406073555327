#include "compat/perun/files/sensor.h"

#include "base/sort.h"
#include "base/text.h"
#include "compat/perun/files/python_text.h"

#include <math.h>
#include <string.h>

#define LONGEST_RUN_SECONDS 1e9
#define HIGHEST_LEVEL 1e30

static bool is_traffic(const struct perun_node *sensor)
{
    return text_equal(sensor->device, "disk") || text_equal(sensor->device, "net");
}

const char *perun_sensor_quantity(const struct perun_node *sensor)
{
    const char *unit = sensor->values.scale.unit, *device = sensor->device;
    bool reads = strstr(sensor->id, "READ") != NULL;
    if (text_equal(unit, "W") || text_equal(unit, "J"))
        return "power";
    if (text_equal(unit, "%"))
        return text_equal(device, "cpu") ? "cpu_util" : text_equal(device, "gpu") ? "gpu_util" : "other_util";
    if (*unit == 'B' && is_traffic(sensor))
        return text_equal(device, "disk") ? (reads ? "disk_read" : "disk_write") : (reads ? "net_read" : "net_write");
    if (text_equal(unit, "B"))
        return text_equal(device, "ram") ? "dram_mem" : text_equal(device, "gpu") ? "gpu_mem" : "other_memory";
    return NULL;
}

bool perun_sensor_counts(const struct perun_node *sensor)
{
    const char *unit = sensor->values.scale.unit;
    return text_equal(unit, "J") || (text_equal(unit, "B") && is_traffic(sensor));
}

/* A counter of 64 bits never wraps, so one that falls was reset. */
static double rise_of(const struct perun_scale *scale, double from, double to)
{
    if (to >= from)
        return to - from;
    return scale->maximum < 0x1p63 ? to - from + scale->maximum + 1 : 0;
}

struct perun_levels perun_sensor_levels(const struct perun_node *sensor)
{
    const struct perun_column *values = &sensor->values;
    size_t room = values->numbers.count + 1, count = 0;
    double *times = xcalloc(room, sizeof(double)), *levels = xcalloc(room, sizeof(double)),
           *integrals = xcalloc(room, sizeof(double)), last = 0;
    bool counts = perun_sensor_counts(sensor);
    for (size_t i = 0; i < values->numbers.count; i++) {
        double time = sensor->times.numbers.items[i] * sensor->times.scale.magnitude, value = values->numbers.items[i];
        double step = count ? time - times[count - 1] : 0;
        if (!(time >= 0 && time < LONGEST_RUN_SECONDS) || !(value >= 0) || (count && step <= 0))
            continue;
        double level = !counts ? value : count ? fmax(rise_of(&values->scale, last, value), 0) / step : 0;
        if (!(level * values->scale.magnitude < HIGHEST_LEVEL))
            continue;
        times[count] = time;
        levels[count] = level * values->scale.magnitude;
        integrals[count] = count ? integrals[count - 1] + levels[count] * step : 0;
        last = value;
        count++;
    }
    if (counts && count)
        levels[0] = levels[1];
    return (struct perun_levels){times, levels, integrals, counts && count < 2 ? 0 : count};
}

/* Finds the sample that stands for a time. */
static size_t sample_at(const struct perun_levels *levels, double time)
{
    size_t low = 0, high = levels->count - 1;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (levels->times[middle] < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static double integral_at(const struct perun_levels *levels, double time)
{
    size_t at = sample_at(levels, time);
    return levels->integrals[at] + levels->levels[at] * (time - levels->times[at]);
}

double perun_levels_mean(const struct perun_levels *levels, double from, double to)
{
    if (!levels->count)
        return NAN;
    if (!(to > from) || sample_at(levels, from) == sample_at(levels, to))
        return levels->levels[sample_at(levels, from)];
    return (integral_at(levels, to) - integral_at(levels, from)) / (to - from);
}

void perun_levels_free(struct perun_levels *levels)
{
    free(levels->times);
    free(levels->levels);
    free(levels->integrals);
}

static int compare_ranks(const void *a, const void *b)
{
    return (*(const long *)a > *(const long *)b) - (*(const long *)a < *(const long *)b);
}

/* The metadata has them as a list, or from perun 0.9.1 as its text. NumPy's text of a list has no commas. */
struct perun_ranks perun_host_ranks(const struct perun_node *host)
{
    struct buffer list = {0};
    struct perun_ranks ranks = {0};
    python_append_text(&list, json_object_get(host->metadata, "mpi_ranks"));
    for (const char *at = buffer_text(&list); *(at += strcspn(at, DIGITS)); at += strspn(at, DIGITS))
        *ARRAY_PUSH(ranks) = strtol(at, NULL, 10);
    buffer_free(&list);
    ARRAY_SORT(ranks, compare_ranks);
    size_t distinct = 0;
    ARRAY_EACH (rank, ranks)
        if (!distinct || *rank != ranks.items[distinct - 1])
            ranks.items[distinct++] = *rank;
    ranks.count = distinct;
    return ranks;
}

bool perun_ranks_have(const struct perun_ranks *ranks, long rank)
{
    return ranks->count && bsearch(&rank, ranks->items, ranks->count, sizeof(rank), compare_ranks);
}
