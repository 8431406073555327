/* PCIe traffic of a GPU without performance counters. The driver measures it by waiting for 20 ms, so a thread asks.
 * The driver's byte counters are no way out: they wrap at a width that is not documented. */
#include "base/units.h"
#include "sensors/nvidia/gpu.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#define PAUSE_SECONDS 1
#define NOTHING_NEW (-1)

/* It lives as long as the process, so that nothing ever waits for the thread. */
struct pcie_watch {
    struct nvml nvml;
    nvml_device device;
    _Atomic int64_t sent, received; /* They are in KiB a second. */
};

static bool measure(const struct pcie_watch *watch, int direction, _Atomic int64_t *result)
{
    uint32_t rate;
    int status = NVML_CALL(&watch->nvml, pcie_rate, watch->device, direction, &rate);
    if (status == NVML_OK)
        atomic_store(result, rate);
    return status == NVML_OK;
}

static void *watch_forever(void *context)
{
    struct pcie_watch *watch = context;
    while (measure(watch, NVML_PCIE_SENT, &watch->sent) && measure(watch, NVML_PCIE_RECEIVED, &watch->received))
        sleep(PAUSE_SECONDS);
    return NULL;
}

void pcie_prepare(const struct gpu_query *query)
{
    struct gpu *gpu = query->gpu;
    /* The traffic of a sliced card is its other tenants' too. */
    if (gpu->has_profile || gpu->is_sliced || gpu->lost)
        return;
    gpu->pcie_watch = xmalloc(sizeof(*gpu->pcie_watch));
    *gpu->pcie_watch = (struct pcie_watch){*query->nvml, gpu->device, NOTHING_NEW, NOTHING_NEW};
    pthread_t thread;
    if (pthread_create(&thread, NULL, watch_forever, gpu->pcie_watch) == 0)
        pthread_detach(thread);
}

static void publish_if_new(const struct gpu_query *query, enum metric_id metric, _Atomic int64_t *result)
{
    int64_t rate = atomic_exchange(result, NOTHING_NEW);
    if (rate != NOTHING_NEW)
        query_publish(query, metric, (double)rate * KIB);
}

void pcie_read(const struct gpu_query *query)
{
    struct pcie_watch *watch = query->gpu->pcie_watch;
    if (!watch)
        return;
    publish_if_new(query, METRIC_GPU_PCIE_SENT, &watch->sent);
    publish_if_new(query, METRIC_GPU_PCIE_RECEIVED, &watch->received);
}
