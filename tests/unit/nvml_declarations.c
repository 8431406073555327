/* Checks our declarations of NVML against NVIDIA's header. */
#include "sensors/nvidia/library.h"

#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>

#include "unit.h"

#define SAME_FIELD(ours, our_field, theirs, their_field)                                       \
    do {                                                                                       \
        assert_int_equal(sizeof(struct ours), sizeof(theirs));                                 \
        assert_int_equal(offsetof(struct ours, our_field), offsetof(theirs, their_field));     \
        assert_int_equal(sizeof((struct ours){0}.our_field), sizeof((theirs){0}.their_field)); \
    } while (0)

static void layouts_match(void **state)
{
    (void)state;
    SAME_FIELD(nvml_utilization, gpu, nvmlUtilization_t, gpu);
    SAME_FIELD(nvml_utilization, memory, nvmlUtilization_t, memory);
    SAME_FIELD(nvml_memory, total, nvmlMemory_t, total);
    SAME_FIELD(nvml_memory, used, nvmlMemory_t, used);
    SAME_FIELD(nvml_memory_v2, total, nvmlMemory_v2_t, total);
    SAME_FIELD(nvml_memory_v2, used, nvmlMemory_v2_t, used);
    SAME_FIELD(nvml_temperature, celsius, nvmlTemperature_t, temperature);
    SAME_FIELD(nvml_pci, bus_id, nvmlPciInfo_t, busId);
    SAME_FIELD(nvml_process, pid, nvmlProcessInfo_t, pid);
    SAME_FIELD(nvml_process, used_bytes, nvmlProcessInfo_t, usedGpuMemory);
    assert_int_equal(sizeof(nvmlProcessInfo_v2_t), sizeof(struct nvml_process));
}

static void constants_match(void **state)
{
    (void)state;
    assert_int_equal(NVML_NO_PERMISSION, NVML_ERROR_NO_PERMISSION);
    assert_int_equal(NVML_BUFFER_TOO_SMALL, NVML_ERROR_INSUFFICIENT_SIZE);
    assert_int_equal(NVML_NO_DRIVER, NVML_ERROR_DRIVER_NOT_LOADED);
    assert_int_equal(NVML_MISSING_FUNCTION, NVML_ERROR_FUNCTION_NOT_FOUND);
    assert_int_equal(NVML_GPU_LOST, NVML_ERROR_GPU_IS_LOST);
    assert_int_equal(NVML_RESET_NEEDED, NVML_ERROR_RESET_REQUIRED);
    assert_int_equal(NVML_BLOCKED, NVML_ERROR_OPERATING_SYSTEM);
    assert_int_equal(NVML_VERSION_MISMATCH, NVML_ERROR_LIB_RM_VERSION_MISMATCH);
    assert_int_equal(NVML_NO_GPUS, NVML_ERROR_GPU_NOT_FOUND);
    assert_int_equal(NVML_CHIP_TEMPERATURE, NVML_TEMPERATURE_GPU);
    assert_int_equal(NVML_MULTIPROCESSOR_CLOCK, NVML_CLOCK_SM);
    assert_int_equal(NVML_MEMORY_CLOCK, NVML_CLOCK_MEM);
    assert_int_equal(NVML_SLOWED_BY_POWER, nvmlClocksEventReasonSwPowerCap);
    assert_int_equal(NVML_SLOWED_BY_HEAT,
                     nvmlClocksEventReasonSwThermalSlowdown | nvmlClocksThrottleReasonHwThermalSlowdown);
    assert_int_equal(NVML_SLOWED_BY_HARDWARE,
                     nvmlClocksThrottleReasonHwSlowdown | nvmlClocksThrottleReasonHwPowerBrakeSlowdown);
    assert_int_equal(NVML_VERSION_OF(struct nvml_memory_v2, 2U), nvmlMemory_v2);
    assert_int_equal(NVML_VERSION_OF(struct nvml_temperature, 1U), nvmlTemperature_v1);
    assert_in_range(NVML_DEVICE_NAME_V2_BUFFER_SIZE, 0, NVML_TEXT_SIZE);
    assert_in_range(NVML_DEVICE_UUID_V2_BUFFER_SIZE, 0, NVML_TEXT_SIZE);
}

/* A misspelled symbol fails to compile. */
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#define DECLARED(member, symbol, older, parameters) _Static_assert(sizeof(&(symbol)) == sizeof(&(older)), #member);
NVML_FUNCTIONS(DECLARED)

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(layouts_match), cmocka_unit_test(constants_match)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
