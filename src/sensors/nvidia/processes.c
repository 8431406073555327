/* The processes on a GPU or one of its slices, and whose they are. */
#include "base/scan.h"
#include "base/text.h"
#include "sensors/nvidia/gpu.h"

#include <math.h>
#include <string.h>

#define WIDE_ENTRY_SIZE 32
#define FIRST_CAPACITY 64
#define MAX_ENTRIES 65536
#define MAX_TRIES 4

typedef int list_function(nvml_device, uint32_t *, void *);

/* Drivers 535.43 to 535.86 write wider entries than every header declares. */
static size_t entry_size(const struct nvml *nvml)
{
    const char *cursor = nvml->driver;
    uint64_t major, minor;
    if (scan_u64(&cursor, &major) && major == 535 && *cursor++ == '.' && scan_u64(&cursor, &minor) && minor >= 43 &&
        minor < 98)
        return WIDE_ENTRY_SIZE;
    return sizeof(struct nvml_process);
}

/* A process can be in several of the driver's lists, with the same memory in each. */
static void note_process(struct gpu_part *part, const struct nvml_process *entry, bool is_mps_client,
                         const struct sensing *sensing)
{
    double bytes = entry->used_bytes == UINT64_MAX ? NAN : (double)entry->used_bytes;
    ARRAY_EACH (process, part->processes) {
        if (process->pid == (pid_t)entry->pid) {
            process->bytes = process->listed ? fmax(process->bytes, bytes) : bytes;
            process->listed = true;
            process->is_mps_client |= is_mps_client;
            return;
        }
    }
    struct gpu_process *process = ARRAY_PUSH(part->processes);
    struct process_stat stat;
    *process = (struct gpu_process){(pid_t)entry->pid, .bytes = bytes, .listed = true, .is_mps_client = is_mps_client};
    process->may_be_mps_server =
        !process_stat_read(process->pid, &stat) || text_starts_with(stat.name, "nvidia-cuda-mps");
    process->owner = gpu_owner_of(process->pid, sensing, &process->rank);
}

static int read_list(const struct nvml *nvml, list_function *list, struct gpu_part *part, const struct sensing *sensing)
{
    static ARRAY(char) entries;
    static uint32_t capacity = FIRST_CAPACITY;
    int status = list ? NVML_BUFFER_TOO_SMALL : NVML_MISSING_FUNCTION;
    uint32_t count = 0;
    for (int tries = 0; tries < MAX_TRIES && status == NVML_BUFFER_TOO_SMALL && count < MAX_ENTRIES; tries++) {
        /* The capacity has slack, since the list can grow between two calls. */
        if (count > capacity)
            capacity = 2 * count;
        ARRAY_RESERVE(entries, (size_t)capacity * WIDE_ENTRY_SIZE);
        count = capacity;
        status = list(part->device, &count, entries.items);
    }
    for (uint32_t i = 0; status == NVML_OK && i < count && i < capacity; i++) {
        struct nvml_process entry;
        memcpy(&entry, entries.items + i * entry_size(nvml), sizeof(entry));
        note_process(part, &entry, list == nvml->mps_processes, sensing);
    }
    return status;
}

int part_list_processes(const struct nvml *nvml, struct gpu_part *part, const struct sensing *sensing)
{
    ARRAY_EACH (process, part->processes)
        process->listed = false;
    int status = read_list(nvml, nvml->compute_processes, part, sensing);
    if (status != NVML_OK)
        return status;
    read_list(nvml, nvml->graphics_processes, part, sensing);
    read_list(nvml, nvml->mps_processes, part, sensing);
    size_t kept = 0;
    ARRAY_EACH (process, part->processes)
        if (process->listed)
            part->processes.items[kept++] = *process;
    part->processes.count = kept;
    return NVML_OK;
}
