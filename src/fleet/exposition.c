#include "fleet/exposition.h"

#include "base/text.h"
#include "fleet/local_status.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define PERCENT "_percent"

struct page {
    struct buffer *out;
    const struct latest_values *latest;
    struct machine_status status;
    struct name_list gpu_entities, gpu_labels; /* Each has an item for each GPU of the status. */

    /* These describe the current family. Its heading is written with its first sample. */
    char name[96];
    const char *type, *help;
    struct buffer labels;
};

/* Prometheus takes ratios in place of percentages, and wants its own endings on names. */
static void begin_family(struct page *page, const char *name, enum metric_kind kind, const char *help)
{
    bool is_ratio = text_ends_with(name, PERCENT);
    int length = (int)(strlen(name) - (is_ratio ? strlen(PERCENT) : 0));
    snprintf(page->name, sizeof(page->name), "jobmeter_%.*s%s%s", length, name, is_ratio ? "_ratio" : "",
             kind == METRIC_COUNTER ? "_total" : "");
    page->type = kind == METRIC_COUNTER ? "counter" : "gauge";
    page->help = help;
}

static void add_label(struct buffer *labels, const char *name, const char *value)
{
    struct buffer clean = {0};
    text_append_utf8(&clean, text_or(value, ""));
    buffer_printf(labels, "%s%s=\"", labels->size ? "," : "", name);
    for (const char *rest = buffer_text(&clean); *rest;) {
        size_t plain = strcspn(rest, "\\\"\n");
        buffer_append(labels, rest, plain);
        rest += plain;
        if (*rest)
            buffer_append(labels, (const char[]){'\\', (char)(*rest == '\n' ? 'n' : *rest)}, 2);
        rest += *rest != '\0';
    }
    buffer_add(labels, "\"");
    buffer_free(&clean);
}

static void label_gpu(struct page *page, const struct status_gpu *gpu)
{
    buffer_add(&page->labels, page->gpu_labels.items[gpu - page->status.gpus.items]);
}

static const char *entity_of(const struct page *page, const struct status_gpu *gpu)
{
    return page->gpu_entities.items[gpu - page->status.gpus.items];
}

/* Uses up the labels. An unknown value is left out. */
static void add_sample(struct page *page, double value)
{
    if (isfinite(value)) {
        if (page->help)
            buffer_printf(page->out, "# HELP %s %s\n# TYPE %s %s\n", page->name, page->help, page->name, page->type);
        page->help = NULL;
        buffer_add(page->out, page->name);
        if (page->labels.size)
            buffer_printf(page->out, "{%s}", page->labels.data);
        buffer_printf(page->out, " %.15g\n", value);
    }
    buffer_truncate(&page->labels, 0);
}

static void add_gauge(struct page *page, const char *name, const char *help, double value)
{
    begin_family(page, name, METRIC_GAUGE, help);
    add_sample(page, value);
}

static void add_machine(struct page *page)
{
    const struct machine_status *status = &page->status;
    add_label(&page->labels, "host", status->host);
    add_label(&page->labels, "version", JOBMETER_VERSION);
    add_gauge(page, "host_info", "The machine's name, and jobmeter's version", 1);
    add_gauge(page, "sample_age_seconds", "Time since the last sample", status->age_seconds);
    add_gauge(page, "sample_stale_after_seconds", "The age beyond which a sample is stale",
              status->stale_after_seconds);
    add_gauge(page, "sensor_problems", "Failures of drivers and sensors, which /status names",
              (double)status->problems.count);
    add_gauge(page, "cpus", "CPUs that are online", status->cpu_count);
    add_gauge(page, "cpu_utilization_ratio", "Use of all CPUs since the sample before", status->cpu_percent / 100);
    add_gauge(page, "memory_total_bytes", "The machine's memory", status->memory_total_bytes);
}

static void add_gpu_info(struct page *page, const struct status_gpu *gpu)
{
    label_gpu(page, gpu);
    add_label(&page->labels, "name", gpu->name);
    add_label(&page->labels, "vendor", gpu->vendor);
    add_label(&page->labels, "pci_bus_id", gpu->pci_bus_id);
    add_label(&page->labels, "shares_system_memory", gpu->shares_system_memory == ANSWER_YES ? "true" : "false");
    add_sample(page, 1);
}

static void add_gpu_up(struct page *page, const struct status_gpu *gpu)
{
    label_gpu(page, gpu);
    add_sample(page, status_gpu_is_read(gpu));
}

static void add_gpu_state(struct page *page, const struct status_gpu *gpu)
{
    label_gpu(page, gpu);
    add_label(&page->labels, "state", gpu->state);
    add_sample(page, 1);
}

static void add_gpu_size(struct page *page, const struct status_gpu *gpu)
{
    label_gpu(page, gpu);
    add_sample(page, gpu->memory_total_bytes);
}

static void add_gpu_processes(struct page *page, const struct status_gpu *gpu)
{
    label_gpu(page, gpu);
    add_sample(page, gpu->process_count);
}

static void add_slice_sizes(struct page *page, const struct status_gpu *gpu)
{
    ARRAY_EACH (slice, gpu->mig_slices) {
        label_gpu(page, gpu);
        add_label(&page->labels, "slice", slice->uuid);
        add_sample(page, slice->memory_total_bytes);
    }
}

static void add_links(struct page *page, const struct status_gpu *gpu)
{
    ARRAY_EACH (peer, gpu->nvlink_peers) {
        label_gpu(page, gpu);
        add_label(&page->labels, "peer_kind", peer->kind);
        add_label(&page->labels, "peer_uuid", peer->uuid);
        add_label(&page->labels, "peer_pci_bus_id", peer->pci_bus_id);
        add_sample(page, peer->links);
    }
}

