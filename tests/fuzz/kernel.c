/* Targets for what the kernel and Slurm write. */
#include "base/cpus.h"
#include "base/process.h"
#include "base/text.h"
#include "fuzz.h"
#include "sensors/drm/fdinfo.h"
#include "sensors/sensor_set.h"
#include "sensors/slurm/answer.h"
#include "store/writer.h"

#include <unistd.h>

struct bench {
    struct sensing sensing;
    void *states[MAX_SENSORS];
    struct writer *writer;
    bool has_read;
};

static void sample(struct bench *bench, enum moment moment)
{
    /* These ask the real machine, whatever the roots are. */
    static const char *const left_out[] = {"nvidia", "rapl_perf", "marks", "job", "slurm", NULL};
    struct sensing *sensing = &bench->sensing;
    sensing->moment = moment;
    sensing->now += 20;
    for (size_t i = 0; sensor_table[i]; i++) {
        const struct sensor *sensor = sensor_table[i];
        struct error err = {0};
        if (moment == MOMENT_BASELINE && !text_is_one_of(sensor->name, left_out)) {
            bench->states[i] = !sensor->detect || sensor->detect(sensing, &err) ? sensor->open(sensing, &err) : NULL;
            accepted(bench->states[i] ? 0 : -1, &err);
        }
        if (bench->states[i])
            sensor->read(bench->states[i], sensing);
        if (bench->states[i] && sensor->poll_between_samples)
            sensor->poll_between_samples(bench->states[i], sensing);
    }
    ARRAY_EACH (reading, sensing->readings->series)
        bench->has_read |=
            reading->fresh && reading->metric != METRIC_FILESYSTEM_USED && reading->metric != METRIC_FILESYSTEM_FREE;
    writer_add_readings(bench->writer, sensing->readings, sensing->now, true);
}

/* The parts are files under sys/ and proc/. One that is named "sample" has the sensors read what is there so far. */
bool fuzz_kernel(const struct buffer *input)
{
    struct readings readings = {0};
    struct job job = {.supervisor = getpid(), .pid = getpid(), .stage = JOB_RUNNING, .started = 1};
    struct bench bench = {{"sys", "proc", .job = &job, .readings = &readings}, .writer = writer_new(-1)};
    enum moment moment = MOMENT_BASELINE;
    struct part part;
    for (size_t offset = 0; next_part(input, &offset, &part);) {
        if (text_equal(part.name, "sample")) {
            sample(&bench, moment);
            moment = MOMENT_TICK;
        } else {
            scratch_write(part.name, part.data, part.size);
        }
    }
    sample(&bench, MOMENT_FINAL);
    for (size_t i = 0; sensor_table[i]; i++)
        if (bench.states[i])
            sensor_table[i]->close(bench.states[i]);
    writer_free(bench.writer);
    readings_free(&readings);
    return bench.has_read;
}

/* These texts are only ever read for a real process. */
bool fuzz_kernel_line(const struct buffer *input)
{
    struct process_stat stat;
    struct fdinfo info;
    struct cpus cpus = {0};
    return process_stat_parse(input->data, &stat) + fdinfo_parse(input->data, &info) +
           cpus_add_list(&cpus, input->data);
}

bool fuzz_scontrol(const struct buffer *input)
{
    struct slurm_record record;
    slurm_record_init(&record);
    bool is_read = slurm_read_answer(input->data, &record) + slurm_read_partition(input->data, &record) +
                   slurm_read_node(input->data, &record) + slurm_read_config(input->data, &record);
    slurm_record_free(&record);
    return is_read;
}
