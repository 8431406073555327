/* The regions, counts and results that the job marks. The job can write anything into their table, so nothing in it is
 * trusted beyond its own figures. */
#include "marks/calls.h"
#include "marks/table.h"
#include "model/records.h"
#include "sensors/mark_results.h"
#include "sensors/mark_series.h"
#include "sensors/sensor.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#define BACKLOG 4096
#define MAX_ACCEPTS_AT_ONCE 8192
#define ACCEPT_PERIOD_SECONDS 5.0

struct marks {
    int listener, file;
    struct mark_table *table; /* It is NULL until a process has asked for it. */
    struct mark_series *series;
    struct recorded_results results;
    uint64_t last_ticks;
    double next_accept;
    bool reported_overflow, reported_light_names, reported_late_start, reported_lost_results;
};

static bool write_flag(int file, size_t offset, uint32_t flag)
{
    return pwrite(file, &flag, sizeof(flag), (off_t)offset) == sizeof(flag);
}

static void marks_close(void *state)
{
    struct marks *marks = state;
    if (marks->table)
        munmap(marks->table, sizeof(*marks->table));
    if (marks->listener >= 0)
        close(marks->listener);
    if (marks->file >= 0 && write_flag(marks->file, offsetof(struct mark_table, closed), true))
        close(marks->file);
    mark_series_free(marks->series);
    free(marks->results.items);
    free(marks);
}

static bool bind_free_slot(int listener, pid_t root)
{
    for (int slot = 0; slot < MAX_RECORDINGS; slot++) {
        struct sockaddr_un address;
        socklen_t length = mark_address(&address, root, slot);
        if (bind(listener, (struct sockaddr *)&address, length) == 0)
            return true;
    }
    return false;
}

/* A process that has a table looks for no other unless it is told to. */
static void announce(int fd, void *unused)
{
    (void)unused;
    struct mark_table *table = mark_map_table(fd, NULL);
    if (table) {
        atomic_fetch_add(&table->announcements, 1);
        munmap(table, sizeof(*table));
    }
}

/* "ulimit -f" applies to a file in memory too. */
static bool has_room_for_extension(void)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) < 0 || limit.rlim_cur >= sizeof(struct mark_table);
}

