#include "sensors/sensor.h"

#include "base/text.h"
#include "model/records.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

extern const struct sensor amd_gpu_sensor, intel_gpu_sensor, neighbours_sensor, slurm_sensor;
extern const struct sensor nvidia_sensor, job_sensor, marks_sensor, allocation_sensor, rapl_sensor, cpu_sensor,
    cpu_clock_sensor, memory_sensor, paging_sensor, disks_sensor, filesystems_sensor, network_sensor, pressure_sensor;
extern const struct sensor rapl_perf_sensor, cray_sensor, acpi_sensor, infiniband_sensor, nfs_sensor, lustre_sensor;

/* Isolated sensors come first, so that they work while the others are read. */
const struct sensor *const sensor_table[] = {
    &nvidia_sensor,     &amd_gpu_sensor, &intel_gpu_sensor, &rapl_sensor,     &rapl_perf_sensor,   &cray_sensor,
    &acpi_sensor,       &cpu_sensor,     &marks_sensor,     &job_sensor,      &neighbours_sensor,  &allocation_sensor,
    &cpu_clock_sensor,  &memory_sensor,  &paging_sensor,    &disks_sensor,    &filesystems_sensor, &network_sensor,
    &infiniband_sensor, &nfs_sensor,     &lustre_sensor,    &pressure_sensor, &slurm_sensor,       NULL,
};

const struct sensor *sensor_find(const char *name)
{
    for (const struct sensor *const *sensor = sensor_table; *sensor; sensor++)
        if (text_equal((*sensor)->name, name))
            return *sensor;
    return NULL;
}

bool sensor_absent(struct error *err, const char *reason)
{
    error_set(err, "%s", reason);
    error_advise(err, ENOENT, NULL);
    return false;
}

void sensor_report_unavailable(struct sensing *sensing, const struct sensor *sensor, const struct error *err)
{
    struct sensor_record *record = RECORD_PUT(&sensing->readings->records, sensor, sensor->name);
    bool absent = err->code == ENOENT || err->code == EOPNOTSUPP, denied = err->code == EACCES || err->code == EPERM;
    record->state = err->code == ECANCELED ? SENSOR_EXCLUDED
                    : absent               ? SENSOR_ABSENT
                    : denied               ? SENSOR_DENIED
                                           : SENSOR_FAILED;
    text_set(&record->reason, err->message);
    text_set(&record->fix, err->fix);
    record->rare = absent && sensor->is_rare;
}

void sensor_report_estimate(struct sensing *sensing, const char *sensor, const char *reason)
{
    text_set(&RECORD_PUT(&sensing->readings->records, estimate, sensor)->reason, reason);
}

void sensor_report_trouble(struct sensing *sensing, const char *sensor, const char *entity, enum quality quality,
                           const char *format, ...)
{
    char id[160], reason[320];
    va_list args;
    va_start(args, format);
    text_vformat(reason, sizeof(reason), format, args);
    va_end(args);
    snprintf(id, sizeof(id), "%s/%s", sensor, entity);
    struct trouble_record *record = RECORD_PUT(&sensing->readings->records, trouble, id);
    text_set(&record->sensor, sensor);
    text_set(&record->entity, entity);
    record->label = quality == QUALITY_SUSPECT ? TROUBLE_IS_SUSPECT : TROUBLE_IS_PARTIAL;
    text_set(&record->reason, reason);
    record->monotonic = sensing->now;
}

struct rank_name sensor_rank(const struct sensing *sensing)
{
    return job_rank_name(sensing->job);
}

size_t sensor_rank_count(const struct sensing *sensing)
{
    return sensing->ranks ? sensing->rank_count : 1;
}

struct sensing sensing_of_rank(const struct sensing *sensing, size_t place)
{
    struct sensing own = *sensing;
    if (sensing->ranks)
        own.job = &sensing->ranks[place];
    if (own.job->stage == JOB_ENDED)
        own.moment = MOMENT_FINAL;
    return own;
}
