/* NVIDIA GPUs, through NVML. A value that the driver does not support is left out, never zero. */
#include "base/clock.h"
#include "base/environment.h"
#include "base/text.h"
#include "model/names.h"
#include "model/records.h"
#include "model/tres.h"
#include "sensors/nvidia/gpu.h"

#include <errno.h>
#include <math.h>

#define MAX_GPUS 64
/* A job can choose other GPUs by itself, so the hidden ones are watched for its processes. */
#define HIDDEN_PERIOD_SECONDS 0.95
#define STEADY_PERIOD_SECONDS 0.95
#define SLOW_DRIVER_SHARE 0.4

/* A job that ends sooner is not held up by a GPU that is being prepared. */
#define PREPARE_AFTER_SECONDS 0.05
/* The job's end waits for a reading in progress, so the details take at most a hundredth of the time. */
#define DETAIL_PAUSE_FACTOR 100
#define SHORTEST_DETAIL_PAUSE 0.15
#define LONGEST_DETAIL_PAUSE 4.0
/* The readings of use between samples take at most a three-hundredth of the time. */
#define USE_PAUSE_FACTOR 300
#define SHORTEST_USE_PAUSE (1.0 / 6)

struct nvidia {
    struct nvml nvml;
    ARRAY(struct gpu) gpus;
    nvml_events events;
    double hidden_due, prepare_due, details_due;
    double use_read_at, use_seconds;
    double start_noted_at; /* It is 0 once the start is known to have been noted before the job began. */
    double read_at, reading_seconds;
    size_t turn, ranks_seen;
};

static void record_driver(const struct nvml *nvml, struct readings *readings)
{
    struct driver_record *record = RECORD_PUT(&readings->records, driver, SENSOR_NAME_NVIDIA);
    int cuda;
    text_set(&record->version, nvml->driver[0] ? nvml->driver : NULL);
    if (NVML_CALL(nvml, cuda_version, &cuda) == NVML_OK)
        text_setf(&record->cuda_version, "%d.%d", cuda / 1000, cuda % 1000 / 10);
}

static void find_gpus(struct nvidia *nvidia, struct sensing *sensing)
{
    uint32_t count = 0;
    if (NVML_CALL(&nvidia->nvml, count, &count) != NVML_OK)
        return;
    for (uint32_t index = 0; index < count && index < MAX_GPUS; index++) {
        struct gpu gpu = {.index = index};
        int status = NVML_CALL(&nvidia->nvml, device, index, &gpu.device);
        if (status == NVML_OK)
            status = NVML_CALL(&nvidia->nvml, uuid, gpu.device, gpu.series.entity, sizeof(gpu.series.entity) - 1);
        if (status == NVML_OK)
            *ARRAY_PUSH(nvidia->gpus) = gpu;
        /* The count includes GPUs that belong to other jobs. */
        else if (status != NVML_NO_PERMISSION && status != NVML_BLOCKED)
            sensor_report_trouble(sensing, SENSOR_NAME_NVIDIA, ENTITY_UNOPENED_GPU, QUALITY_PARTIAL,
                                  "GPU %u cannot be opened: %s", index, nvml_describe(&nvidia->nvml, status));
    }
}

/* CUDA does not publish its measure of speed. The cores are enough to tell a display card from one for computing. */
static void estimate_speeds(struct nvidia *nvidia)
{
    bool knows_all = true;
    ARRAY_EACH (gpu, nvidia->gpus) {
        uint32_t cores = 0;
        knows_all &= NVML_CALL(&nvidia->nvml, cores, gpu->device, &cores) == NVML_OK;
        gpu->speed = cores;
    }
    bool differ = false;
    ARRAY_EACH (gpu, nvidia->gpus)
        differ |= knows_all && gpu->speed != nvidia->gpus.items[0].speed;
    ARRAY_EACH (gpu, nvidia->gpus) {
        gpu->speed = differ ? gpu->speed : 0;
        gpu->may_be_meant = differ;
    }
}

