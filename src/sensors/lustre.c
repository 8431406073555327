/* Traffic of the Lustre client. Since Lustre 2.12 its byte counts lie in debugfs, which only root may read. Others get
 * the sizes of the requests to each storage target, rounded up to a power of two. */
#include "base/clock.h"
#include "base/file.h"
#include "base/scan.h"
#include "base/text.h"
#include "sensors/sensor.h"
#include "sensors/source.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#define LARGEST_FILE (1U << 20)
/* A large site has hundreds of targets. Reading them may take this share of a CPU. */
#define CPU_BUDGET 0.002
#define LONGEST_REST_SECONDS 8.0

struct traffic {
    uint64_t read, written;
};

struct filesystem {
    char name[40];
    struct name_list files;
    int read, written;
};

struct lustre {
    ARRAY(struct filesystem) filesystems;
    bool (*add_up)(const char *text, struct traffic *traffic);
    struct buffer text;
    double due;
};

/*
 * The line has the form "read_bytes  COUNT samples [bytes] LEAST MOST SUM". The line is missing until there is a
 * sample.
 */
static uint64_t sum_of(const char *text, const char *key)
{
    const char *cursor = scan_after_key(text, key);
    uint64_t columns[3];
    if (!cursor)
        return 0;
    scan_skip_words(&cursor, 3);
    return scan_u64s(&cursor, columns, 3) == 3 ? columns[2] : 0;
}

static bool add_bytes(const char *text, struct traffic *traffic)
{
    traffic->read += sum_of(text, "read_bytes ");
    traffic->written += sum_of(text, "write_bytes ");
    return scan_after_key(text, "snapshot_time");
}

/* The rows are "PAGES:  READS % CUM% | WRITES % CUM%". */
static bool add_requests(const char *text, struct traffic *traffic)
{
    const char *heading = scan_after_key(text, "pages per rpc"), *line = heading;
    uint64_t page_bytes = (uint64_t)sysconf(_SC_PAGESIZE), pages, reads, writes;
    while (line && (line = scan_next_line(line)) && scan_u64(&line, &pages) && *line++ == ':' &&
           scan_u64(&line, &reads)) {
        scan_skip_words(&line, 3);
        traffic->read += reads * pages * page_bytes;
        traffic->written += scan_u64(&line, &writes) ? writes * pages * page_bytes : 0;
    }
    return heading;
}

static bool lustre_detect(const struct sensing *sensing, struct error *err)
{
    return path_exists("%s/fs/lustre", sensing->procfs) || path_exists("%s/fs/lustre", sensing->sysfs) ||
           path_exists("%s/kernel/debug/lustre", sensing->sysfs) ||
           sensor_absent(err, "this machine has no Lustre client");
}

/* Devices are called "NAME-ffff8800" or "NAME-OST0003-osc-ffff8800". */
static struct filesystem *filesystem_of(struct lustre *lustre, struct sensing *sensing, const char *device)
{
    struct filesystem found = {0};
    text_copy(found.name, sizeof(found.name), device);
    char *end = strstr(found.name, "-OST");
    if (end || (end = strrchr(found.name, '-')))
        *end = '\0';
    ARRAY_EACH (known, lustre->filesystems)
        if (text_equal(known->name, found.name))
            return known;
    found.read = readings_series(sensing->readings, METRIC_LUSTRE_READ, found.name);
    found.written = readings_series(sensing->readings, METRIC_LUSTRE_WRITTEN, found.name);
    *ARRAY_PUSH(lustre->filesystems) = found;
    return &lustre->filesystems.items[lustre->filesystems.count - 1];
}

static bool find_files(struct lustre *lustre, struct sensing *sensing, const char *root, const char *folder,
                       const char *file)
{
    struct name_list devices;
    char *parent = xformat("%s/%s", root, folder);
    folder_list(parent, &devices);
    ARRAY_EACH (device, devices) {
        char *path = xformat("%s/%s/%s", parent, *device, file);
        if (access(path, R_OK) == 0) {
            struct filesystem *filesystem = filesystem_of(lustre, sensing, *device);
            name_list_add(&filesystem->files, path);
        }
        free(path);
    }
    name_list_free(&devices);
    free(parent);
    return lustre->filesystems.count > 0;
}

static bool is_mounted(const struct sensing *sensing)
{
    struct name_list mounts;
    char *path = xformat("%s/fs/lustre/llite", sensing->sysfs);
    bool any = folder_list(path, &mounts) && mounts.count;
    name_list_free(&mounts);
    free(path);
    return any;
}

static void *lustre_open(struct sensing *sensing, struct error *err)
{
    struct lustre lustre = {.add_up = add_bytes};
    if (find_files(&lustre, sensing, sensing->procfs, "fs/lustre/llite", "stats") ||
        find_files(&lustre, sensing, sensing->sysfs, "kernel/debug/lustre/llite", "stats"))
        return xmemdup(&lustre, sizeof(lustre));
    if (find_files(&lustre, sensing, sensing->procfs, "fs/lustre/osc", "rpc_stats")) {
        lustre.add_up = add_requests;
        sensor_report_estimate(sensing, "lustre",
                               "only root may read Lustre's byte counts, so each request counts as the next power of "
                               "two of pages");
        return xmemdup(&lustre, sizeof(lustre));
    }
    if (is_mounted(sensing)) {
        error_set(err, "cannot read the statistics in %s/kernel/debug/lustre/llite", sensing->sysfs);
        error_advise(err, EACCES, "An administrator can mount debugfs, and let users read that folder.");
    } else {
        sensor_absent(err, "no Lustre file system is mounted");
    }
    return NULL;
}

static void lustre_read(void *state, struct sensing *sensing)
{
    struct lustre *lustre = state;
    if (sensing->moment == MOMENT_TICK && sensing->now < lustre->due)
        return;
    double cpu_before = clock_own_cpu();
    ARRAY_EACH (filesystem, lustre->filesystems) {
        struct traffic traffic = {0};
        bool is_whole = true;
        ARRAY_EACH (path, filesystem->files)
            is_whole = is_whole && file_read_all(*path, LARGEST_FILE, &lustre->text) &&
                       lustre->add_up(buffer_text(&lustre->text), &traffic);
        /* A sum that lacks a target would look like a reset, and the next like a burst. */
        if (is_whole) {
            readings_count(sensing->readings, filesystem->read, traffic.read, 1);
            readings_count(sensing->readings, filesystem->written, traffic.written, 1);
        }
    }
    /* The time is taken after the reading, so that a late baseline shows as late. */
    sensing->now = clock_monotonic();
    lustre->due = sensing->now + fmin((clock_own_cpu() - cpu_before) / CPU_BUDGET, LONGEST_REST_SECONDS);
}

static void lustre_close(void *state)
{
    struct lustre *lustre = state;
    ARRAY_EACH (filesystem, lustre->filesystems)
        name_list_free(&filesystem->files);
    buffer_free(&lustre->text);
    free(lustre->filesystems.items);
    free(lustre);
}

const struct sensor lustre_sensor = {
    .name = "lustre",
    .help = "the machine's traffic with Lustre file systems",
    .period = 1,
    .may_block = true,
    .is_rare = true,
    .detect = lustre_detect,
    .open = lustre_open,
    .read = lustre_read,
    .close = lustre_close,
};
