/* Traffic with NFS servers, from /proc/self/mountstats. The kernel makes that up without asking any server. */
#include "base/file.h"
#include "base/scan.h"
#include "base/text.h"
#include "sensors/sensor.h"
#include "sensors/source.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#define LARGEST_TABLE (16U << 20)
#define NAME_SIZE 256
#define MAX_MOUNTS 1024

/* These columns follow "bytes:". The first four count what programs asked for, whether cached or not. */
enum {
    FROM_SERVER = 4,
    TO_SERVER,
    COLUMNS
};

/* These columns follow the name of an operation. */
enum {
    OPERATION_COUNT,
    OPERATION_MILLISECONDS = 7,
    OPERATION_COLUMNS
};

/* This is one reading of one mount. */
struct counters {
    uint64_t age, bytes[COLUMNS], transfers, requests, milliseconds;
    bool has_bytes, has_operations;
};

struct mount {
    char folder[NAME_SIZE];
    char volume[NAME_SIZE]; /* Mounts of one volume repeat its counters. */
    int read, written, transfers, requests, wait;
    bool has_series, is_listed;
};

struct nfs {
    char *path;
    /* This is no struct source, which would take a short piece between two long entries for the end. */
    struct buffer table;
    ARRAY(struct mount) mounts;
    double opened_at;
    bool has_overflowed;
};

/* The line has the form "device SERVER:/PATH mounted on FOLDER with fstype nfs4 statvers=1.1" */
static bool scan_mount(const char *line, struct mount *mount)
{
    char type[16];
    if (!text_starts_with(line, "device "))
        return false;
    scan_skip_words(&line, 1);
    scan_word(&line, mount->volume, sizeof(mount->volume));
    scan_skip_words(&line, 2);
    scan_word(&line, mount->folder, sizeof(mount->folder));
    scan_skip_words(&line, 2);
    return scan_word(&line, type, sizeof(type)) && (text_equal(type, "nfs") || text_equal(type, "nfs4"));
}

/* Different folders of one export can share a superblock, which only the device number shows. */
static void identify_volume(const struct sensing *sensing, struct mount *mount)
{
    struct buffer table = {0};
    char *path = xformat("%s/self/mountinfo", sensing->procfs);
    file_read_all(path, LARGEST_TABLE, &table);
    for (const char *line = buffer_text(&table); line; line = scan_next_line(line)) {
        char device[32] = "", folder[NAME_SIZE];
        scan_skip_words(&line, 2);
        scan_word(&line, device, sizeof(device));
        scan_skip_words(&line, 1);
        if (scan_word(&line, folder, sizeof(folder)) && text_equal(folder, mount->folder))
            text_copy(mount->volume, sizeof(mount->volume), device);
    }
    buffer_free(&table);
    free(path);
}

/* Returns NULL if the mount's counters have been listed already. */
static struct mount *list_mount(struct nfs *nfs, struct sensing *sensing, struct mount *scanned)
{
    struct mount *mount = NULL;
    ARRAY_EACH (known, nfs->mounts)
        if (text_equal(known->folder, scanned->folder))
            mount = known;
    if (!mount && nfs->mounts.count == MAX_MOUNTS) {
        if (!nfs->has_overflowed)
            sensor_report_trouble(sensing, "nfs", "", QUALITY_PARTIAL, "only the first %d NFS mounts are counted",
                                  MAX_MOUNTS);
        nfs->has_overflowed = true;
        return NULL;
    }
    if (!mount) {
        identify_volume(sensing, scanned);
        mount = ARRAY_PUSH(nfs->mounts);
        *mount = *scanned;
    }
    bool is_repeated = false;
    ARRAY_EACH (other, nfs->mounts)
        is_repeated |= other->is_listed && text_equal(other->volume, mount->volume);
    mount->is_listed = true;
    return is_repeated ? NULL : mount;
}

static void add_operation(const char *key, const uint64_t *columns, struct counters *counters)
{
    static const char *const transfers[] = {"READ:", "READ_PLUS:", "WRITE:", NULL};
    /* These belong to a transfer, or are upkeep for which no job waits. */
    static const char *const others[] = {
        "NULL:", "COMMIT:", "COPY:", "RENEW:", "SEQUENCE:", "STATFS:", "FSSTAT:", "DELEGRETURN:", NULL};
    if (text_is_one_of(key, transfers)) {
        counters->transfers += columns[OPERATION_COUNT];
    } else if (!text_is_one_of(key, others)) {
        counters->requests += columns[OPERATION_COUNT];
        counters->milliseconds += columns[OPERATION_MILLISECONDS];
    }
}

