#include "sensors/meminfo.h"

#include "base/scan.h"
#include "sensors/sensor.h"
#include "sensors/source.h"

#include <math.h>

static struct meminfo meminfo_parse(const char *text)
{
    double total = scan_keyed_kib(text, "MemTotal:", NAN), available = scan_keyed_kib(text, "MemAvailable:", NAN);
    double swap_total = scan_keyed_kib(text, "SwapTotal:", NAN);
    if (isnan(available))
        available = scan_keyed_kib(text, "MemFree:", NAN) + scan_keyed_kib(text, "Buffers:", NAN) +
                    scan_keyed_kib(text, "Cached:", NAN);
    return (struct meminfo){total, available > total ? 0 : total - available, swap_total,
                            swap_total - scan_keyed_kib(text, "SwapFree:", NAN)};
}

struct meminfo meminfo_read(const char *procfs)
{
    char text[4096];
    path_read_text(text, sizeof(text), "%s/meminfo", procfs);
    return meminfo_parse(text);
}

struct memory {
    struct source meminfo;
    int used, swap_used;
};

static void *memory_open(struct sensing *sensing, struct error *err)
{
    struct memory memory;
    if (!source_open(&memory.meminfo, "%s/meminfo", sensing->procfs)) {
        error_from_errno(err, "cannot read %s/meminfo", sensing->procfs);
        return NULL;
    }
    memory.used = readings_series(sensing->readings, METRIC_MEMORY_USED, "");
    memory.swap_used = readings_series(sensing->readings, METRIC_SWAP_USED, "");
    return xmemdup(&memory, sizeof(memory));
}

static void memory_read(void *state, struct sensing *sensing)
{
    struct memory *memory = state;
    const char *text = source_read(&memory->meminfo);
    if (!text)
        return;
    struct meminfo meminfo = meminfo_parse(text);
    readings_set(sensing->readings, memory->used, meminfo.used);
    readings_set(sensing->readings, memory->swap_used, meminfo.swap_used);
}

static void memory_close(void *state)
{
    source_close(&((struct memory *)state)->meminfo);
    free(state);
}

const struct sensor memory_sensor = {
    .name = "memory",
    .help = "the machine's memory and swap space",
    .open = memory_open,
    .read = memory_read,
    .close = memory_close,
};
