/* NVIDIA GPUs, through NVML. A value that the driver does not support is left out, never zero. */
#include "base/json.h"
#include "model/records.h"
#include "sensors/nvidia/gpu.h"
#include "sensors/sensor.h"

#include <errno.h>
#include <math.h>

#define MOST_GPUS 64
/* A job can choose other GPUs by itself, so the hidden ones are watched for its processes. */
#define HIDDEN_PERIOD_SECONDS 0.95

struct nvidia {
    struct nvml nvml;
    ARRAY(struct gpu) gpus;
    double hidden_due;
};

/* One GPU, while it is being read. */
struct visit {
    const struct nvml *nvml;
    struct gpu *gpu;
    struct sensing *sensing;
};

static bool succeeded(const struct visit *visit, int status)
{
    if ((status == NVML_GPU_LOST || status == NVML_RESET_NEEDED) && !visit->gpu->lost) {
        visit->gpu->lost = true;
        sensor_report_trouble(visit->sensing, "nvidia", visit->gpu->uuid, QUALITY_PARTIAL, "GPU %u was lost: %s",
                              visit->gpu->index, nvml_describe(visit->nvml, status));
    }
    return status == NVML_OK;
}

#define ASK(visit, function, ...) \
    (!(visit)->gpu->lost && succeeded(visit, NVML_CALL((visit)->nvml, function, (visit)->gpu->device, __VA_ARGS__)))

static int series_of(const struct visit *visit, enum metric_id metric)
{
    int *series = &visit->gpu->series[metric - FIRST_GPU_METRIC];
    if (!*series)
        *series = readings_series(visit->sensing->readings, metric, visit->gpu->uuid) + 1;
    return *series - 1;
}

static void publish(const struct visit *visit, enum metric_id metric, double value)
{
    if (!isnan(value))
        readings_set(visit->sensing->readings, series_of(visit, metric), value);
}

struct gpu_memory {
    double total, used;
};

static struct gpu_memory read_memory(const struct visit *visit)
{
    struct nvml_memory_v2 memory = {.version = NVML_VERSION_OF(struct nvml_memory_v2, 2U)};
    struct nvml_memory older;
    /* A GPU that shares the system's memory reports a total of 0. */
    if (ASK(visit, memory_v2, &memory) && memory.total)
        return (struct gpu_memory){(double)memory.total, (double)memory.used};
    if (ASK(visit, memory, &older) && older.total)
        return (struct gpu_memory){(double)older.total, (double)older.used};
    return (struct gpu_memory){NAN, NAN};
}

static void describe(const struct visit *visit)
{
    char name[NVML_TEXT_SIZE] = {0};
    struct nvml_pci pci = {0};
    uint32_t megahertz;
    bool has_name = ASK(visit, name, name, sizeof(name) - 1), has_pci = ASK(visit, pci, &pci);
    double top_clock = ASK(visit, top_clock, NVML_MULTIPROCESSOR_CLOCK, &megahertz) ? megahertz * 1e6 : NAN;
    double total = read_memory(visit).total;
    pci.bus_id[sizeof(pci.bus_id) - 1] = '\0';

    json_t *record = readings_record(visit->sensing->readings, RECORD_GPU, visit->gpu->uuid);
    json_put_number(record, "index", visit->gpu->index);
    json_put_text(record, "name", has_name ? name : NULL);
    json_put_text(record, "sensor", "nvidia");
    json_put_text(record, "pci_bus_id", has_pci ? pci.bus_id : NULL);
    json_put_number(record, "memory_total_bytes", total);
    json_put_number(record, "top_clock_hertz", top_clock);
    json_put(record, "visible", json_boolean(visit->gpu->visible));
}

static void record_driver(const struct nvml *nvml, struct readings *readings)
{
    json_t *record = readings_record(readings, RECORD_DRIVER, "nvidia");
    int cuda;
    json_put_text(record, "version", nvml->driver[0] ? nvml->driver : NULL);
    if (NVML_CALL(nvml, cuda_version, &cuda) == NVML_OK)
        json_put(record, "cuda_version", json_textf("%d.%d", cuda / 1000, cuda % 1000 / 10));
}

static void find_gpus(struct nvidia *nvidia, struct sensing *sensing)
{
    uint32_t count = 0;
    if (NVML_CALL(&nvidia->nvml, count, &count) != NVML_OK)
        return;
    for (uint32_t index = 0; index < count && index < MOST_GPUS; index++) {
        struct gpu gpu = {.index = index};
        int status = NVML_CALL(&nvidia->nvml, device, index, &gpu.device);
        if (status == NVML_OK)
            status = NVML_CALL(&nvidia->nvml, uuid, gpu.device, gpu.uuid, sizeof(gpu.uuid) - 1);
        if (status == NVML_OK)
            *ARRAY_PUSH(nvidia->gpus) = gpu;
        /* The count includes GPUs that belong to other jobs. */
        else if (status != NVML_NO_PERMISSION && status != NVML_BLOCKED)
            sensor_report_trouble(sensing, "nvidia", "unopened", QUALITY_PARTIAL, "GPU %u cannot be opened: %s", index,
                                  nvml_describe(&nvidia->nvml, status));
    }
}

static void *nvidia_open(struct sensing *sensing, struct error *err)
{
    struct nvidia nvidia = {0};
    if (nvml_load(&nvidia.nvml, err) < 0)
        return NULL;
    record_driver(&nvidia.nvml, sensing->readings);
    find_gpus(&nvidia, sensing);
    if (!nvidia.gpus.count) {
        error_set(err, "NVIDIA's driver shows no GPU that this process may use");
        error_advise(err, ENOENT, "Under a scheduler, ask for one: sbatch --gpus=1.");
        return NULL;
    }
    gpus_mark_visible(&nvidia.nvml, nvidia.gpus.items, nvidia.gpus.count, getenv("CUDA_VISIBLE_DEVICES"));
    ARRAY_EACH (gpu, nvidia.gpus)
        describe(&(struct visit){&nvidia.nvml, gpu, sensing});
    return xmemdup(&nvidia, sizeof(nvidia));
}

