#include "fleet/exposition.h"

#include "base/json.h"
#include "base/text.h"
#include "fleet/status.h"
#include "model/records.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define PERCENT "_percent"

struct page {
    struct buffer *out;
    const struct latest_values *latest_values;
    struct latest_values_gpus gpus;
    struct buffer *gpu_labels; /* One for each GPU. */

    /* The family in hand. Its heading is written with its first sample. */
    char name[96];
    const char *type, *help;
    struct buffer labels;
};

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
    text_append_utf8(&clean, value);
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

static void label_gpu(struct page *page, const struct latest_values_gpu *gpu)
{
    buffer_add(&page->labels, buffer_text(&page->gpu_labels[gpu - page->gpus.items]));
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
    const struct latest_values *latest_values = page->latest_values;
    const json_t *host = records_get(latest_values->records, RECORD_HOST, "");
    json_t *problems = latest_values_problems(latest_values);
    add_label(&page->labels, "host", json_text_at(host, "name", ""));
    add_label(&page->labels, "version", JOBMETER_VERSION);
    add_gauge(page, "host_info", "The machine's name, and jobmeter's version", 1);
    add_gauge(page, "sample_age_seconds", "Time since the last sample",
              round((latest_values->now - latest_values->sampled) * 1e3) / 1e3);
    add_gauge(page, "sample_stale_after_seconds", "The age beyond which a sample is stale", latest_values->stale_after);
    add_gauge(page, "sensor_problems", "Failures of drivers and sensors, which /status names",
              (double)json_array_size(problems));
    add_gauge(page, "cpus", "CPUs that are online", json_number_at(host, "cpu_count"));
    add_gauge(page, "cpu_utilization_ratio", "Use of all CPUs since the sample before",
              round(latest_values_cpu_percent(latest_values) * 10) / 1e3);
    add_gauge(page, "memory_total_bytes", "The machine's memory", json_number_at(host, "memory_total_bytes"));
    json_decref(problems);
}

static void add_gpu_info(struct page *page, const struct latest_values_gpu *gpu)
{
    static const char *const keys[] = {"name", "vendor", "pci_bus_id"};
    label_gpu(page, gpu);
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        add_label(&page->labels, keys[i], json_text_at(gpu->record, keys[i], ""));
    add_label(&page->labels, "shares_system_memory",
              json_true_at(gpu->record, "shares_system_memory") ? "true" : "false");
    add_sample(page, 1);
}

static void add_gpu_up(struct page *page, const struct latest_values_gpu *gpu)
{
    label_gpu(page, gpu);
    add_sample(page, gpu->is_read);
}

static void add_gpu_state(struct page *page, const struct latest_values_gpu *gpu)
{
    label_gpu(page, gpu);
    add_label(&page->labels, "state", gpu->state);
    add_sample(page, 1);
}

static void add_gpu_size(struct page *page, const struct latest_values_gpu *gpu)
{
    label_gpu(page, gpu);
    add_sample(page, json_number_at(gpu->record, "memory_total_bytes"));
}

static void add_gpu_processes(struct page *page, const struct latest_values_gpu *gpu)
{
    label_gpu(page, gpu);
    add_sample(page, latest_values_gpu_process_count(page->latest_values, gpu));
}

static void add_slice_sizes(struct page *page, const struct latest_values_gpu *gpu)
{
    size_t index;
    json_t *slice;
    json_array_foreach (json_object_get(gpu->record, "mig_slices"), index, slice) {
        label_gpu(page, gpu);
        add_label(&page->labels, "slice", json_text_at(slice, "uuid", ""));
        add_sample(page, json_number_at(slice, "memory_total_bytes"));
    }
}

static void add_links(struct page *page, const struct latest_values_gpu *gpu)
{
    json_t *peers = latest_values_gpu_peers(&page->gpus, gpu), *peer;
    size_t index;
    json_array_foreach (peers, index, peer) {
        label_gpu(page, gpu);
        add_label(&page->labels, "peer_kind", json_text_at(peer, "kind", ""));
        add_label(&page->labels, "peer_uuid", json_text_at(peer, "uuid", ""));
        add_label(&page->labels, "peer_pci_bus_id", json_text_at(peer, "pci_bus_id", ""));
        add_sample(page, json_number_at(peer, "links"));
    }
    json_decref(peers);
}

static void add_xids(struct page *page, const struct latest_values_gpu *gpu)
{
    const char *id;
    json_t *xid;
    json_object_foreach (records_of(page->latest_values->records, RECORD_XID), id, xid) {
        if (!text_equal(json_text_at(xid, "gpu", ""), gpu->entity))
            continue;
        label_gpu(page, gpu);
        add_label(&page->labels, "xid", text_basename(id));
        add_sample(page, json_number_at(xid, "count"));
    }
}

/* What is no series, and so is not in the metric table. */
static const struct {
    const char *name;
    enum metric_kind kind;
    const char *help;
    void (*add)(struct page *page, const struct latest_values_gpu *gpu);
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

static bool has_slice(const struct latest_values_gpu *gpu, const char *uuid)
{
    return json_item_with(json_object_get(gpu->record, "mig_slices"), "uuid", uuid) != NULL;
}

static bool label_gpu_entity(struct page *page, enum metric_id metric, const char *entity)
{
    ARRAY_EACH (gpu, page->gpus) {
        bool is_card = text_equal(gpu->entity, entity);
        if (!is_card && !has_slice(gpu, entity))
            continue;
        /* The error that loses a card comes last, and must still be told. */
        if (!gpu->is_read && metric != METRIC_GPU_XID_ERRORS)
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

static bool needs_a_job(enum metric_id id)
{
    return strstr(metric_table[id].name, "_job_") || id == METRIC_GPU_OTHER_PROCESSES ||
           id == METRIC_GPU_UNKNOWN_PROCESSES || id == METRIC_GPU_OTHER_MEMORY || id == METRIC_GPU_OTHER_UTILIZATION;
}

static void add_metric(struct page *page, enum metric_id id)
{
    const struct metric *metric = &metric_table[id];
    double divisor = text_ends_with(metric->name, PERCENT) ? 100 : 1;
    begin_family(page, metric->name, metric->kind, metric->help);
    ARRAY_EACH (level, page->latest_values->levels[id])
        if (latest_values_is_fresh(page->latest_values, id, level) && label_entity(page, id, level->entity))
            add_sample(page, level->value / divisor);
}

void exposition_append(struct buffer *out, const struct latest_values *latest_values)
{
    struct page page = {out, latest_values, latest_values_gpus(latest_values)};
    page.gpu_labels = xcalloc(page.gpus.count + 1, sizeof(*page.gpu_labels));
    for (size_t i = 0; i < page.gpus.count; i++) {
        buffer_printf(&page.gpu_labels[i], "gpu=\"%d\"", json_int_at(page.gpus.items[i].record, "index", 0));
        add_label(&page.gpu_labels[i], "uuid", page.gpus.items[i].uuid);
    }
    add_machine(&page);
    for (size_t i = 0; i < COUNT_OF(gpu_families); i++) {
        begin_family(&page, gpu_families[i].name, gpu_families[i].kind, gpu_families[i].help);
        ARRAY_EACH (gpu, page.gpus)
            gpu_families[i].add(&page, gpu);
    }
    for (enum metric_id id = 0; id < METRIC_COUNT; id++)
        if (latest_values->levels[id].count && !needs_a_job(id))
            add_metric(&page, id);
    for (size_t i = 0; i < page.gpus.count; i++)
        buffer_free(&page.gpu_labels[i]);
    free(page.gpu_labels);
    free(page.gpus.items);
    buffer_free(&page.labels);
}
