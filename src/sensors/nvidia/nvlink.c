/* The peers of a GPU's NVLinks, and their traffic where the performance counters do not give it. */
#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "sensors/nvidia/gpu.h"

static const char *peer_kind(const struct gpu_query *query, uint32_t link)
{
    int type;
    if (!QUERY(query, peer_type, link, &type))
        return "unknown";
    return type == NVML_PEER_GPU      ? "gpu"
           : type == NVML_PEER_SWITCH ? "switch"
           : type == NVML_PEER_CPU    ? "cpu"
                                      : "unknown";
}

static void add_link(const struct gpu_query *query, uint32_t link)
{
    struct nvml_pci pci = {0};
    const char *kind = peer_kind(query, link);
    /* All switches are one fabric, and their addresses are often hidden. */
    bool has_address = !text_equal(kind, "switch") && QUERY(query, peer_pci, link, &pci);
    pci.bus_id[has_address ? sizeof(pci.bus_id) - 1 : 0] = '\0';
    ARRAY_EACH (peer, query->gpu->peers) {
        if (text_equal(peer->kind, kind) && text_equal(text_or(peer->pci_bus_id, ""), pci.bus_id)) {
            peer->links++;
            return;
        }
    }
    *ARRAY_PUSH(query->gpu->peers) = (struct nvlink_peer){xstrdup(kind), has_address ? xstrdup(pci.bus_id) : NULL, 1};
}

void nvlink_prepare(const struct gpu_query *query)
{
    struct gpu *gpu = query->gpu;
    for (uint32_t link = 0; link < NVML_MOST_LINKS; link++) {
        int is_active;
        if (!QUERY(query, link_state, link, &is_active))
            continue;
        gpu->has_links = true;
        if (is_active) {
            gpu->active_links |= UINT64_C(1) << link;
            add_link(query, link);
        }
    }
    nvlink_read(query);
}

/* `fields` are pairs: sent, then received. */
static bool add_up(const struct gpu_query *query, struct nvml_field *fields, int count, double scale,
                   struct link_traffic *traffic)
{
    *traffic = (struct link_traffic){clock_monotonic()};
    if (!QUERY(query, fields, count, fields))
        return false;
    for (int i = 0; i < count; i++) {
        uint64_t value;
        if (!nvml_field_read(&fields[i], &value))
            return false;
        *(i % 2 ? &traffic->received : &traffic->sent) += (double)value * scale;
    }
    return true;
}

static bool read_totals(const struct gpu_query *query, struct link_traffic *traffic)
{
    struct nvml_field fields[2 * NVML_MOST_LINKS] = {{NVML_FIELD_LINK_SENT_KIB, NVML_ALL_LINKS},
                                                     {NVML_FIELD_LINK_RECEIVED_KIB, NVML_ALL_LINKS}};
    if (add_up(query, fields, 2, KIB, traffic))
        return true;
    /* NVLink 5 has other counters, and only for each link. */
    int count = 0;
    for (uint32_t link = 0; link < NVML_MOST_LINKS; link++) {
        if (query->gpu->active_links >> link & 1) {
            fields[count++] = (struct nvml_field){NVML_FIELD_LINK5_SENT_BYTES, link};
            fields[count++] = (struct nvml_field){NVML_FIELD_LINK5_RECEIVED_BYTES, link};
        }
    }
    return add_up(query, fields, count, 1, traffic);
}

void nvlink_read(const struct gpu_query *query)
{
    struct link_traffic now, *last = &query->gpu->link_traffic;
    if (!query->gpu->active_links || !read_totals(query, &now))
        return;
    if (last->time > 0 && now.sent >= last->sent && now.received >= last->received) {
        query_publish(query, METRIC_GPU_NVLINK_SENT, (now.sent - last->sent) / (now.time - last->time));
        query_publish(query, METRIC_GPU_NVLINK_RECEIVED, (now.received - last->received) / (now.time - last->time));
    }
    *last = now;
}
