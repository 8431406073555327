/* The part of NVIDIA's management library that jobmeter uses. The tests check these declarations against nvml.h. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

#define NVML_TEXT_SIZE 96

enum nvml_status {
    NVML_OK = 0,
    NVML_NOT_SUPPORTED = 3,
    NVML_NO_PERMISSION = 4,
    NVML_NOT_FOUND = 6,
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
    NVML_MIG_ON = 1,
    NVML_PCIE_SENT = 0,
    NVML_PCIE_RECEIVED = 1,
    NVML_ECC_CORRECTED = 0,
    NVML_ECC_UNCORRECTED = 1,
    NVML_ECC_SINCE_LOAD = 0,
    NVML_EVENT_UNCORRECTED_ECC = 0x2,
    NVML_EVENT_XID = 0x8,
    NVML_MOST_LINKS = 36,
    NVML_PEER_GPU = 0,
    NVML_PEER_CPU = 1,
    NVML_PEER_SWITCH = 2,
    NVML_PROFILE_VERSION = 1,
};

enum nvml_field_id {
    NVML_FIELD_LINK_SENT_KIB = 138,
    NVML_FIELD_LINK_RECEIVED_KIB = 139,
    NVML_FIELD_POWER = 186,
    NVML_FIELD_LINK5_SENT_BYTES = 202,
    NVML_FIELD_LINK5_RECEIVED_BYTES = 204,
};

#define NVML_ALL_LINKS UINT32_MAX
#define NVML_WHOLE_MODULE 1U
#define NVML_NO_INSTANCE UINT32_MAX

enum nvml_field_type {
    NVML_TYPE_U32 = 1,
    NVML_TYPE_ULONG = 2,
    NVML_TYPE_U64 = 3,
};

/* The first five are percentages, and the rest are in MiB a second. */
enum nvml_profile_id {
    NVML_PROFILE_BUSY = 1,
    NVML_PROFILE_SM_ACTIVITY = 2,
    NVML_PROFILE_SM_OCCUPANCY = 3,
    NVML_PROFILE_TENSOR_ACTIVITY = 5,
    NVML_PROFILE_BANDWIDTH = 10,
    NVML_PROFILE_PCIE_SENT = 20,
    NVML_PROFILE_PCIE_RECEIVED = 21,
    NVML_PROFILE_LINK_RECEIVED = 60,
    NVML_PROFILE_LINK_SENT = 61,
};

#define NVML_VERSION_OF(type, number) ((uint32_t)sizeof(type) | (number) << 24)

typedef struct nvml_opaque_device *nvml_device;
typedef struct nvml_opaque_sample *nvml_sample;
typedef struct nvml_opaque_events *nvml_events;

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

struct nvml_process_use {
    uint32_t pid;
    uint64_t microseconds;
    uint32_t kernels, memory, encoder, decoder;
};

struct nvml_attributes {
    uint32_t multiprocessors, engines[5], instance_slices, compute_slices;
    uint64_t memory_mib;
};

struct nvml_field {
    uint32_t id, scope;
    int64_t time, latency;
    int type, status;
    union {
        uint32_t u32;
        uint64_t u64;
    } value;
};

struct nvml_event {
    nvml_device device;
    uint64_t type, xid;
    uint32_t gpu_instance, compute_instance;
};

struct nvml_profile_support {
    uint32_t version, supported;
};

struct nvml_profile_metric {
    uint32_t id;
    int status;
    double value;
    char *names[3];
};

struct nvml_profile_request {
    uint32_t version, count;
    nvml_sample older, newer;
    /* NVIDIA's array has grown from 98 entries to 477 under one version number. */
    struct nvml_profile_metric metrics[1024];
};

