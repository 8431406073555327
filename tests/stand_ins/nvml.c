/* A stand-in for libnvidia-ml.so.1, built against NVIDIA's own header: what every GPU has. */
#include "nvml_script.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define RESERVED_BYTES (480 * MIB)

static struct nvmlDevice_st devices[MAX_GPUS];

nvmlReturn_t nvmlInit_v2(void)
{
    ENTER(NULL);
    return NVML_SUCCESS;
}

const char *nvmlErrorString(nvmlReturn_t result)
{
    if (result == NVML_ERROR_GPU_IS_LOST)
        return "GPU is lost";
    return result == NVML_ERROR_LIB_RM_VERSION_MISMATCH ? "Driver/library version mismatch" : "Scripted error";
}

nvmlReturn_t nvmlSystemGetDriverVersion(char *version, unsigned length)
{
    ENTER(NULL);
    return text(NULL, "driver", "570.86.15", version, length);
}

nvmlReturn_t nvmlSystemGetCudaDriverVersion_v2(int *version)
{
    ENTER(NULL);
    *version = 12080;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned *count)
{
    ENTER(NULL);
    *count = (unsigned)number(NULL, "gpus", 1);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t *device)
{
    if (index >= MAX_GPUS)
        return NVML_ERROR_INVALID_ARGUMENT;
    if (!devices[index].key[0]) {
        devices[index].index = (int)index;
        snprintf(devices[index].key, sizeof(devices[index].key), "%u", index);
    }
    ENTER(&devices[index]);
    *device = &devices[index];
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t device, char *name, unsigned length)
{
    ENTER(device);
    return text(device, "name", "NVIDIA H100 80GB HBM3", name, length);
}

nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t device, char *uuid, unsigned length)
{
    ENTER(device);
    snprintf(uuid, length, "%s-%02x5ca1ab-0000-4000-8000-%012d", device->card ? "MIG" : "GPU", device->index,
             device->slot);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetPciInfo_v3(nvmlDevice_t device, nvmlPciInfo_t *pci)
{
    ENTER(device);
    *pci = (nvmlPciInfo_t){.bus = 0x10 + (unsigned)device->index};
    snprintf(pci->busId, sizeof(pci->busId), NVML_DEVICE_PCI_BUS_ID_FMT, 0, pci->bus, 0);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t device, nvmlUtilization_t *utilization)
{
    ENTER(device);
    if (is_sliced(device))
        return NVML_ERROR_NOT_SUPPORTED;
    /* With "beat", it works only in that share of each second, from the job's start. */
    static double first_call;
    first_call = first_call > 0 ? first_call : monotonic();
    double phase = monotonic() - first_call + 0.5;
    bool rests = phase - (double)(long)phase >= number(device, "beat", 1);
    utilization->gpu = rests ? 0 : (unsigned)number(device, "utilization", 0);
    utilization->memory = (unsigned)number(device, "memory_activity", 0);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t device, nvmlMemory_t *memory)
{
    ENTER(device);
    if (is_sliced(device))
        return NVML_ERROR_NO_PERMISSION;
    memory->total = (unsigned long long)number(device, "total_mib", 81559) * MIB;
    memory->used = (unsigned long long)number(device, "used_mib", 0) * MIB + RESERVED_BYTES;
    memory->free = memory->total - memory->used;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMemoryInfo_v2(nvmlDevice_t device, nvmlMemory_v2_t *memory)
{
    ENTER(device);
    if (is_sliced(device))
        return NVML_ERROR_NO_PERMISSION;
    if (memory->version != nvmlMemory_v2)
        return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
    memory->total = (unsigned long long)number(device, "total_mib", 81559) * MIB;
    memory->used = (unsigned long long)number(device, "used_mib", 0) * MIB;
    memory->reserved = RESERVED_BYTES;
    memory->free = memory->total - memory->used - memory->reserved;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetPowerUsage(nvmlDevice_t device, unsigned *power)
{
    ENTER(device);
    *power = (unsigned)(number(device, "power", 70) * 1000);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetEnforcedPowerLimit(nvmlDevice_t device, unsigned *limit)
{
    ENTER(device);
    *limit = (unsigned)(number(device, "power_limit", 700) * 1000);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetPowerManagementDefaultLimit(nvmlDevice_t device, unsigned *limit)
{
    ENTER(device);
    *limit = (unsigned)(number(device, "default_power_limit", 700) * 1000);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetNumGpuCores(nvmlDevice_t device, unsigned *cores)
{
    ENTER(device);
    *cores = (unsigned)number(device, "cores", 16896);
    return NVML_SUCCESS;
}

static nvmlReturn_t read_engine(nvmlDevice_t device, const char *key, unsigned *percent, unsigned *period)
{
    *percent = (unsigned)number(device, key, 0);
    *period = 100000;
    return is_sliced(device) ? NVML_ERROR_NOT_SUPPORTED : NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetEncoderUtilization(nvmlDevice_t device, unsigned *percent, unsigned *period)
{
    ENTER(device);
    return read_engine(device, "encoder", percent, period);
}

nvmlReturn_t nvmlDeviceGetDecoderUtilization(nvmlDevice_t device, unsigned *percent, unsigned *period)
{
    ENTER(device);
    return read_engine(device, "decoder", percent, period);
}

nvmlReturn_t nvmlDeviceGetJpgUtilization(nvmlDevice_t device, unsigned *percent, unsigned *period)
{
    ENTER(device);
    return read_engine(device, "jpeg_decoder", percent, period);
}

/* "work" is "PID:PERCENT,PID:PERCENT". Without it, the card does not support the call. */
nvmlReturn_t nvmlDeviceGetProcessUtilization(nvmlDevice_t device, nvmlProcessUtilizationSample_t *samples,
                                             unsigned *count, unsigned long long since)
{
    ENTER(device);
    if (!setting(device, "work", NULL) || is_sliced(device))
        return NVML_ERROR_NOT_SUPPORTED;
    unsigned found = 0;
    for (char *item; found < *count && (item = (char *)list_item(device, "work", found)); found++) {
        samples[found] = (nvmlProcessUtilizationSample_t){(unsigned)strtoul(item, &item, 10), since + 1};
        samples[found].smUtil = (unsigned)strtoul(item + 1, NULL, 10);
    }
    *count = found;
    return found ? NVML_SUCCESS : NVML_ERROR_NOT_FOUND;
}

nvmlReturn_t nvmlDeviceGetTotalEnergyConsumption(nvmlDevice_t device, unsigned long long *energy)
{
    ENTER(device);
    double now = monotonic();
    device->millijoules += device->last_time > 0 ? (now - device->last_time) * number(device, "power", 70) * 1000 : 7e9;
    device->last_time = now;
    *energy = (unsigned long long)(number(device, "energy", device->millijoules / 1000) * 1000);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetTemperature(nvmlDevice_t device, nvmlTemperatureSensors_t sensor, unsigned *celsius)
{
    ENTER(device);
    *celsius = (unsigned)number(device, "temperature", 40);
    return sensor == NVML_TEMPERATURE_GPU ? NVML_SUCCESS : NVML_ERROR_INVALID_ARGUMENT;
}

nvmlReturn_t nvmlDeviceGetTemperatureV(nvmlDevice_t device, nvmlTemperature_t *temperature)
{
    ENTER(device);
    if (temperature->version != nvmlTemperature_v1)
        return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
    temperature->temperature = (int)number(device, "temperature", 40);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetClockInfo(nvmlDevice_t device, nvmlClockType_t type, unsigned *clock)
{
    ENTER(device);
    *clock = (unsigned)(type == NVML_CLOCK_MEM ? number(device, "memory_clock", 2619) : number(device, "clock", 1980));
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMaxClockInfo(nvmlDevice_t device, nvmlClockType_t type, unsigned *clock)
{
    ENTER(device);
    *clock = type == NVML_CLOCK_MEM ? 2619 : 1980;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCurrentClocksEventReasons(nvmlDevice_t device, unsigned long long *reasons)
{
    ENTER(device);
    *reasons = (unsigned long long)number(device, "slowdowns", 0);
    return NVML_SUCCESS;
}

/* The value is "PID:MIB,PID:MIB". "entry_size" imitates the drivers that write wider entries. */
static nvmlReturn_t list_processes(nvmlDevice_t device, const char *key, unsigned *count, nvmlProcessInfo_t *entries)
{
    if (is_sliced(device))
        return NVML_ERROR_NO_PERMISSION;
    size_t stride = (size_t)number(device, "entry_size", sizeof(*entries));
    unsigned found = 0;
    for (char *cursor = (char *)setting(device, key, ""); *cursor >= '0' && *cursor <= '9'; found++) {
        nvmlProcessInfo_t entry = {
            .pid = (unsigned)strtoul(cursor, &cursor, 10), .gpuInstanceId = ~0U, .computeInstanceId = ~0U};
        entry.usedGpuMemory =
            *cursor == ':' ? strtoull(cursor + 1, &cursor, 10) * MIB : (unsigned long long)NVML_VALUE_NOT_AVAILABLE;
        cursor += *cursor == ',';
        if (found < *count)
            memcpy((char *)entries + found * stride, &entry, sizeof(entry));
    }
    bool fits = found <= *count;
    *count = found;
    return fits ? NVML_SUCCESS : NVML_ERROR_INSUFFICIENT_SIZE;
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v3(nvmlDevice_t device, unsigned *count, nvmlProcessInfo_t *entries)
{
    ENTER(device);
    return list_processes(device, "processes", count, entries);
}

nvmlReturn_t nvmlDeviceGetGraphicsRunningProcesses_v3(nvmlDevice_t device, unsigned *count, nvmlProcessInfo_t *entries)
{
    ENTER(device);
    return list_processes(device, "graphics_processes", count, entries);
}

nvmlReturn_t nvmlDeviceGetMPSComputeRunningProcesses_v3(nvmlDevice_t device, unsigned *count,
                                                        nvmlProcessInfo_t *entries)
{
    ENTER(device);
    return list_processes(device, "mps_clients", count, entries);
}