static bool nvidia_detect(const struct sensing *sensing, struct error *err)
{
    (void)sensing;
    return nvml_may_exist(err);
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
    ARRAY_EACH (gpu, nvidia.gpus)
        parts_find(&(struct gpu_query){&nvidia.nvml, gpu, sensing});
    if (nvidia.gpus.count > 1 && gpus_are_chosen_by_speed())
        estimate_speeds(&nvidia);
    gpus_mark_visible(nvidia.gpus.items, nvidia.gpus.count, getenv("CUDA_VISIBLE_DEVICES"));
    ARRAY_EACH (gpu, nvidia.gpus)
        gpu_describe(&(struct gpu_query){&nvidia.nvml, gpu, sensing});
    return xmemdup(&nvidia, sizeof(nvidia));
}

static void read_energy(const struct gpu_query *query)
{
    uint64_t millijoules;
    if (QUERY(query, energy, &millijoules))
        gpu_publish_count(&query->gpu->series, query->sensing, METRIC_GPU_ENERGY, millijoules, 1e-3);
}

static void read_load(const struct gpu_query *query)
{
    uint32_t milliwatts, megahertz;
    uint64_t reasons;
    if (QUERY(query, power, &milliwatts))
        query_publish(query, METRIC_GPU_POWER, milliwatts * 1e-3);
    if (QUERY(query, clock, NVML_MULTIPROCESSOR_CLOCK, &megahertz))
        query_publish(query, METRIC_GPU_CLOCK, megahertz * 1e6);
    if (QUERY(query, slowdowns, &reasons)) {
        query_publish(query, METRIC_GPU_POWER_THROTTLED, (reasons & NVML_SLOWED_BY_POWER) != 0);
        query_publish(query, METRIC_GPU_THERMAL_THROTTLED, (reasons & NVML_SLOWED_BY_HEAT) != 0);
        query_publish(query, METRIC_GPU_HARDWARE_THROTTLED, (reasons & NVML_SLOWED_BY_HARDWARE) != 0);
    }
}

static void read_steady_values(const struct gpu_query *query)
{
    struct nvml_temperature temperature = {NVML_VERSION_OF(struct nvml_temperature, 1U), NVML_CHIP_TEMPERATURE};
    uint32_t celsius, megahertz, milliwatts;
    query->gpu->steady_due = query->sensing->now + STEADY_PERIOD_SECONDS;
    if (QUERY(query, power_limit, &milliwatts))
        query_publish(query, METRIC_GPU_POWER_LIMIT, milliwatts * 1e-3);
    if (QUERY(query, temperature, NVML_CHIP_TEMPERATURE, &celsius))
        query_publish(query, METRIC_GPU_TEMPERATURE, celsius);
    else if (QUERY(query, temperature_v, &temperature))
        query_publish(query, METRIC_GPU_TEMPERATURE, temperature.celsius);
    if (QUERY(query, clock, NVML_MEMORY_CLOCK, &megahertz))
        query_publish(query, METRIC_GPU_MEMORY_CLOCK, megahertz * 1e6);
}

/* A Grace module's power covers its CPU and all its GPUs, so it is never a GPU's own. */
static bool read_module_power(const struct gpu_query *query)
{
    struct nvml_field field = {NVML_FIELD_POWER, NVML_WHOLE_MODULE};
    uint64_t milliwatts;
    if (!QUERY(query, fields, 1, &field) || !nvml_field_read(&field, &milliwatts) || !milliwatts)
        return false;
    query_publish(query, METRIC_GPU_MODULE_POWER, (double)milliwatts * 1e-3);
    return true;
}

/* Sets up the details of one GPU, which takes dozens of calls. Returns false if none is left. */
static bool prepare_next(struct nvidia *nvidia, struct sensing *sensing)
{
    ARRAY_EACH (gpu, nvidia->gpus) {
        struct gpu_query query = {&nvidia->nvml, gpu, sensing};
        if (!gpu->visible || gpu->prepared)
            continue;
        gpu->prepared = true;
        errors_prepare(&query, &nvidia->events);
        profile_prepare(&query);
        nvlink_prepare(&query);
        pcie_prepare(&query);
        gpu->has_module_power = read_module_power(&query);
        if (!gpu->lost)
            gpu_describe(&query);
        nvidia->details_due = fmax(nvidia->details_due, clock_monotonic() + SHORTEST_DETAIL_PAUSE);
        return true;
    }
    return false;
}

