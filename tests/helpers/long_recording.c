/* Usage: long_recording FILE HOST SECONDS INTERVAL GPUS [PROFILE]. Writes the recording of a made-up training job.
 *
 * Every reading is noisy, which is the worst case for a report's size. The GPUs idle through the first 5% and the
 * last 10%. Nothing is read from 60% to 65%. At 30%, one sample has the peaks of GPU 0's memory and the job's.
 * PROFILE is "training" or "endless", which long_profile.h describes. */
#include "base/json.h"
#include "base/text.h"
#include "base/units.h"
#include "long_profile.h"
#include "model/records_json.h"
#include "store/writer.h"

#include <fcntl.h>
#include <stdio.h>

#define STARTED_UNIX 1772355600

static struct readings readings;

static double noise(void)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (double)(state >> 40) / (1 << 24);
}

/* Finds the series by its place in the sample, since every sample sets the same ones in the same order. */
static void put(int *place, enum metric_id metric, const char *entity, double level, double interval)
{
    int series = (*place)++;
    if ((size_t)series == readings.series.count)
        readings_series(&readings, metric, entity);
    bool is_counter = metric_table[metric].kind == METRIC_COUNTER;
    readings_set(&readings, series, is_counter ? readings.series.items[series].value + level * interval : level);
}

static void take_sample(double progress, bool is_peak, int gpus, double interval)
{
    static const enum metric_id traffic[] = {METRIC_JOB_READ,     METRIC_JOB_WRITTEN,      METRIC_DISK_READ,
                                             METRIC_DISK_WRITTEN, METRIC_NETWORK_RECEIVED, METRIC_NETWORK_SENT};
    double busy = progress > 0.05 && progress < 0.9;
    int place = 0;
    for (int gpu = 0; gpu < gpus; gpu++) {
        char uuid[24];
        snprintf(uuid, sizeof(uuid), "GPU-%d", gpu);
        put(&place, METRIC_GPU_UTILIZATION, uuid, busy * (95 - 4 * (gpu % 8) + 5 * noise()), interval);
        put(&place, METRIC_GPU_MEMORY, uuid, (is_peak && !gpu ? 77 : 40 + gpu % 8 + noise()) * GIB, interval);
        put(&place, METRIC_GPU_POWER, uuid, 70 + busy * (550 - 20 * (gpu % 8)) + 30 * noise(), interval);
        put(&place, METRIC_GPU_POWER_LIMIT, uuid, 700, interval);
        put(&place, METRIC_GPU_TEMPERATURE, uuid, 35 + busy * 35 + gpu % 8 + 4 * noise(), interval);
        put(&place, METRIC_GPU_JOB_PROCESSES, uuid, 1, interval);
    }
    put(&place, METRIC_JOB_CPU, "0", 2 + busy * 20 + 4 * noise(), interval);
    put(&place, METRIC_JOB_BUSIEST_THREAD, "0", 80 + 20 * noise(), interval);
    put(&place, METRIC_JOB_MEMORY, "0", (is_peak ? 200 : 60 + 20 * progress + noise()) * GIB, interval);
    put(&place, METRIC_JOB_VERIFIED_MEMORY, "0", (progress < 0.3 ? 60 : 200) * GIB, interval);
    put(&place, METRIC_CPU_BUSY, "", 6 + busy * 20 + 4 * noise(), interval);
    put(&place, METRIC_MEMORY_USED, "", (210 + noise()) * GIB, interval);
    put(&place, METRIC_STALL_IO, "", 0.1 * noise(), interval);
    for (size_t i = 0; i < COUNT_OF(traffic); i++)
        put(&place, traffic[i], "0", (i % 2 ? 20 : 150) * (1 + noise()) * MIB, interval);
}

static void add_record(struct writer *writer, const char *kind, const char *id, json_t *fields)
{
    struct records records = {0};
    json_put_text(fields, "record", kind);
    json_put_text(fields, "id", id);
    records_take_json(&records, fields);
    json_decref(fields);
    writer_take_records(writer, &records);
}

static void add_opening_records(struct writer *writer, const char *host, double interval, int gpus)
{
    add_record(writer, "run", "",
               json_pack("{ss ss so s[ss] si si sf}", "name", "train", "run_id", "long", "host", json_text(host),
                         "command", "python3", "train.py", "unix", STARTED_UNIX, "monotonic", 0, "interval_seconds",
                         interval));
    add_record(writer, "start", "0", json_pack("{si}", "monotonic", 0));
    add_record(writer, "host", "", json_pack("{si sf}", "cpu_count", 64, "memory_total_bytes", 512 * GIB));
    add_record(writer, "allocation", "0",
               json_pack("{si sf}", "affinity_cores", 32, "cgroup_memory_limit_bytes", 256 * GIB));
    for (int gpu = 0; gpu < gpus; gpu++) {
        char uuid[24];
        snprintf(uuid, sizeof(uuid), "GPU-%d", gpu);
        add_record(writer, "gpu", uuid,
                   json_pack("{si ss sb sf}", "index", gpu, "name", "NVIDIA H100 80GB HBM3", "visible", 1,
                             "memory_total_bytes", 80 * GIB));
    }
}

int main(int argc, char **argv)
{
    int fd = argc == 6 || argc == 7 ? open(argv[1], O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0644) : -1;
    if (fd < 0) {
        fputs("Usage: long_recording NEW_FILE HOST SECONDS INTERVAL GPUS [training|endless]\n", stderr);
        return 2;
    }
    double seconds = strtod(argv[3], NULL), interval = strtod(argv[4], NULL);
    int gpus = (int)strtol(argv[5], NULL, 10);
    long samples = (long)(seconds / interval);
    struct writer *writer = writer_new(fd);
    add_opening_records(writer, argv[2], interval, gpus);
    for (long i = 0; i <= samples; i++) {
        double progress = (double)i / (double)samples, now = (double)i * interval;
        take_sample(progress, i == samples * 3 / 10, gpus, i ? interval : 0);
        if (progress < 0.6 || progress > 0.65)
            writer_add_readings(writer, &readings, now, true);
        if (argc == 7)
            long_profile_add_until(writer, now, text_equal(argv[6], "endless"));
        if (i % 100 == 0)
            writer_flush(writer, now);
    }
    add_record(writer, "end", "0", json_pack("{si sf si}", "started", 0, "monotonic", seconds, "exit_code", 0));
    add_record(writer, "close", "", json_object());
    writer_flush(writer, seconds);
    int failure = writer_error(writer);
    writer_free(writer);
    return failure != 0;
}
