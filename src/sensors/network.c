/* Network traffic, from /proc/net/dev. Bridges, bonds and VLANs repeat that of the real devices, so they count only
 * where there is no real one, as in a container. */
#include "base/scan.h"
#include "base/text.h"
#include "model/records.h"
#include "sensors/sensor.h"
#include "sensors/source.h"
#include "sensors/table_rows.h"

#include <string.h>

enum {
    RECEIVED = 0,
    SENT = 8,
    COLUMNS
};

struct network {
    struct source table;
    struct rows rows;
    bool has_devices;
    bool speeds_known;
};

/* Moves `line` past the name and its colon. */
static bool scan_name(const char **line, char name[ROW_NAME_SIZE])
{
    const char *start = *line + strspn(*line, " ");
    size_t length = strcspn(start, " \n");
    /* Old kernels put no blank after the colon, and an alias has a colon of its own. */
    const char *colon = memrchr(start, ':', length);
    if (!colon || colon - start >= ROW_NAME_SIZE)
        return false;
    text_copy(name, (size_t)(colon - start) + 1, start);
    *line = colon + 1;
    return true;
}

static bool is_device(const struct sensing *sensing, const char *name)
{
    return path_exists("%s/class/net/%s/device", sensing->sysfs, name);
}

static void *network_open(struct sensing *sensing, struct error *err)
{
    struct network network = {0};
    if (!source_open(&network.table, "%s/net/dev", sensing->procfs)) {
        error_from_errno(err, "cannot read %s/net/dev", sensing->procfs);
        return NULL;
    }
    char name[ROW_NAME_SIZE];
    for (const char *line = source_read(&network.table); line && !network.has_devices; line = scan_next_line(line))
        network.has_devices = scan_name(&line, name) && is_device(sensing, name);
    return xmemdup(&network, sizeof(network));
}

static void classify(const struct network *network, struct sensing *sensing, struct row *row)
{
    row->counted = network->has_devices ? is_device(sensing, row->name) : !text_equal(row->name, "lo");
    if (!row->counted)
        return;
    row->series[0] = readings_series(sensing->readings, METRIC_NETWORK_RECEIVED, row->name);
    row->series[1] = readings_series(sensing->readings, METRIC_NETWORK_SENT, row->name);
}

static void record_speeds(struct network *network, struct sensing *sensing)
{
    uint64_t megabits;
    network->speeds_known = true;
    ARRAY_EACH (row, network->rows.all)
        if (row->counted && path_read_u64(&megabits, "%s/class/net/%s/speed", sensing->sysfs, row->name) && megabits)
            RECORD_PUT(&sensing->readings->records, interface, row->name)->bytes_per_second =
                (double)megabits * 1e6 / 8;
}

static void network_read(void *state, struct sensing *sensing)
{
    struct network *network = state;
    rows_start_reading(&network->rows);
    for (const char *line = source_read(&network->table); line; line = scan_next_line(line)) {
        char name[ROW_NAME_SIZE];
        uint64_t columns[COLUMNS];
        bool is_new = false;
        struct row *row = scan_name(&line, name) ? rows_get(&network->rows, name, &is_new) : NULL;
        if (is_new)
            classify(network, sensing, row);
        if (!row || !row->counted || scan_u64s(&line, columns, COLUMNS) < COLUMNS)
            continue;
        readings_count(sensing->readings, row->series[0], columns[RECEIVED], 1);
        readings_count(sensing->readings, row->series[1], columns[SENT], 1);
    }
    /* The speeds are not read before the job starts, since some drivers ask their firmware. */
    if (sensing->moment == MOMENT_TICK && !network->speeds_known)
        record_speeds(network, sensing);
}

static void network_close(void *state)
{
    struct network *network = state;
    source_close(&network->table);
    rows_free(&network->rows);
    free(network);
}

const struct sensor network_sensor = {
    .name = "network",
    .help = "traffic of the machine's network interfaces",
    .open = network_open,
    .read = network_read,
    .close = network_close,
};
