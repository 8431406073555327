#include "analysis/compare/hardware.h"

#include "base/sort.h"
#include "base/text.h"
#include "base/text_index.h"
#include "base/units.h"
#include "model/names.h"

#include <string.h>

/* Machines of one model report sizes of memory that differ by what their firmware and kernel keep. */
#define MEMORY_TOLERANCE 0.02
#define HOSTS_NAMED 3

static int natural_order(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

/* Names each text once, in an order that is the same for every run. It frees the list, and gives NULL for none. */
static char *join_distinct(struct name_list *texts, bool with_counts)
{
    struct buffer words = {0};
    ARRAY_SORT(*texts, natural_order);
    for (size_t first = 0, end = 0; first < texts->count; first = end) {
        while (end < texts->count && text_equal(texts->items[first], texts->items[end]))
            end++;
        buffer_add(&words, first ? ", " : "");
        if (with_counts)
            buffer_printf(&words, "%zu × ", end - first);
        buffer_add(&words, texts->items[first]);
    }
    char *joined = texts->count ? buffer_take(&words) : NULL;
    name_list_free(texts);
    return joined;
}

/* `describe` gives NULL for a run that does not know. */
static bool words_differ(const struct summary *const runs[2], char *sides[2], char *(*describe)(const struct summary *))
{
    sides[0] = describe(runs[0]);
    sides[1] = describe(runs[1]);
    if (sides[0] && sides[1] && !text_equal(sides[0], sides[1]))
        return true;
    free(sides[0]);
    free(sides[1]);
    return false;
}

static bool numbers_differ(double a, double b, double tolerance, char *sides[2], struct quantity (*format)(double))
{
    if (!(fabs(a - b) > tolerance * fmax(a, b)))
        return false;
    sides[0] = xstrdup(format(a).text);
    sides[1] = xstrdup(format(b).text);
    return true;
}

static char *cpu_models_of(const struct summary *summary)
{
    struct name_list models = {0};
    ARRAY_EACH (node, summary->nodes)
        if (node->system.cpu_model)
            name_list_add(&models, node->system.cpu_model);
    return join_distinct(&models, false);
}

static bool cpu_models_differ(const struct summary *const runs[2], char *sides[2])
{
    return words_differ(runs, sides, cpu_models_of);
}

static bool cores_differ(const struct summary *const runs[2], char *sides[2])
{
    return numbers_differ(runs[0]->job.cpu_cores_allowed.value, runs[1]->job.cpu_cores_allowed.value, 0, sides,
                          format_number);
}

static bool memory_differs(const struct summary *const runs[2], char *sides[2])
{
    return numbers_differ(runs[0]->job.memory_limit_bytes.value, runs[1]->job.memory_limit_bytes.value,
                          MEMORY_TOLERANCE, sides, format_bytes);
}

static char *gpu_count_of(const struct summary *summary)
{
    return summary->gpus.count ? xformat("%zu", summary->gpus.count) : xstrdup("none");
}

static char *gpu_models_of(const struct summary *summary)
{
    struct name_list models = {0};
    ARRAY_EACH (gpu, summary->gpus)
        name_list_add(&models, gpu_short_name(gpu->name));
    return models.count ? join_distinct(&models, true) : gpu_count_of(summary);
}

static bool gpus_differ(const struct summary *const runs[2], char *sides[2])
{
    bool have_names = true;
    for (enum side side = 0; side < SIDE_NONE; side++) {
        if (runs[side]->gpus_caveat.quality != QUALITY_MEASURED)
            return false;
        ARRAY_EACH (gpu, runs[side]->gpus)
            have_names &= gpu->name != NULL;
    }
    return words_differ(runs, sides, have_names ? gpu_models_of : gpu_count_of);
}

static char *drivers_of(const struct summary *summary)
{
    struct name_list versions = {0};
    ARRAY_EACH (node, summary->nodes)
        ARRAY_EACH (driver, node->drivers)
            if (driver->version)
                name_list_add(&versions, driver->version);
    return join_distinct(&versions, false);
}

static bool drivers_differ(const struct summary *const runs[2], char *sides[2])
{
    return words_differ(runs, sides, drivers_of);
}

static bool nodes_differ(const struct summary *const runs[2], char *sides[2])
{
    return numbers_differ(number_of(runs[0]->run.node_count), number_of(runs[1]->run.node_count), 0, sides,
                          format_number);
}

static bool ranks_differ(const struct summary *const runs[2], char *sides[2])
{
    return numbers_differ(number_of(runs[0]->run.world_size), number_of(runs[1]->run.world_size), 0, sides,
                          format_number);
}

/* A log does not say where it was written, and has its file's name for a host. */
static bool knows_its_host(const struct summary *summary, const struct summary_node *node)
{
    return node->host && (!summary->run.source || node->system.kernel || node->system.cpu_model);
}

/* Names the hosts that only `summary` had, or gives NULL. */
static char *hosts_only_in(const struct summary *summary, const struct summary *other)
{
    struct text_index others = {0};
    struct buffer words = {0};
    size_t count = 0;
    ARRAY_EACH (node, other->nodes)
        if (knows_its_host(other, node))
            text_index_add(&others, node->host, 0);
    ARRAY_EACH (node, summary->nodes)
        if (others.root && knows_its_host(summary, node) && !text_index_find(&others, node->host, NULL) &&
            count++ < HOSTS_NAMED)
            buffer_printf(&words, "%s%s", count > 1 ? ", " : "", node->host);
    if (count > HOSTS_NAMED)
        buffer_printf(&words, " and %zu more", count - HOSTS_NAMED);
    text_index_free(&others);
    return count ? buffer_take(&words) : NULL;
}

static bool hosts_differ(const struct summary *const runs[2], char *sides[2])
{
    sides[0] = hosts_only_in(runs[0], runs[1]);
    sides[1] = hosts_only_in(runs[1], runs[0]);
    return sides[0] || sides[1];
}

const struct hardware_fact hardware_facts[] = {
    {DIFFERENCE_CPU_MODEL, cpu_models_differ},
    {DIFFERENCE_CORES, cores_differ},
    {DIFFERENCE_MEMORY, memory_differs},
    {DIFFERENCE_GPUS, gpus_differ},
    {DIFFERENCE_DRIVER, drivers_differ},
    {DIFFERENCE_NODES, nodes_differ},
    {DIFFERENCE_RANKS, ranks_differ},
    {DIFFERENCE_HOSTS, hosts_differ},
    {0},
};

bool hardware_is_recorded(const struct summary *summary)
{
    return summary->nodes.count || summary->gpus.count || figure_known(summary->job.cpu_cores_allowed);
}
