/* The stand-in's MIG, GPM, links and errors. Each is unsupported until the script has its keys. */
#include "nvml_script.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MIG_SLOTS 7
#define PCIE_WINDOW_MICROSECONDS 20000

#define REQUIRE(condition)                   \
    do {                                     \
        if (!(condition))                    \
            return NVML_ERROR_NOT_SUPPORTED; \
    } while (0)

static struct nvmlDevice_st slices[MAX_GPUS][MIG_SLOTS];

nvmlReturn_t nvmlDeviceGetMigMode(nvmlDevice_t device, unsigned *current, unsigned *pending)
{
    ENTER(device);
    *current = *pending = is_sliced(device) ? NVML_DEVICE_MIG_ENABLE : NVML_DEVICE_MIG_DISABLE;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMaxMigDeviceCount(nvmlDevice_t device, unsigned *count)
{
    ENTER(device);
    *count = MIG_SLOTS;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMigDeviceHandleByIndex(nvmlDevice_t device, unsigned index, nvmlDevice_t *part)
{
    ENTER(device);
    const char *slot;
    for (unsigned i = 0; index < MIG_SLOTS && (slot = list_item(device, "mig_slots", i)); i++) {
        if (strtoul(slot, NULL, 10) != index)
            continue;
        *part = &slices[device->index][index];
        **part = (struct nvmlDevice_st){.index = device->index, .slot = (int)index, .card = device};
        snprintf((*part)->key, sizeof((*part)->key), "%d/%u", device->index, index);
        return NVML_SUCCESS;
    }
    return NVML_ERROR_NOT_FOUND;
}

static unsigned instance_of(nvmlDevice_t slice)
{
    return (unsigned)number(slice, "instance", slice->slot + 1);
}

nvmlReturn_t nvmlDeviceGetGpuInstanceId(nvmlDevice_t device, unsigned *id)
{
    ENTER(device);
    REQUIRE(device->card);
    *id = instance_of(device);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetAttributes_v2(nvmlDevice_t device, nvmlDeviceAttributes_t *attributes)
{
    ENTER(device);
    REQUIRE(device->card);
    *attributes = (nvmlDeviceAttributes_t){.computeInstanceSliceCount = (unsigned)number(device, "sevenths", 1)};
    return NVML_SUCCESS;
}

struct nvmlGpmSample_st {
    nvmlDevice_t device;
    double time;
};

/* "gpm=1" turns it on, and "gpm_2" is the value of metric 2. */
nvmlReturn_t nvmlGpmQueryDeviceSupport(nvmlDevice_t device, nvmlGpmSupport_t *support)
{
    ENTER(device);
    support->isSupportedDevice = (unsigned)number(device, "gpm", 0);
    return support->version == NVML_GPM_SUPPORT_VERSION ? NVML_SUCCESS : NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
}

nvmlReturn_t nvmlGpmSampleAlloc(nvmlGpmSample_t *sample)
{
    *sample = calloc(1, sizeof(**sample));
    return *sample ? NVML_SUCCESS : NVML_ERROR_MEMORY;
}

nvmlReturn_t nvmlGpmSampleGet(nvmlDevice_t device, nvmlGpmSample_t sample)
{
    ENTER(device);
    REQUIRE(!is_sliced(device));
    *sample = (struct nvmlGpmSample_st){device, monotonic()};
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlGpmMigSampleGet(nvmlDevice_t device, unsigned instance, nvmlGpmSample_t sample)
{
    ENTER(device);
    for (nvmlDevice_t slice = slices[device->index]; slice < slices[device->index] + MIG_SLOTS; slice++) {
        if (slice->card && instance_of(slice) == instance) {
            *sample = (struct nvmlGpmSample_st){slice, monotonic()};
            return NVML_SUCCESS;
        }
    }
    return NVML_ERROR_INVALID_ARGUMENT;
}

nvmlReturn_t nvmlGpmMetricsGet(nvmlGpmMetricsGet_t *request)
{
    ENTER(NULL);
    if (request->version != NVML_GPM_METRICS_GET_VERSION || request->sample1->device != request->sample2->device ||
        request->sample2->time - request->sample1->time <= 0.1)
        return NVML_ERROR_INVALID_ARGUMENT;
    /* A driver may touch the whole array that its own header declares. */
    memset(request->metrics + request->numMetrics, 0,
           (NVML_GPM_METRIC_MAX - request->numMetrics) * sizeof(*request->metrics));
    for (nvmlGpmMetric_t *metric = request->metrics; metric < request->metrics + request->numMetrics; metric++) {
        char key[24];
        snprintf(key, sizeof(key), "gpm_%u", metric->metricId);
        metric->nvmlReturn = setting(request->sample2->device, key, NULL) ? NVML_SUCCESS : NVML_ERROR_NOT_SUPPORTED;
        metric->value = number(request->sample2->device, key, 0);
    }
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetPcieThroughput(nvmlDevice_t device, nvmlPcieUtilCounter_t counter, unsigned *rate)
{
    ENTER(device);
    const char *key = counter == NVML_PCIE_UTIL_TX_BYTES ? "pcie_sent_kib" : "pcie_received_kib";
    REQUIRE(setting(device, key, NULL));
    usleep(PCIE_WINDOW_MICROSECONDS);
    *rate = (unsigned)number(device, key, 0);
    return NVML_SUCCESS;
}

/* "nvlinks" has an item for each link: "off", "switch" or a GPU's index. */
nvmlReturn_t nvmlDeviceGetNvLinkState(nvmlDevice_t device, unsigned link, nvmlEnableState_t *state)
{
    ENTER(device);
    const char *peer = list_item(device, "nvlinks", link);
    REQUIRE(peer && !is_sliced(device));
    *state = *peer == 'o' ? NVML_FEATURE_DISABLED : NVML_FEATURE_ENABLED;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetNvLinkRemoteDeviceType(nvmlDevice_t device, unsigned link, nvmlIntNvLinkDeviceType_t *type)
{
    ENTER(device);
    const char *peer = list_item(device, "nvlinks", link);
    REQUIRE(peer);
    *type = *peer == 's' ? NVML_NVLINK_DEVICE_TYPE_SWITCH : NVML_NVLINK_DEVICE_TYPE_GPU;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetNvLinkRemotePciInfo_v2(nvmlDevice_t device, unsigned link, nvmlPciInfo_t *pci)
{
    ENTER(device);
    const char *peer = list_item(device, "nvlinks", link);
    REQUIRE(peer);
    *pci = (nvmlPciInfo_t){.bus = 0x10 + (unsigned)strtoul(peer, NULL, 10)};
    snprintf(pci->busId, sizeof(pci->busId), NVML_DEVICE_PCI_BUS_ID_FMT, 0, pci->bus, 0);
    return NVML_SUCCESS;
}

/* "field_186_1" is field 186 in scope 1. "rising_138" is by how much field 138 rises a second, in any scope. */
nvmlReturn_t nvmlDeviceGetFieldValues(nvmlDevice_t device, int count, nvmlFieldValue_t *fields)
{
    ENTER(device);
    for (nvmlFieldValue_t *field = fields; field < fields + count; field++) {
        char level[40], rise[40];
        snprintf(level, sizeof(level), "field_%u_%u", field->fieldId, field->scopeId);
        snprintf(rise, sizeof(rise), "rising_%u", field->fieldId);
        field->nvmlReturn = NVML_SUCCESS;
        field->value.ullVal = ~0ULL;
        if (setting(device, level, NULL)) {
            field->valueType = NVML_VALUE_TYPE_UNSIGNED_INT;
            field->value.uiVal = (unsigned)number(device, level, 0);
        } else if (setting(device, rise, NULL)) {
            field->valueType = NVML_VALUE_TYPE_UNSIGNED_LONG_LONG;
            field->value.ullVal = (unsigned long long)(number(device, rise, 0) * monotonic());
        } else {
            field->nvmlReturn = NVML_ERROR_NOT_SUPPORTED;
        }
    }
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetTotalEccErrors(nvmlDevice_t device, nvmlMemoryErrorType_t type, nvmlEccCounterType_t span,
                                         unsigned long long *count)
{
    ENTER(device);
    const char *key = type == NVML_MEMORY_ERROR_TYPE_CORRECTED ? "corrected" : "uncorrected";
    REQUIRE(setting(device, key, NULL) && span == NVML_VOLATILE_ECC);
    *count = (unsigned long long)number(device, key, 0);
    return NVML_SUCCESS;
}

struct nvmlEventSet_st {
    nvmlDevice_t devices[MAX_GPUS];
    unsigned delivered[MAX_GPUS];
};

nvmlReturn_t nvmlEventSetCreate(nvmlEventSet_t *set)
{
    static struct nvmlEventSet_st only;
    ENTER(NULL);
    *set = &only;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceRegisterEvents(nvmlDevice_t device, unsigned long long types, nvmlEventSet_t set)
{
    ENTER(device);
    REQUIRE(types == nvmlEventTypeXidCriticalError || setting(device, "uncorrected", NULL));
    set->devices[device->index] = device;
    return NVML_SUCCESS;
}

/* "xids" has every event so far, as "XID" or "XID:GPU INSTANCE". */
nvmlReturn_t nvmlEventSetWait_v2(nvmlEventSet_t set, nvmlEventData_t *event, unsigned milliseconds)
{
    ENTER(NULL);
    for (int i = 0; i < MAX_GPUS; i++) {
        const char *item = set->devices[i] ? list_item(set->devices[i], "xids", set->delivered[i]) : NULL;
        if (!item)
            continue;
        char *end;
        set->delivered[i]++;
        *event = (nvmlEventData_t){set->devices[i], nvmlEventTypeXidCriticalError, strtoull(item, &end, 10), ~0U, ~0U};
        if (*end == ':')
            event->gpuInstanceId = (unsigned)strtoul(end + 1, NULL, 10);
        return NVML_SUCCESS;
    }
    usleep(milliseconds * 1000);
    return NVML_ERROR_TIMEOUT;
}