static void add_xids(struct page *page, const struct status_gpu *gpu)
{
    ARRAY_EACH (xid, page->latest->records.of.xid) {
        if (!text_equal(xid->gpu, entity_of(page, gpu)))
            continue;
        label_gpu(page, gpu);
        add_label(&page->labels, "xid", text_basename(xid->id));
        add_sample(page, xid->count);
    }
}

/* These families are no series, and so are not in the metric table. */
static const struct {
    const char *name;
    enum metric_kind kind;
    const char *help;
    void (*add)(struct page *page, const struct status_gpu *gpu);
} gpu_families[] = {
    {"gpu_info", METRIC_GAUGE, "What the GPU is", add_gpu_info},
    {"gpu_up", METRIC_GAUGE, "1 while the GPU has fresh readings", add_gpu_up},
    {"gpu_state", METRIC_GAUGE, "1 for the GPU's state: ok, asleep, stale, lost or hidden", add_gpu_state},
    {"gpu_memory_total_bytes", METRIC_GAUGE, "The GPU's memory", add_gpu_size},
    {"gpu_processes", METRIC_GAUGE, "Processes on the GPU", add_gpu_processes},
    {"gpu_slice_memory_total_bytes", METRIC_GAUGE, "The memory of one MIG slice", add_slice_sizes},
    {"gpu_nvlinks", METRIC_GAUGE, "Active NVLinks to one peer", add_links},
    {"gpu_xid_events", METRIC_COUNTER, "Errors that NVIDIA's driver reported, by their number", add_xids},
};

static bool has_slice(const struct status_gpu *gpu, const char *uuid)
{
    ARRAY_EACH (slice, gpu->mig_slices)
        if (text_equal(slice->uuid, uuid))
            return true;
    return false;
}

static bool label_gpu_entity(struct page *page, enum metric_id metric, const char *entity)
{
    ARRAY_EACH (gpu, page->status.gpus) {
        bool is_card = text_equal(entity_of(page, gpu), entity);
        if (!is_card && !has_slice(gpu, entity))
            continue;
        /* The error that loses a card comes last, and must still be told. */
        if (!status_gpu_is_read(gpu) && metric != METRIC_GPU_XID_ERRORS)
            return false;
        label_gpu(page, gpu);
        if (!is_card)
            add_label(&page->labels, "slice", entity);
        return true;
    }
    return false;
}

/* Returns false for a series that is not exported. Single cores would be most of a large machine's page. */
static bool label_entity(struct page *page, enum metric_id metric, const char *entity)
{
    static const char *const names[] = {
        [SCOPE_DISK] = "device", [SCOPE_FILESYSTEM] = "mount", [SCOPE_INTERFACE] = "device", [SCOPE_ZONE] = "meter"};
    enum metric_scope scope = metric_table[metric].scope;
    if (scope == SCOPE_GPU)
        return label_gpu_entity(page, metric, entity);
    if (scope >= COUNT_OF(names) || !names[scope])
        return scope == SCOPE_NODE;
    add_label(&page->labels, names[scope], entity);
    return true;
}

/* These metrics of a node or a GPU tell a job's use from that of others, and an agent has no job. */
static bool needs_a_job(enum metric_id id)
{
    switch (id) {
    case METRIC_NODE_JOB_MEMORY:
    case METRIC_NODE_JOB_VERIFIED_MEMORY:
    case METRIC_GPU_JOB_MEMORY:
    case METRIC_GPU_JOB_PROCESSES:
    case METRIC_GPU_JOB_UTILIZATION:
    case METRIC_GPU_SLICE_JOB_MEMORY:
    case METRIC_GPU_OTHER_MEMORY:
    case METRIC_GPU_OTHER_PROCESSES:
    case METRIC_GPU_OTHER_UTILIZATION:
    case METRIC_GPU_UNKNOWN_PROCESSES:
        return true;
    default:
        return false;
    }
}

static void add_metric(struct page *page, enum metric_id id)
{
    const struct metric *metric = &metric_table[id];
    double divisor = text_equal(metric->unit, "%") ? 100 : 1;
    begin_family(page, metric->name, metric->kind, metric->help);
    ARRAY_EACH (series, page->latest->series[id])
        if (latest_values_is_fresh(page->latest, id, series) && label_entity(page, id, series->entity))
            add_sample(page, series->value / divisor);
}

void exposition_append(struct buffer *out, const struct latest_values *latest)
{
    struct page page = {out, latest, status_of(latest), status_gpu_entities(latest)};
    ARRAY_EACH (gpu, page.status.gpus) {
        buffer_printf(&page.labels, "gpu=\"%d\"", status_gpu_index(gpu));
        add_label(&page.labels, "uuid", gpu->uuid);
        *ARRAY_PUSH(page.gpu_labels) = buffer_take(&page.labels);
    }
    add_machine(&page);
    for (size_t i = 0; i < COUNT_OF(gpu_families); i++) {
        begin_family(&page, gpu_families[i].name, gpu_families[i].kind, gpu_families[i].help);
        ARRAY_EACH (gpu, page.status.gpus)
            gpu_families[i].add(&page, gpu);
    }
    for (enum metric_id id = 0; id < METRIC_COUNT; id++)
        if (latest->series[id].count && !needs_a_job(id))
            add_metric(&page, id);
    name_list_free(&page.gpu_labels);
    name_list_free(&page.gpu_entities);
    machine_status_free(&page.status);
    buffer_free(&page.labels);
}