static void scan_counters(const char *key, const char *line, struct counters *counters)
{
    uint64_t columns[OPERATION_COLUMNS];
    if (text_equal(key, "age:")) {
        scan_u64(&line, &counters->age);
    } else if (text_equal(key, "bytes:")) {
        counters->has_bytes = scan_u64s(&line, counters->bytes, COLUMNS) == COLUMNS;
    } else if (text_equal(key, "per-op")) {
        counters->has_operations = true;
    } else if (counters->has_operations && scan_u64s(&line, columns, OPERATION_COLUMNS) == OPERATION_COLUMNS &&
               columns[OPERATION_COUNT]) {
        add_operation(key, columns, counters);
    }
}

static void publish(const struct mount *mount, struct readings *readings, const struct counters *counters)
{
    readings_count(readings, mount->read, counters->bytes[FROM_SERVER], 1);
    readings_count(readings, mount->written, counters->bytes[TO_SERVER], 1);
    if (!counters->has_operations)
        return;
    readings_count(readings, mount->transfers, counters->transfers, 1);
    readings_count(readings, mount->requests, counters->requests, 1);
    readings_count(readings, mount->wait, counters->milliseconds, 1e-3);
}

static void count(const struct nfs *nfs, struct mount *mount, struct sensing *sensing, const struct counters *counters)
{
    if (!mount || !counters->has_bytes)
        return;
    if (!mount->has_series) {
        mount->has_series = true;
        mount->read = readings_series(sensing->readings, METRIC_NFS_READ, mount->folder);
        mount->written = readings_series(sensing->readings, METRIC_NFS_WRITTEN, mount->folder);
        mount->transfers = readings_series(sensing->readings, METRIC_NFS_TRANSFERS, mount->folder);
        mount->requests = readings_series(sensing->readings, METRIC_NFS_REQUESTS, mount->folder);
        mount->wait = readings_series(sensing->readings, METRIC_NFS_WAIT, mount->folder);
        /* All the traffic of what an automounter has mounted since the start belongs to the run. */
        if (sensing->moment != MOMENT_BASELINE && (double)counters->age <= sensing->now - nfs->opened_at)
            publish(mount, sensing->readings, &(struct counters){.has_operations = counters->has_operations});
    }
    publish(mount, sensing->readings, counters);
}

static void forget_unmounted(struct nfs *nfs)
{
    size_t kept = 0;
    ARRAY_EACH (mount, nfs->mounts) {
        if (!mount->is_listed)
            continue;
        mount->is_listed = false;
        nfs->mounts.items[kept++] = *mount;
    }
    nfs->mounts.count = kept;
}

static void nfs_read(void *state, struct sensing *sensing)
{
    struct nfs *nfs = state;
    if (!file_read_all(nfs->path, LARGEST_TABLE, &nfs->table))
        return;
    struct mount *mount = NULL;
    struct counters counters = {0};
    for (const char *line = buffer_text(&nfs->table); line; line = scan_next_line(line)) {
        char key[32];
        if (text_starts_with(line, "device ")) {
            struct mount scanned = {0};
            count(nfs, mount, sensing, &counters);
            mount = scan_mount(line, &scanned) ? list_mount(nfs, sensing, &scanned) : NULL;
            counters = (struct counters){.age = UINT64_MAX};
        } else if (mount && scan_word(&line, key, sizeof(key))) {
            scan_counters(key, line, &counters);
        }
    }
    count(nfs, mount, sensing, &counters);
    forget_unmounted(nfs);
}

static void nfs_close(void *state)
{
    struct nfs *nfs = state;
    buffer_free(&nfs->table);
    free(nfs->mounts.items);
    free(nfs->path);
    free(nfs);
}

static void *nfs_open(struct sensing *sensing, struct error *err)
{
    struct nfs *nfs = xcalloc(1, sizeof(*nfs));
    nfs->path = xformat("%s/self/mountstats", sensing->procfs);
    nfs->opened_at = sensing->now;
    if (!file_read_all(nfs->path, LARGEST_TABLE, &nfs->table) && errno != ENOENT) {
        error_from_errno(err, "cannot read %s", nfs->path);
    } else {
        const char *table = buffer_text(&nfs->table);
        if (strstr(table, " fstype nfs ") || strstr(table, " fstype nfs4 ") ||
            (strstr(table, " fstype autofs") && path_exists("%s/fs/nfsfs", sensing->procfs)))
            return nfs;
        sensor_absent(err, "no NFS file system is mounted");
    }
    nfs_close(nfs);
    return NULL;
}

const struct sensor nfs_sensor = {
    .name = "nfs",
    .help = "the machine's traffic with NFS servers",
    .period = 1,
    .is_rare = true,
    .open = nfs_open,
    .read = nfs_read,
    .close = nfs_close,
};
