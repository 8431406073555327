/* The free space of the file systems that a job most likely writes to. */
#include "base/file_server.h"
#include "base/file_system.h"
#include "sensors/sensor.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#define MAX_FILESYSTEMS 4
/* On Lustre or NFS each query goes to the servers, and a thousand nodes may be asking. */
#define REMOTE_PERIOD_SECONDS 60.0

/* This is one statfs call on another thread. Whoever releases it last frees it, since that thread may never return. */
struct query {
    atomic_bool is_released;
    bool exists, has_space;
    dev_t device;
    struct statfs system;
    char folder[];
};

struct filesystem {
    char *folder;
    bool is_watched, is_local; /* Both are false until it has answered. */
    dev_t device;
    int used, available;
    double due;
    struct query *query; /* This query is under way. It is NULL if none is. */
};

struct filesystems {
    struct filesystem all[MAX_FILESYSTEMS];
    int count;
    bool must_not_wait;
};

static void release(struct query *query)
{
    if (query && atomic_exchange(&query->is_released, true))
        free(query);
}

static void *run_query(void *argument)
{
    struct query *query = argument;
    struct stat status = {0};
    query->exists = stat(query->folder, &status) == 0;
    query->device = status.st_dev;
    query->has_space = statfs(query->folder, &query->system) == 0;
    release(query);
    return NULL;
}

static void ask_in_background(struct filesystem *filesystem)
{
    pthread_t thread;
    size_t size = strlen(filesystem->folder) + 1;
    struct query *query = xcalloc(1, sizeof(*query) + size);
    memcpy(query->folder, filesystem->folder, size);
    if (pthread_create(&thread, NULL, run_query, query) != 0) {
        free(query);
        return;
    }
    pthread_detach(thread);
    filesystem->query = query;
}

static void watch_unless_repeated(struct filesystems *filesystems, struct filesystem *filesystem,
                                  struct readings *readings, dev_t device)
{
    for (int i = 0; i < filesystems->count; i++)
        if (filesystems->all[i].is_watched && filesystems->all[i].device == device)
            return;
    filesystem->is_watched = true;
    filesystem->device = device;
    filesystem->used = readings_series(readings, METRIC_FILESYSTEM_USED, filesystem->folder);
    filesystem->available = readings_series(readings, METRIC_FILESYSTEM_FREE, filesystem->folder);
}

static void watch(struct filesystems *filesystems, struct readings *readings, const char *folder)
{
    struct stat status = {0};
    if (!folder || (!filesystems->must_not_wait && stat(folder, &status) < 0))
        return;
    struct filesystem *filesystem = &filesystems->all[filesystems->count++];
    filesystem->folder = xstrdup(folder);
    if (filesystems->must_not_wait)
        ask_in_background(filesystem);
    else
        watch_unless_repeated(filesystems, filesystem, readings, status.st_dev);
}

static void *filesystems_open(struct sensing *sensing, struct error *err)
{
    struct filesystems filesystems = {.must_not_wait = file_server_could_hold_up_job()};
    char *working = getcwd(NULL, 0);
    const char *temporary = getenv("TMPDIR");
    watch(&filesystems, sensing->readings, working);
    watch(&filesystems, sensing->readings, temporary && *temporary ? temporary : "/tmp");
    watch(&filesystems, sensing->readings, "/dev/shm");
    watch(&filesystems, sensing->readings, sensing->output_folder);
    free(working);
    if (filesystems.count)
        return xmemdup(&filesystems, sizeof(filesystems));
    sensor_absent(err, "neither the working folder nor the temporary one exists");
    return NULL;
}

static void publish(struct filesystem *filesystem, struct sensing *sensing, const struct statfs *system)
{
    if (!system->f_blocks)
        return;
    double block = (double)(system->f_frsize ? system->f_frsize : system->f_bsize);
    readings_set(sensing->readings, filesystem->used, (double)(system->f_blocks - system->f_bfree) * block);
    readings_set(sensing->readings, filesystem->available, (double)system->f_bavail * block);
    filesystem->is_local = file_system_is_local(system);
    filesystem->due = filesystem->is_local ? 0 : sensing->now + REMOTE_PERIOD_SECONDS;
}

static void take_answer(struct filesystems *filesystems, struct filesystem *filesystem, struct sensing *sensing)
{
    struct query *query = filesystem->query;
    if (!query->is_released)
        return;
    if (query->exists && !filesystem->is_watched)
        watch_unless_repeated(filesystems, filesystem, sensing->readings, query->device);
    filesystem->due = sensing->now + REMOTE_PERIOD_SECONDS;
    if (query->has_space && filesystem->is_watched)
        publish(filesystem, sensing, &query->system);
    free(query);
    filesystem->query = NULL;
}

static void filesystems_read(void *state, struct sensing *sensing)
{
    struct filesystems *filesystems = state;
    /* A server that does not answer must not hold up the job's start. */
    for (int i = 0; i < filesystems->count && sensing->moment != MOMENT_BASELINE; i++) {
        struct filesystem *filesystem = &filesystems->all[i];
        struct statfs system;
        if (filesystem->query)
            take_answer(filesystems, filesystem, sensing);
        else if (!filesystem->is_watched || sensing->now < filesystem->due)
            continue;
        else if (filesystems->must_not_wait && !filesystem->is_local)
            ask_in_background(filesystem);
        else if (statfs(filesystem->folder, &system) == 0)
            publish(filesystem, sensing, &system);
    }
}

static void filesystems_close(void *state)
{
    struct filesystems *filesystems = state;
    for (int i = 0; i < filesystems->count; i++) {
        free(filesystems->all[i].folder);
        release(filesystems->all[i].query);
    }
    free(filesystems);
}

const struct sensor filesystems_sensor = {
    .name = "filesystems",
    .help = "space in the working, temporary, shared-memory and output folders",
    .period = 1,
    .open = filesystems_open,
    .read = filesystems_read,
    .close = filesystems_close,
};
