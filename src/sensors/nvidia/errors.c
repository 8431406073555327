/* ECC errors, and the errors that the driver reports by number (XIDs). */
#include "base/text.h"
#include "model/records.h"
#include "sensors/nvidia/gpu.h"

#include <inttypes.h>
#include <stdio.h>

/* A failing GPU can send events without end. */
#define MAX_EVENTS_A_READING 64
/* The driver defines fewer numbers than this, so none has to make way. */
#define MAX_XID_KINDS 256

static bool read_ecc(const struct gpu_query *query, int kind, enum metric_id metric)
{
    uint64_t errors;
    if (!QUERY(query, ecc_errors, kind, NVML_ECC_SINCE_LOAD, &errors))
        return false;
    gpu_publish_count(&query->gpu->series, query->sensing, metric, errors, 1);
    return true;
}

void errors_read_ecc(const struct gpu_query *query)
{
    if (!query->gpu->has_ecc)
        return;
    read_ecc(query, NVML_ECC_CORRECTED, METRIC_GPU_CORRECTED_ERRORS);
    read_ecc(query, NVML_ECC_UNCORRECTED, METRIC_GPU_UNCORRECTED_ERRORS);
}

void errors_prepare(const struct gpu_query *query, nvml_events *events)
{
    struct gpu *gpu = query->gpu;
    if (!*events && NVML_CALL(query->nvml, new_events, events) != NVML_OK)
        *events = NULL;
    /* One kind that the GPU lacks makes the driver refuse all. */
    gpu->has_events = *events && (QUERY(query, watch_events, NVML_EVENT_XID | NVML_EVENT_UNCORRECTED_ECC, *events) ||
                                  QUERY(query, watch_events, NVML_EVENT_XID, *events));
    gpu->has_ecc = read_ecc(query, NVML_ECC_CORRECTED, METRIC_GPU_CORRECTED_ERRORS);
    gpu->has_ecc |= read_ecc(query, NVML_ECC_UNCORRECTED, METRIC_GPU_UNCORRECTED_ERRORS);
}

static bool concerns_job(const struct gpu *gpu, const struct nvml_event *event)
{
    ARRAY_EACH (part, gpu->parts)
        if (part->visible && part->instance == event->gpu_instance)
            return true;
    return !gpu->is_sliced || event->gpu_instance == NVML_NO_INSTANCE;
}

static struct xid *tally_of(const struct gpu_query *query, uint64_t number)
{
    ARRAY_EACH (xid, query->gpu->xids)
        if (xid->number == number)
            return xid;
    if (query->gpu->xids.count == MAX_XID_KINDS)
        return NULL;
    struct xid *xid = ARRAY_PUSH(query->gpu->xids);
    *xid = (struct xid){number, 0, query->sensing->now};
    return xid;
}

static void note_xid(const struct gpu_query *query, uint64_t number)
{
    struct xid *xid = tally_of(query, number);
    if (!xid)
        return;
    char id[GPU_ENTITY_SIZE + 24];
    snprintf(id, sizeof(id), "%s/%" PRIu64, query->gpu->series.entity, number);
    struct xid_record *record = RECORD_PUT(&query->sensing->readings->records, xid, id);
    text_set(&record->gpu, query->gpu->series.entity);
    record->xid = integer_of((double)number);
    record->count = (double)++xid->count;
    record->monotonic = xid->first_seen;
}

static void publish_total(const struct gpu_query *query)
{
    double total = 0;
    ARRAY_EACH (xid, query->gpu->xids)
        total += (double)xid->count;
    query_publish(query, METRIC_GPU_XID_ERRORS, total);
}

void errors_read_events(const struct nvml *nvml, nvml_events events, struct gpu *gpus, size_t count,
                        struct sensing *sensing)
{
    struct nvml_event event;
    for (int taken = 0; events && taken < MAX_EVENTS_A_READING; taken++) {
        if (NVML_CALL(nvml, next_event, events, &event, 0) != NVML_OK)
            break;
        for (struct gpu *gpu = gpus; gpu < gpus + count; gpu++) {
            struct gpu_query query = {nvml, gpu, sensing};
            if (gpu->device != event.device || !concerns_job(gpu, &event))
                continue;
            if (event.type == NVML_EVENT_XID)
                note_xid(&query, event.xid);
            /* Such an error often ends the job before the counters are next due. */
            errors_read_ecc(&query);
        }
    }
    for (struct gpu *gpu = gpus; gpu < gpus + count; gpu++)
        if (gpu->has_events)
            publish_total(&(struct gpu_query){nvml, gpu, sensing});
}
