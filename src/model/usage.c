#include "model/usage.h"

#include "base/scan.h"

#include <pthread.h>
#include <string.h>

enum metric_id usage_metric(enum usage_field field)
{
    static const enum metric_id metrics[USAGE_COUNT] = {
        [USAGE_CPU] = METRIC_JOB_CPU,
        [USAGE_USER] = METRIC_JOB_USER,
        [USAGE_SYSTEM] = METRIC_JOB_SYSTEM,
        [USAGE_MINOR_FAULTS] = METRIC_JOB_MINOR_FAULTS,
        [USAGE_MAJOR_FAULTS] = METRIC_JOB_MAJOR_FAULTS,
        [USAGE_READ] = METRIC_JOB_READ,
        [USAGE_WRITTEN] = METRIC_JOB_WRITTEN,
        [USAGE_TOTAL_READ] = METRIC_JOB_TOTAL_READ,
        [USAGE_TOTAL_WRITTEN] = METRIC_JOB_TOTAL_WRITTEN,
    };
    return metrics[field];
}

/* Returns the name that records and the summary use, such as "cpu_seconds". */
static const char *usage_key(enum usage_field field)
{
    return metric_table[usage_metric(field)].name + strlen("job_");
}

void usage_add(struct usage *sum, const struct usage *more)
{
    for (int field = 0; field < USAGE_COUNT; field++)
        sum->of[field] += more->of[field];
}

bool usage_parse_io(const char *text, struct usage *usage)
{
    uint64_t total_read, total_written, read, written;
    if (!scan_keyed_u64(text, "rchar:", &total_read) || !scan_keyed_u64(text, "wchar:", &total_written) ||
        !scan_keyed_u64(text, "read_bytes:", &read) || !scan_keyed_u64(text, "write_bytes:", &written))
        return false;
    usage->of[USAGE_TOTAL_READ] = (double)total_read;
    usage->of[USAGE_TOTAL_WRITTEN] = (double)total_written;
    usage->of[USAGE_READ] = (double)read;
    usage->of[USAGE_WRITTEN] = (double)written;
    return true;
}

static struct field usage_fields[USAGE_COUNT + 1];

static void describe_usage(void)
{
    for (enum usage_field i = 0; i < USAGE_COUNT; i++)
        usage_fields[i] = (struct field){usage_key(i), FIELD_NUMBER, offsetof(struct usage, of) + i * sizeof(double)};
}

const struct object_type *usage_type(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static const struct object_type type = {"usage", sizeof(struct usage), usage_fields, USAGE_COUNT};
    pthread_once(&once, describe_usage);
    return &type;
}