/* Returns when the next call is due. */
static double read_use_between_samples(struct nvidia *nvidia, struct sensing *sensing)
{
    if (sensing->now >= nvidia->use_read_at + fmax(USE_PAUSE_FACTOR * nvidia->use_seconds, SHORTEST_USE_PAUSE)) {
        ARRAY_EACH (gpu, nvidia->gpus)
            if (gpu->visible && !gpu->is_sliced)
                utilization_read(&(struct gpu_query){&nvidia->nvml, gpu, sensing});
        /* One slow answer must not end the readings, so the cost is a running mean. */
        nvidia->use_seconds += (clock_monotonic() - sensing->now - nvidia->use_seconds) / 8;
        nvidia->use_read_at = sensing->now;
    }
    return nvidia->use_read_at + fmax(USE_PAUSE_FACTOR * nvidia->use_seconds, SHORTEST_USE_PAUSE);
}

static double nvidia_poll(void *state, struct sensing *sensing)
{
    struct nvidia *nvidia = state;
    if (sensing->now < nvidia->prepare_due)
        return nvidia->prepare_due;
    if (sensing->moment == MOMENT_FINAL)
        return INFINITY;
    if (prepare_next(nvidia, sensing))
        return sensing->now;
    return sensing->job->is_live_view ? INFINITY : read_use_between_samples(nvidia, sensing);
}

static void read_details(struct nvidia *nvidia, struct sensing *sensing)
{
    double start = clock_monotonic();
    ARRAY_EACH (gpu, nvidia->gpus) {
        struct gpu_query query = {&nvidia->nvml, gpu, sensing};
        if (profile_read(&query))
            gpu->link_traffic.time = 0;
        else
            nvlink_read(&query);
        errors_read_ecc(&query);
        if (gpu->has_module_power)
            read_module_power(&query);
    }
    double pause = DETAIL_PAUSE_FACTOR * (clock_monotonic() - start);
    nvidia->details_due = start + fmin(fmax(pause, SHORTEST_DETAIL_PAUSE), LONGEST_DETAIL_PAUSE);
}

/* Returns whether the driver's pids are known to match the job's. */
static bool list_processes(struct nvidia *nvidia, struct sensing *sensing)
{
    bool watch_hidden = sensing->now >= nvidia->hidden_due, job_is_seen = false;
    if (watch_hidden)
        nvidia->hidden_due = sensing->now + HIDDEN_PERIOD_SECONDS;
    /* The job does not wait for a slow driver, and so may have been among the first processes. */
    bool started_sooner = sensing->job->stage != JOB_PENDING && sensing->job->started < nvidia->start_noted_at;
    if (sensing->job->stage != JOB_PENDING)
        nvidia->start_noted_at = 0;
    ARRAY_EACH (gpu, nvidia->gpus) {
        if (started_sooner)
            sharing_forget_start(gpu);
        /* Only what was there before the job tells a neighbour from the job where pids say nothing. */
        gpu->may_be_meant &= !started_sooner && sensing->job->kind == JOB_LAUNCHED;
        parts_list(&(struct gpu_query){&nvidia->nvml, gpu, sensing}, watch_hidden);
        job_is_seen |= gpu->had_job;
    }
    return job_is_seen && !gpu_has_hidden_rank(sensing);
}

static void correct_guess(struct nvidia *nvidia, struct gpu *found, struct sensing *sensing)
{
    struct gpu *dropped = gpus_drop_guess(nvidia->gpus.items, nvidia->gpus.count);
    found->was_found = false;
    if (dropped)
        gpu_describe(&(struct gpu_query){&nvidia->nvml, dropped, sensing});
}

static void read_levels(struct nvidia *nvidia, struct sensing *sensing)
{
    /* A slow driver gives what seldom changes for one GPU a sample, so that the rest keeps its pace. */
    bool is_driver_slow = nvidia->reading_seconds > SLOW_DRIVER_SHARE * (sensing->now - nvidia->read_at);
    const struct gpu *next_in_turn = &nvidia->gpus.items[nvidia->turn++ % nvidia->gpus.count];
    bool job_is_seen = list_processes(nvidia, sensing);
    ARRAY_EACH (gpu, nvidia->gpus) {
        struct gpu_query query = {&nvidia->nvml, gpu, sensing};
        if (!gpu->visible)
            continue;
        double busy = utilization_publish(&query);
        parts_publish(&query, busy, job_is_seen);
        read_load(&query);
        if (!is_driver_slow || sensing->now >= gpu->steady_due || gpu == next_in_turn)
            read_steady_values(&query);
        pcie_read(&query);
        if (gpu->was_found && busy > GPU_IDLE_PERCENT)
            correct_guess(nvidia, gpu, sensing);
    }
    nvidia->read_at = nvidia->use_read_at = sensing->now;
    nvidia->reading_seconds = clock_monotonic() - sensing->now;
    /* A survey has no job to hold up, and only this one reading. */
    while (sensing->job->stage == JOB_PENDING && prepare_next(nvidia, sensing))
        ;
    if (sensing->now >= nvidia->details_due)
        read_details(nvidia, sensing);
}