static void *marks_open(struct sensing *sensing, struct error *err)
{
    struct marks *marks = xcalloc(1, sizeof(*marks));
    uint64_t magic = MARK_MAGIC;
    bool has_extension = has_room_for_extension();
    off_t size = has_extension ? sizeof(struct mark_table)
                               : offsetof(struct mark_table, extension) + sizeof(struct mark_results);
    char name[48];
    snprintf(name, sizeof(name), MARK_FILE_NAME, (int)job_root(sensing->job));
    marks->file = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    marks->listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    /* The file is sealed, since a table that shrank would crash whoever has it mapped. */
    if (marks->file >= 0 && marks->listener >= 0 && ftruncate(marks->file, size) == 0 &&
        pwrite(marks->file, &magic, sizeof(magic), 0) == sizeof(magic) &&
        write_flag(marks->file, offsetof(struct mark_table, has_extension), has_extension) &&
        write_flag(marks->file, offsetof(struct mark_table, has_results), true) &&
        fcntl(marks->file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0 &&
        bind_free_slot(marks->listener, job_root(sensing->job)) && listen(marks->listener, BACKLOG) == 0) {
        if (sensing->job->kind == JOB_ATTACHED)
            mark_find_tables(job_root(sensing->job), announce, NULL);
        return marks;
    }
    if (errno == EADDRINUSE)
        error_set(err, "%d other recordings of the same process get its regions and counts", MAX_RECORDINGS);
    else
        error_from_errno(err, "cannot share memory with the job for its regions and counts");
    /* Most jobs mark nothing, so this is no cause for a warning. */
    error_advise(err, ENOENT, NULL);
    marks_close(marks);
    return NULL;
}

/* Connections carry nothing. They are accepted only to keep the queue from filling. */
static double marks_poll(void *state, struct sensing *sensing)
{
    struct marks *marks = state;
    if (sensing->now < marks->next_accept)
        return marks->next_accept;
    int fd;
    /* accept makes a socket even to find that nobody calls. */
    bool has_caller = poll(&(struct pollfd){.fd = marks->listener, .events = POLLIN}, 1, 0) > 0;
    for (int count = 0;
         has_caller && count < MAX_ACCEPTS_AT_ONCE && (fd = accept4(marks->listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;
         count++) {
        close(fd);
        if (!marks->table && (marks->table = mark_map_table(marks->file, NULL)))
            marks->series = mark_series_new();
    }
    return marks->next_accept = sensing->now + ACCEPT_PERIOD_SECONDS;
}

static bool has_a_region_open(struct mark_table *table, uint32_t holder)
{
    for (int index = 0, limit = mark_index_limit(table); index < limit; index++)
        if (atomic_load(mark_depth_at(table, (int)holder, index)))
            return true;
    return false;
}

static void release_holders(struct marks *marks, bool all, uint64_t ticks)
{
    struct mark_table *table = marks->table;
    for (uint32_t holder = 0;
         holder < MAX_HOLDERS && (holder == COMMON_HOLDER || holder < atomic_load(&table->holders_used)); holder++) {
        pid_t pid = atomic_load(&table->holders[holder]);
        struct process_stat stat;
        int64_t unused;
        bool is_gone =
            pid && (!process_cpu_nanoseconds(pid, &unused) ||
                    (has_a_region_open(table, holder) && process_stat_read(pid, &stat) && !process_is_alive(&stat)));
        /* It died at some time since the last sample. */
        if (is_gone || all)
            mark_release_holder(table, (int)holder, is_gone && !all ? ticks - (ticks - marks->last_ticks) / 2 : ticks);
    }
}

static void read_results(struct marks *marks, struct sensing *sensing)
{
    mark_results_read(&marks->results, mark_results_of(marks->table), sensing);
    if (atomic_load(&marks->table->results_overflowed) && !marks->reported_lost_results) {
        marks->reported_lost_results = true;
        sensor_report_trouble(sensing, "marks", "results", QUALITY_PARTIAL,
                              "the job gave results under more than %d names, so the later ones are left out",
                              MAX_RESULTS);
    }
}

static void marks_read(void *state, struct sensing *sensing)
{
    struct marks *marks = state;
    bool is_final = sensing->moment == MOMENT_FINAL;
    uint64_t ticks = (uint64_t)((is_final ? sensing->job->ended : sensing->now) * 1e9 / MARK_TICK_NANOSECONDS);
    if (!marks->table && sensing->moment != MOMENT_BASELINE)
        marks->next_accept = 0;
    marks_poll(marks, sensing);
    if (marks->table) {
        atomic_store(&marks->table->closed, is_final);
        release_holders(marks, is_final, ticks);
        read_results(marks, sensing);
    }
    marks->last_ticks = ticks;
    if (marks->table && mark_series_read(marks->series, marks->table, sensing) && !marks->reported_light_names) {
        marks->reported_light_names = true;
        sensor_report_trouble(sensing, "marks", "light", QUALITY_PARTIAL,
                              "the job marked more than %d names, so some of the lighter ones are left out",
                              FIXED_MARKS);
    }
    if (marks->table && !marks->reported_late_start && sensing->job->kind == JOB_ATTACHED &&
        (atomic_load(&marks->table->joined_late) || atomic_load(&marks->table->ended_unbegun))) {
        marks->reported_late_start = true;
        sensor_report_trouble(sensing, "marks", TROUBLE_LATE_MARKS, QUALITY_PARTIAL,
                              "the job was already marking when the recording began, so some of its calls are missed");
    }
    if (marks->table && atomic_load(&marks->table->overflowed) && !marks->reported_overflow) {
        marks->reported_overflow = true;
        sensor_report_trouble(sensing, "marks", "overflow", QUALITY_PARTIAL,
                              "the job marked more than %d names, and some found no room, so they are left out",
                              FIXED_MARKS);
    }
}

const struct sensor marks_sensor = {
    .name = "marks",
    .help = "regions, counts and results that the job marks",
    .subject = FOR_EACH_RANK,
    .open = marks_open,
    .read = marks_read,
    .poll_between_samples = marks_poll,
    .close = marks_close,
};