/*
 * Each row is NVML_FUNCTION(member, symbol, older symbol with the same layout, parameters). Plain names keep old
 * layouts, so each symbol is spelled with its version.
 */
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
    NVML_FUNCTION(encoder, nvmlDeviceGetEncoderUtilization, nvmlDeviceGetEncoderUtilization,                           \
                  (nvml_device, uint32_t *, uint32_t *))                                                               \
    NVML_FUNCTION(decoder, nvmlDeviceGetDecoderUtilization, nvmlDeviceGetDecoderUtilization,                           \
                  (nvml_device, uint32_t *, uint32_t *))                                                               \
    NVML_FUNCTION(jpeg_decoder, nvmlDeviceGetJpgUtilization, nvmlDeviceGetJpgUtilization,                              \
                  (nvml_device, uint32_t *, uint32_t *))                                                               \
    NVML_FUNCTION(process_use, nvmlDeviceGetProcessUtilization, nvmlDeviceGetProcessUtilization,                       \
                  (nvml_device, struct nvml_process_use *, uint32_t *, uint64_t))                                      \
    NVML_FUNCTION(cores, nvmlDeviceGetNumGpuCores, nvmlDeviceGetNumGpuCores, (nvml_device, uint32_t *))                \
    NVML_FUNCTION(default_power_limit, nvmlDeviceGetPowerManagementDefaultLimit,                                       \
                  nvmlDeviceGetPowerManagementDefaultLimit, (nvml_device, uint32_t *))                                 \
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
                  (nvml_device, uint32_t, nvml_device *))                                                              \
    NVML_FUNCTION(mig_mode, nvmlDeviceGetMigMode, nvmlDeviceGetMigMode, (nvml_device, uint32_t *, uint32_t *))         \
    NVML_FUNCTION(instance, nvmlDeviceGetGpuInstanceId, nvmlDeviceGetGpuInstanceId, (nvml_device, uint32_t *))         \
    NVML_FUNCTION(attributes, nvmlDeviceGetAttributes_v2, nvmlDeviceGetAttributes_v2,                                  \
                  (nvml_device, struct nvml_attributes *))                                                             \
    NVML_FUNCTION(fields, nvmlDeviceGetFieldValues, nvmlDeviceGetFieldValues, (nvml_device, int, struct nvml_field *)) \
    NVML_FUNCTION(pcie_rate, nvmlDeviceGetPcieThroughput, nvmlDeviceGetPcieThroughput, (nvml_device, int, uint32_t *)) \
    NVML_FUNCTION(link_state, nvmlDeviceGetNvLinkState, nvmlDeviceGetNvLinkState, (nvml_device, uint32_t, int *))      \
    NVML_FUNCTION(peer_type, nvmlDeviceGetNvLinkRemoteDeviceType, nvmlDeviceGetNvLinkRemoteDeviceType,                 \
                  (nvml_device, uint32_t, int *))                                                                      \
    NVML_FUNCTION(peer_pci, nvmlDeviceGetNvLinkRemotePciInfo_v2, nvmlDeviceGetNvLinkRemotePciInfo_v2,                  \
                  (nvml_device, uint32_t, struct nvml_pci *))                                                          \
    NVML_FUNCTION(ecc_errors, nvmlDeviceGetTotalEccErrors, nvmlDeviceGetTotalEccErrors,                                \
                  (nvml_device, int, int, uint64_t *))                                                                 \
    NVML_FUNCTION(new_events, nvmlEventSetCreate, nvmlEventSetCreate, (nvml_events *))                                 \
    NVML_FUNCTION(watch_events, nvmlDeviceRegisterEvents, nvmlDeviceRegisterEvents,                                    \
                  (nvml_device, uint64_t, nvml_events))                                                                \
    NVML_FUNCTION(next_event, nvmlEventSetWait_v2, nvmlEventSetWait_v2, (nvml_events, struct nvml_event *, uint32_t))  \
    NVML_FUNCTION(profile_support, nvmlGpmQueryDeviceSupport, nvmlGpmQueryDeviceSupport,                               \
                  (nvml_device, struct nvml_profile_support *))                                                        \
    NVML_FUNCTION(new_sample, nvmlGpmSampleAlloc, nvmlGpmSampleAlloc, (nvml_sample *))                                 \
    NVML_FUNCTION(sample, nvmlGpmSampleGet, nvmlGpmSampleGet, (nvml_device, nvml_sample))                              \
    NVML_FUNCTION(sample_instance, nvmlGpmMigSampleGet, nvmlGpmMigSampleGet, (nvml_device, uint32_t, nvml_sample))     \
    NVML_FUNCTION(profile, nvmlGpmMetricsGet, nvmlGpmMetricsGet, (struct nvml_profile_request *))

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
/* Returns whether the driver filled the field with an unsigned number. */
bool nvml_field_read(const struct nvml_field *field, uint64_t *value);
const char *nvml_describe(const struct nvml *nvml, int status);
/* Returns false where there is neither a device nor anywhere that the library could be. It loads nothing. */
bool nvml_may_exist(struct error *err);