static void read_energy(const struct visit *visit)
{
    uint64_t millijoules;
    if (ASK(visit, energy, &millijoules))
        readings_count(visit->sensing->readings, series_of(visit, METRIC_GPU_ENERGY), millijoules, 1e-3);
}

static void read_load(const struct visit *visit)
{
    struct nvml_utilization utilization;
    uint32_t milliwatts;
    if (ASK(visit, utilization, &utilization) && utilization.gpu <= 100 && utilization.memory <= 100) {
        publish(visit, METRIC_GPU_UTILIZATION, utilization.gpu);
        publish(visit, METRIC_GPU_MEMORY_ACTIVITY, utilization.memory);
    }
    publish(visit, METRIC_GPU_MEMORY, read_memory(visit).used);
    if (ASK(visit, power, &milliwatts))
        publish(visit, METRIC_GPU_POWER, milliwatts * 1e-3);
    if (ASK(visit, power_limit, &milliwatts))
        publish(visit, METRIC_GPU_POWER_LIMIT, milliwatts * 1e-3);
}

static void read_condition(const struct visit *visit)
{
    struct nvml_temperature temperature = {NVML_VERSION_OF(struct nvml_temperature, 1U), NVML_CHIP_TEMPERATURE};
    uint32_t celsius, megahertz;
    uint64_t reasons;
    if (ASK(visit, temperature, NVML_CHIP_TEMPERATURE, &celsius))
        publish(visit, METRIC_GPU_TEMPERATURE, celsius);
    else if (ASK(visit, temperature_v, &temperature))
        publish(visit, METRIC_GPU_TEMPERATURE, temperature.celsius);
    if (ASK(visit, clock, NVML_MULTIPROCESSOR_CLOCK, &megahertz))
        publish(visit, METRIC_GPU_CLOCK, megahertz * 1e6);
    if (ASK(visit, clock, NVML_MEMORY_CLOCK, &megahertz))
        publish(visit, METRIC_GPU_MEMORY_CLOCK, megahertz * 1e6);
    if (ASK(visit, slowdowns, &reasons)) {
        publish(visit, METRIC_GPU_POWER_THROTTLED, (reasons & NVML_SLOWED_BY_POWER) != 0);
        publish(visit, METRIC_GPU_THERMAL_THROTTLED, (reasons & NVML_SLOWED_BY_HEAT) != 0);
        publish(visit, METRIC_GPU_HARDWARE_THROTTLED, (reasons & NVML_SLOWED_BY_HARDWARE) != 0);
    }
}

static void read_processes(const struct visit *visit)
{
    struct gpu *gpu = visit->gpu;
    if (gpu->lost || !succeeded(visit, gpu_list_processes(visit->nvml, gpu, visit->sensing->job)))
        return;
    double counts[OWNER_COUNT] = {0}, job_bytes = 0;
    ARRAY_EACH (process, gpu->processes) {
        counts[process->owner]++;
        job_bytes += process->owner == OWNER_JOB ? process->bytes : 0;
    }
    if (!gpu->visible && counts[OWNER_JOB] > 0) {
        gpu->visible = true;
        describe(visit);
    }
    if (!gpu->visible)
        return;
    publish(visit, METRIC_GPU_JOB_MEMORY, job_bytes);
    publish(visit, METRIC_GPU_JOB_PROCESSES, counts[OWNER_JOB]);
    publish(visit, METRIC_GPU_OTHER_PROCESSES, counts[OWNER_OTHER]);
    publish(visit, METRIC_GPU_UNKNOWN_PROCESSES, counts[OWNER_UNKNOWN]);
}

static void nvidia_read(void *state, struct sensing *sensing)
{
    struct nvidia *nvidia = state;
    bool watch_hidden = sensing->moment == MOMENT_TICK && sensing->now >= nvidia->hidden_due;
    if (watch_hidden)
        nvidia->hidden_due = sensing->now + HIDDEN_PERIOD_SECONDS;
    /* Energy comes first and alone, so that the counters of all GPUs are read close to the same moment. */
    ARRAY_EACH (gpu, nvidia->gpus)
        if (gpu->visible || sensing->moment == MOMENT_BASELINE)
            read_energy(&(struct visit){&nvidia->nvml, gpu, sensing});
    /* Levels from before or after the job say nothing about it, and asking would delay it. */
    if (sensing->moment != MOMENT_TICK)
        return;
    ARRAY_EACH (gpu, nvidia->gpus) {
        struct visit visit = {&nvidia->nvml, gpu, sensing};
        if (gpu->visible || watch_hidden)
            read_processes(&visit);
        if (gpu->visible) {
            read_load(&visit);
            read_condition(&visit);
        }
    }
}

static void nvidia_close(void *state)
{
    struct nvidia *nvidia = state;
    ARRAY_EACH (gpu, nvidia->gpus)
        free(gpu->processes.items);
    free(nvidia->gpus.items);
    free(nvidia);
}

const struct sensor nvidia_sensor = {
    .name = "nvidia",
    .help = "use, memory, power, energy, temperature and clocks of NVIDIA GPUs",
    .isolated = true,
    .open = nvidia_open,
    .read = nvidia_read,
    .close = nvidia_close,
};