/* Each rank can have a list of its own. */
static void add_gpus_of_new_ranks(struct nvidia *nvidia, struct sensing *sensing)
{
    bool is_more = false;
    for (; nvidia->ranks_seen < sensing->rank_count; nvidia->ranks_seen++) {
        struct buffer variables = {0};
        if (nvidia->ranks_seen > 0 && environment_read(sensing->roots[nvidia->ranks_seen].pid, &variables))
            is_more |= gpus_add_visible(nvidia->gpus.items, nvidia->gpus.count,
                                        environment_find(&variables, "CUDA_VISIBLE_DEVICES"));
        buffer_free(&variables);
    }
    for (size_t i = 0; is_more && i < nvidia->gpus.count; i++)
        gpu_describe(&(struct gpu_query){&nvidia->nvml, &nvidia->gpus.items[i], sensing});
}

/* With a GPU for each task, Slurm can put each task into a cgroup that hides the others' GPUs. */
static void check_that_all_show(struct nvidia *nvidia, struct sensing *sensing)
{
    double parts = 0;
    ARRAY_EACH (gpu, nvidia->gpus)
        parts += fmax((double)gpu->parts.count, 1);
    double given =
        fmax(environment_count("SLURM_GPUS_ON_NODE", 0), tres_gpus_per_task().count * (double)sensing->rank_count);
    if (sensing->roots && given > parts)
        sensor_report_trouble(sensing, SENSOR_NAME_NVIDIA, "", QUALITY_PARTIAL,
                              "Slurm hides the other ranks' GPUs from the rank that records the node; add "
                              "--gres-flags=allow-task-sharing or --gpu-bind=none");
}

static void nvidia_read(void *state, struct sensing *sensing)
{
    struct nvidia *nvidia = state;
    if (nvidia->ranks_seen < sensing->rank_count) {
        add_gpus_of_new_ranks(nvidia, sensing);
        check_that_all_show(nvidia, sensing);
    }
    if (sensing->moment == MOMENT_BASELINE && sensing->job->kind == JOB_LAUNCHED) {
        ARRAY_EACH (gpu, nvidia->gpus)
            sharing_note_start(&(struct gpu_query){&nvidia->nvml, gpu, sensing});
        nvidia->start_noted_at = clock_monotonic();
    }
    /* Energy comes first and alone, so that the counters of all GPUs are read close to the same moment. */
    ARRAY_EACH (gpu, nvidia->gpus)
        if (gpu->visible || sensing->moment == MOMENT_BASELINE)
            read_energy(&(struct gpu_query){&nvidia->nvml, gpu, sensing});
    errors_read_events(&nvidia->nvml, nvidia->events, nvidia->gpus.items, nvidia->gpus.count, sensing);
    /* Levels from before or after the job say nothing about it, and asking would delay it. */
    if (sensing->moment == MOMENT_TICK)
        read_levels(nvidia, sensing);
    else if (sensing->moment == MOMENT_BASELINE)
        nvidia->use_read_at = nvidia->prepare_due = clock_monotonic() + PREPARE_AFTER_SECONDS;
}

static void nvidia_close(void *state)
{
    struct nvidia *nvidia = state;
    ARRAY_EACH (gpu, nvidia->gpus)
        gpu_free(gpu);
    free(nvidia->gpus.items);
    free(nvidia);
}

const struct sensor nvidia_sensor = {
    .name = SENSOR_NAME_NVIDIA,
    .help = "use, memory, power, energy, clocks, links and errors of NVIDIA GPUs",
    .isolated = true,
    .detect = nvidia_detect,
    .open = nvidia_open,
    .read = nvidia_read,
    .poll_between_samples = nvidia_poll,
    .close = nvidia_close,
};
