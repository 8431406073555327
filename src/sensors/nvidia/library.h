/* The part of NVIDIA's management library that jobmeter uses. The tests check these declarations against nvml.h. */
#pragma once

#include "base/error.h"

#include <stdint.h>

#define NVML_TEXT_SIZE 96

enum nvml_status {
    NVML_OK = 0,
    NVML_NO_PERMISSION = 4,
    NVML_BUFFER_TOO_SMALL = 7,
    NVML_NO_DRIVER = 9,
    NVML_MISSING_FUNCTION = 13,
    NVML_GPU_LOST = 15,
    NVML_RESET_NEEDED = 16,
    NVML_BLOCKED = 17,
    NVML_VERSION_MISMATCH = 18,
    NVML_NO_GPUS = 28,
};

enum {
    NVML_CHIP_TEMPERATURE = 0,
    NVML_MULTIPROCESSOR_CLOCK = 1,
    NVML_MEMORY_CLOCK = 2,
    NVML_SLOWED_BY_POWER = 0x04,
    NVML_SLOWED_BY_HEAT = 0x20 | 0x40,
    NVML_SLOWED_BY_HARDWARE = 0x08 | 0x80,
};

#define NVML_VERSION_OF(type, number) ((uint32_t)sizeof(type) | (number) << 24)

typedef struct nvml_opaque_device *nvml_device;

struct nvml_utilization {
    uint32_t gpu, memory;
};

struct nvml_memory {
    uint64_t total, free, used;
};

struct nvml_memory_v2 {
    uint32_t version;
    uint64_t total, reserved, free, used;
};

struct nvml_temperature {
    uint32_t version;
    int sensor, celsius;
};

struct nvml_pci {
    char legacy_id[16];
    uint32_t domain, bus, device, device_id, subsystem_id;
    char bus_id[32];
};

struct nvml_process {
    uint32_t pid;
    uint64_t used_bytes;
    uint32_t gpu_instance, compute_instance;
};

/* NVML_FUNCTION(member, symbol, older symbol with the same layout, parameters). Plain names keep old layouts, so each
 * symbol is spelled with its version. */
#define NVML_FUNCTIONS(NVML_FUNCTION)                                                                                  \
    NVML_FUNCTION(init, nvmlInit_v2, nvmlInit_v2, (void))                                                              \
    NVML_FUNCTION(driver_version, nvmlSystemGetDriverVersion, nvmlSystemGetDriverVersion, (char *, uint32_t))          \
    NVML_FUNCTION(cuda_version, nvmlSystemGetCudaDriverVersion_v2, nvmlSystemGetCudaDriverVersion, (int *))            \
    NVML_FUNCTION(count, nvmlDeviceGetCount_v2, nvmlDeviceGetCount_v2, (uint32_t *))                                   \
    NVML_FUNCTION(device, nvmlDeviceGetHandleByIndex_v2, nvmlDeviceGetHandleByIndex_v2, (uint32_t, nvml_device *))     \
    NVML_FUNCTION(name, nvmlDeviceGetName, nvmlDeviceGetName, (nvml_device, char *, uint32_t))                         \
    NVML_FUNCTION(uuid, nvmlDeviceGetUUID, nvmlDeviceGetUUID, (nvml_device, char *, uint32_t))                         \
    NVML_FUNCTION(pci, nvmlDeviceGetPciInfo_v3, nvmlDeviceGetPciInfo_v3, (nvml_device, struct nvml_pci *))             \
    NVML_FUNCTION(utilization, nvmlDeviceGetUtilizationRates, nvmlDeviceGetUtilizationRates,                           \
                  (nvml_device, struct nvml_utilization *))                                                            \
    NVML_FUNCTION(memory, nvmlDeviceGetMemoryInfo, nvmlDeviceGetMemoryInfo, (nvml_device, struct nvml_memory *))       \
    NVML_FUNCTION(memory_v2, nvmlDeviceGetMemoryInfo_v2, nvmlDeviceGetMemoryInfo_v2,                                   \
                  (nvml_device, struct nvml_memory_v2 *))                                                              \
    NVML_FUNCTION(power, nvmlDeviceGetPowerUsage, nvmlDeviceGetPowerUsage, (nvml_device, uint32_t *))                  \
    NVML_FUNCTION(power_limit, nvmlDeviceGetEnforcedPowerLimit, nvmlDeviceGetEnforcedPowerLimit,                       \
                  (nvml_device, uint32_t *))                                                                           \
    NVML_FUNCTION(energy, nvmlDeviceGetTotalEnergyConsumption, nvmlDeviceGetTotalEnergyConsumption,                    \
                  (nvml_device, uint64_t *))                                                                           \
    NVML_FUNCTION(temperature, nvmlDeviceGetTemperature, nvmlDeviceGetTemperature, (nvml_device, int, uint32_t *))     \
    NVML_FUNCTION(temperature_v, nvmlDeviceGetTemperatureV, nvmlDeviceGetTemperatureV,                                 \
                  (nvml_device, struct nvml_temperature *))                                                            \
    NVML_FUNCTION(clock, nvmlDeviceGetClockInfo, nvmlDeviceGetClockInfo, (nvml_device, int, uint32_t *))               \
    NVML_FUNCTION(top_clock, nvmlDeviceGetMaxClockInfo, nvmlDeviceGetMaxClockInfo, (nvml_device, int, uint32_t *))     \
    NVML_FUNCTION(slowdowns, nvmlDeviceGetCurrentClocksEventReasons, nvmlDeviceGetCurrentClocksThrottleReasons,        \
                  (nvml_device, uint64_t *))                                                                           \
    NVML_FUNCTION(compute_processes, nvmlDeviceGetComputeRunningProcesses_v3, nvmlDeviceGetComputeRunningProcesses_v2, \
                  (nvml_device, uint32_t *, void *))                                                                   \
    NVML_FUNCTION(graphics_processes, nvmlDeviceGetGraphicsRunningProcesses_v3,                                        \
                  nvmlDeviceGetGraphicsRunningProcesses_v2, (nvml_device, uint32_t *, void *))                         \
    NVML_FUNCTION(mps_processes, nvmlDeviceGetMPSComputeRunningProcesses_v3,                                           \
                  nvmlDeviceGetMPSComputeRunningProcesses_v2, (nvml_device, uint32_t *, void *))                       \
    NVML_FUNCTION(mig_slots, nvmlDeviceGetMaxMigDeviceCount, nvmlDeviceGetMaxMigDeviceCount,                           \
                  (nvml_device, uint32_t *))                                                                           \
    NVML_FUNCTION(mig_device, nvmlDeviceGetMigDeviceHandleByIndex, nvmlDeviceGetMigDeviceHandleByIndex,                \
                  (nvml_device, uint32_t, nvml_device *))

struct nvml {
// NOLINTNEXTLINE(bugprone-macro-parentheses): these are a name and a parameter list.
#define NVML_MEMBER(member, symbol, older, parameters) int(*member) parameters;
    NVML_FUNCTIONS(NVML_MEMBER)
#undef NVML_MEMBER
    const char *(*error_text)(int);
    char driver[NVML_TEXT_SIZE];
};

/* Every function is optional. */
#define NVML_CALL(nvml, function, ...) ((nvml)->function ? (nvml)->function(__VA_ARGS__) : NVML_MISSING_FUNCTION)

/* Loads and starts the library, for the life of the process. */
int nvml_load(struct nvml *nvml, struct error *err);
const char *nvml_describe(const struct nvml *nvml, int status);
