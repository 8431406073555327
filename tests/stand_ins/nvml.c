/* A stand-in for libnvidia-ml.so.1, built against NVIDIA's own header.
 *
 * It answers from the file that STAND_IN_NVML names, read again whenever that is replaced. Lines are KEY=VALUE, and
 * "2.KEY" overrides KEY for GPU 2. The keys are in the calls to setting() below. "fail.FUNCTION" (or "fail", for every
 * device function) makes a function return a status, "hang" or "crash". Without an "energy" key, the counter
 * integrates "power". */
#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>

#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define MOST_GPUS 64
#define MIB (1024ULL * 1024)
#define RESERVED_BYTES (480 * MIB)

struct nvmlDevice_st {
    int index;
    bool is_mig;
    double millijoules, last_time;
};

static struct nvmlDevice_st devices[MOST_GPUS], mig_devices[MOST_GPUS];
static char script[1 << 16] = "\n";

static void read_script(void)
{
    const char *path = getenv("STAND_IN_NVML");
    int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return;
    ssize_t size = read(fd, script + 1, sizeof(script) - 2);
    script[1 + (size > 0 ? size : 0)] = '\0';
    close(fd);
}

static const char *setting(nvmlDevice_t device, const char *key, const char *fallback)
{
    char wanted[96];
    snprintf(wanted, sizeof(wanted), "\n%d.%s=", device ? device->index : -1, key);
    const char *found = strstr(script, wanted);
    if (!found) {
        snprintf(wanted, sizeof(wanted), "\n%s=", key);
        found = strstr(script, wanted);
    }
    return found ? found + strlen(wanted) : fallback;
}

static double number(nvmlDevice_t device, const char *key, double fallback)
{
    const char *text = setting(device, key, NULL);
    return text ? strtod(text, NULL) : fallback;
}

static nvmlReturn_t text(nvmlDevice_t device, const char *key, const char *fallback, char *out, unsigned size)
{
    const char *value = setting(device, key, fallback);
    snprintf(out, size, "%.*s", (int)strcspn(value, "\n"), value);
    return NVML_SUCCESS;
}

static nvmlReturn_t enter(nvmlDevice_t device, const char *function)
{
    char key[96];
    read_script();
    snprintf(key, sizeof(key), "fail.%s", function);
    const char *failure = setting(device, key, device ? setting(device, "fail", "0") : "0");
    while (strncmp(failure, "hang", 4) == 0)
        pause();
    if (strncmp(failure, "crash", 5) == 0)
        abort();
    snprintf(key, sizeof(key), "delay.%s", function);
    double delay = number(device, key, device ? number(device, "delay", 0) : 0);
    if (delay > 0)
        usleep((useconds_t)(delay * 1e6));
    return (nvmlReturn_t)strtol(failure, NULL, 10);
}

#define ENTER(device)                                    \
    do {                                                 \
        nvmlReturn_t status = enter((device), __func__); \
        if (status != NVML_SUCCESS)                      \
            return status;                               \
    } while (0)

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
    if (index >= MOST_GPUS)
        return NVML_ERROR_INVALID_ARGUMENT;
    devices[index].index = (int)index;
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
    snprintf(uuid, length, "%s-%02x5ca1ab-0000-4000-8000-000000000000", device->is_mig ? "MIG" : "GPU", device->index);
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
    utilization->gpu = (unsigned)number(device, "utilization", 0);
    utilization->memory = (unsigned)number(device, "memory_activity", 0);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t device, nvmlMemory_t *memory)
{
    ENTER(device);
    memory->total = (unsigned long long)number(device, "total_mib", 81559) * MIB;
    memory->used = (unsigned long long)number(device, "used_mib", 0) * MIB + RESERVED_BYTES;
    memory->free = memory->total - memory->used;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMemoryInfo_v2(nvmlDevice_t device, nvmlMemory_v2_t *memory)
{
    ENTER(device);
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

nvmlReturn_t nvmlDeviceGetTotalEnergyConsumption(nvmlDevice_t device, unsigned long long *energy)
{
    ENTER(device);
    struct timespec clock;
    clock_gettime(CLOCK_MONOTONIC, &clock);
    double now = (double)clock.tv_sec + (double)clock.tv_nsec * 1e-9;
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

nvmlReturn_t nvmlDeviceGetMaxMigDeviceCount(nvmlDevice_t device, unsigned *count)
{
    ENTER(device);
    *count = 7;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMigDeviceHandleByIndex(nvmlDevice_t device, unsigned index, nvmlDevice_t *part)
{
    ENTER(device);
    if ((int)index != (int)number(device, "mig_slot", -1))
        return NVML_ERROR_NOT_FOUND;
    mig_devices[device->index] = (struct nvmlDevice_st){.index = device->index, .is_mig = true};
    *part = &mig_devices[device->index];
    return NVML_SUCCESS;
}
