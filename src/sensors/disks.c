/* The traffic of the machine's disks, from /proc/diskstats. Partitions and stacked devices repeat it, so they are
 * left out. */
#include "base/file.h"
#include "base/scan.h"
#include "base/text.h"
#include "sensors/sensor.h"
#include "sensors/source.h"
#include "sensors/table_rows.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#define SECTOR_BYTES 512

/* The columns are counted from the first number after the name. */
enum {
    SECTORS_READ = 2,
    SECTORS_WRITTEN = 6,
    BUSY_MILLISECONDS = 9,
    COLUMNS
};

struct disks {
    struct source diskstats;
    struct rows rows;
};

static void *disks_open(struct sensing *sensing, struct error *err)
{
    struct disks disks = {0};
    if (!source_open(&disks.diskstats, "%s/diskstats", sensing->procfs)) {
        error_from_errno(err, "cannot read %s/diskstats", sensing->procfs);
        return NULL;
    }
    return xmemdup(&disks, sizeof(disks));
}

static bool is_virtual(const char *name)
{
    static const char *const prefixes[] = {"loop", "ram", "zram", "dm-", "md"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (text_starts_with(name, prefixes[i]))
            return true;
    return false;
}

/* "sda1" is a partition of "sda", and "nvme0n1p2" of "nvme0n1". The kernel lists a disk before its partitions. */
static bool is_partition(const struct disks *disks, const char *name)
{
    ARRAY_EACH (row, disks->rows.all) {
        size_t length = strlen(row->name);
        if (!length || !text_starts_with(name, row->name))
            continue;
        const char *number = name + length;
        if (isdigit((unsigned char)row->name[length - 1]) && *number++ != 'p')
            continue;
        if (isdigit((unsigned char)*number))
            return true;
    }
    return false;
}

static bool is_stacked(const struct sensing *sensing, const char *name)
{
    char *path = xformat("%s/block/%s/slaves", sensing->sysfs, name);
    struct name_list slaves;
    bool stacked = folder_list(path, &slaves) && slaves.count;
    name_list_free(&slaves);
    free(path);
    return stacked;
}

/* With NVMe multipath, "nvme0n1" repeats its paths "nvme0c0n1" and "nvme0c1n1", or on older kernels shows nothing. */
static bool has_nvme_paths(const char *table, const char *name)
{
    const char *space = text_starts_with(name, "nvme") ? strrchr(name, 'n') : name;
    char pattern[2 * ROW_NAME_SIZE], other[ROW_NAME_SIZE];
    if (space == name)
        return false;
    snprintf(pattern, sizeof(pattern), "%.*sc[0-9]*%s", (int)(space - name), name, space);
    for (const char *line = table; line; line = scan_next_line(line)) {
        const char *cursor = line;
        scan_skip_words(&cursor, 2);
        if (scan_word(&cursor, other, sizeof(other)) && fnmatch(pattern, other, 0) == 0)
            return true;
    }
    return false;
}

static void classify(struct disks *disks, struct sensing *sensing, struct row *row, const char *table)
{
    row->counted =
        !is_partition(disks, row->name) && !has_nvme_paths(table, row->name) && !is_stacked(sensing, row->name);
    if (!row->counted)
        return;
    row->series[0] = readings_series(sensing->readings, METRIC_DISK_READ, row->name);
    row->series[1] = readings_series(sensing->readings, METRIC_DISK_WRITTEN, row->name);
    row->series[2] = readings_series(sensing->readings, METRIC_DISK_BUSY, row->name);
}

static void disks_read(void *state, struct sensing *sensing)
{
    struct disks *disks = state;
    const char *table = source_read(&disks->diskstats);
    rows_start_reading(&disks->rows);
    for (const char *line = table; line; line = scan_next_line(line)) {
        char name[ROW_NAME_SIZE];
        uint64_t columns[COLUMNS];
        bool is_new;
        scan_skip_words(&line, 2);
        if (!scan_word(&line, name, sizeof(name)) || is_virtual(name))
            continue;
        struct row *row = rows_get(&disks->rows, name, &is_new);
        if (is_new)
            classify(disks, sensing, row, table);
        if (!row || !row->counted || scan_u64s(&line, columns, COLUMNS) < COLUMNS)
            continue;
        readings_count(sensing->readings, row->series[0], columns[SECTORS_READ], SECTOR_BYTES);
        readings_count(sensing->readings, row->series[1], columns[SECTORS_WRITTEN], SECTOR_BYTES);
        readings_count(sensing->readings, row->series[2], columns[BUSY_MILLISECONDS], 1e-3);
    }
}

static void disks_close(void *state)
{
    struct disks *disks = state;
    source_close(&disks->diskstats);
    rows_free(&disks->rows);
    free(disks);
}

const struct sensor disks_sensor = {
    .name = "disks",
    .help = "traffic and busy time of the machine's disks",
    .open = disks_open,
    .read = disks_read,
    .close = disks_close,
};
