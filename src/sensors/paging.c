/* Swap traffic and OOM kills, from /proc/vmstat. */
#include "base/scan.h"
#include "sensors/sensor.h"
#include "sensors/source.h"

#include <unistd.h>

static const struct {
    const char *key;
    enum metric_id metric;
    bool in_pages;
} counters[] = {
    {"pswpin ", METRIC_SWAP_IN, true},
    {"pswpout ", METRIC_SWAP_OUT, true},
    {"oom_kill ", METRIC_OOM_KILLS, false},
};

struct paging {
    struct source vmstat;
    int series[COUNT_OF(counters)];
};

static void *paging_open(struct sensing *sensing, struct error *err)
{
    struct paging paging;
    if (!source_open(&paging.vmstat, "%s/vmstat", sensing->procfs)) {
        error_from_errno(err, "cannot read %s/vmstat", sensing->procfs);
        return NULL;
    }
    for (size_t i = 0; i < COUNT_OF(counters); i++)
        paging.series[i] = readings_series(sensing->readings, counters[i].metric, "");
    return xmemdup(&paging, sizeof(paging));
}

static void paging_read(void *state, struct sensing *sensing)
{
    struct paging *paging = state;
    const char *text = source_read(&paging->vmstat);
    uint64_t count;
    for (size_t i = 0; text && i < COUNT_OF(counters); i++)
        if (scan_keyed_u64(text, counters[i].key, &count))
            readings_count(sensing->readings, paging->series[i], count, counters[i].in_pages ? getpagesize() : 1);
}

static void paging_close(void *state)
{
    source_close(&((struct paging *)state)->vmstat);
    free(state);
}

const struct sensor paging_sensor = {
    .name = "paging",
    .help = "the machine's swap traffic and OOM kills",
    .period = 1,
    .open = paging_open,
    .read = paging_read,
    .close = paging_close,
};
