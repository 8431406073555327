/* This machine: its CPU, memory and traffic, its GPUs, and the processes on them. */
#include "base/clock.h"
#include "base/process.h"
#include "base/text.h"
#include "fleet/watch.h"
#include "tui/shared_rows.h"
#include "tui/view.h"

#include <math.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define DRIVER_WAIT_SECONDS 0.5

/* A process on a GPU is kept from one screen to the next, for its CPU use and since a user's name is slow to find. */
struct process_usage {
    pid_t pid;
    uint64_t start_ticks;
    char user[32];
    double cpu_seconds, time;
    double cpu_percent, resident_bytes;
    bool is_seen;
};

struct machine_view {
    struct view view;
    struct watch *watch;
    struct histories histories;
    ARRAY(struct process_usage) processes;
};

static void name_user(struct process_usage *usage)
{
    char path[32];
    struct stat status;
    snprintf(path, sizeof(path), "/proc/%d", (int)usage->pid);
    if (stat(path, &status) < 0)
        return;
    const struct passwd *user = getpwuid(status.st_uid);
    if (user)
        text_copy(usage->user, sizeof(usage->user), user->pw_name);
    else
        snprintf(usage->user, sizeof(usage->user), "%u", (unsigned)status.st_uid);
}

static struct process_usage *usage_of(struct machine_view *view, pid_t pid, uint64_t start_ticks)
{
    ARRAY_EACH (usage, view->processes)
        if (usage->pid == pid && usage->start_ticks == start_ticks)
            return usage;
    struct process_usage *usage = ARRAY_PUSH(view->processes);
    *usage = (struct process_usage){pid, start_ticks, "-", NAN, NAN};
    name_user(usage);
    return usage;
}

static struct process_usage read_usage(struct machine_view *view, pid_t pid)
{
    struct process_stat stat;
    int64_t nanoseconds;
    if (pid <= 0 || !process_stat_read(pid, &stat) || !process_cpu_nanoseconds(pid, &nanoseconds))
        return (struct process_usage){.user = "-", .cpu_percent = NAN, .resident_bytes = NAN};
    struct process_usage *usage = usage_of(view, pid, stat.start_ticks);
    if (usage->is_seen)
        return *usage;
    double now = clock_monotonic(), seconds = (double)nanoseconds * 1e-9;
    usage->cpu_percent = 100 * (seconds - usage->cpu_seconds) / (now - usage->time);
    usage->cpu_seconds = seconds;
    usage->time = now;
    usage->resident_bytes = (double)stat.resident_pages * (double)sysconf(_SC_PAGESIZE);
    usage->is_seen = true;
    return *usage;
}

static void forget_unseen(struct machine_view *view)
{
    size_t kept = 0;
    ARRAY_EACH (usage, view->processes) {
        if (usage->is_seen) {
            usage->is_seen = false;
            view->processes.items[kept++] = *usage;
        }
    }
    view->processes.count = kept;
}

static void add_processes(struct machine_view *view, struct sheet *sheet, const struct machine_status *status)
{
    static const struct column columns[] = {{"GPU", COLUMN_NUMBER, .ascending = true},
                                            {"PID", COLUMN_NUMBER, .ascending = true},
                                            {"USER", COLUMN_TEXT, 2},
                                            {"VRAM", COLUMN_NUMBER},
                                            {"CPU", COLUMN_NUMBER, 1},
                                            {"MEMORY", COLUMN_NUMBER, 3},
                                            {"PROCESS", COLUMN_TEXT},
                                            {NULL}};
    struct grid *grid = sheet_add_grid(sheet, "processes", columns, 3);
    bool sees_all = true;
    ARRAY_EACH (gpu, status->gpus) {
        sees_all &= gpu->sees_all_processes;
        ARRAY_EACH (process, gpu->processes) {
            struct row *row = grid_add_row(grid);
            int pid = integer_or(process->pid, 0);
            struct process_usage usage = read_usage(view, pid);
            put_number(row, (double)(gpu - status->gpus.items), "%d", status_gpu_index(gpu));
            put_number(row, pid, "%d", pid);
            put_text(row, usage.user);
            put_bytes(row, process->memory_used_bytes);
            put_number(row, usage.cpu_percent, "%.0f%%", usage.cpu_percent);
            put_bytes(row, usage.resident_bytes);
            put_text(row, process->name);
        }
    }
    forget_unseen(view);
    if (!sees_all)
        sheet_note(sheet, "Only root sees all the processes on AMD and Intel GPUs.");
}

static struct quantity total_rate(const struct latest_values *latest, enum metric_id metric)
{
    double sum = NAN;
    ARRAY_EACH (series, latest->series[metric])
        if (latest_values_is_fresh(latest, metric, series) && !isnan(series->rate))
            sum = fmax(sum, 0) + series->rate;
    struct quantity words = {"-"};
    if (!isnan(sum))
        snprintf(words.text, sizeof(words.text), "%s/s", format_bytes(round(sum)).text);
    return words;
}

static void add_machine(const struct machine_view *view, struct sheet *sheet, const struct latest_values *latest,
                        const struct machine_status *status)
{
    struct grid *meters = add_meters(sheet);
    double cpus = status->cpu_count, cores = latest_values_cpu_percent(latest) / 100 * cpus;
    double used = status->memory_used_bytes, total = status->memory_total_bytes;
    char words[64];
    snprintf(words, sizeof(words), "%.1f of %.0f cores", cores, cpus);
    add_meter(meters, "CPU", cores, cpus, histories_get(&view->histories, latest, METRIC_CPU_BUSY, ""), words);
    snprintf(words, sizeof(words), "%s of %s", format_bytes(used).text, format_bytes(total).text);
    add_meter(meters, "Memory", used, total, histories_get(&view->histories, latest, METRIC_MEMORY_USED, ""), words);
    sheet_note(sheet, "Disks: %s read, %s written. Network: %s in, %s out.", total_rate(latest, METRIC_DISK_READ).text,
               total_rate(latest, METRIC_DISK_WRITTEN).text, total_rate(latest, METRIC_NETWORK_RECEIVED).text,
               total_rate(latest, METRIC_NETWORK_SENT).text);
}

static void fill(struct view *base, struct sheet *sheet)
{
    struct machine_view *view = (struct machine_view *)base;
    const struct latest_values *latest = watch_lock(view->watch);
    struct machine_status status = status_of(latest);
    struct name_list entities = status_gpu_entities(latest);
    histories_note(&view->histories, latest);
    sheet->title = xstrdup(status.host);
    add_machine(view, sheet, latest, &status);
    add_problem_notes(sheet, NULL, &status);
    struct grid *grid = add_gpu_grid(sheet, false);
    for (size_t i = 0; i < entities.count; i++)
        add_gpu_row(grid, NULL, latest, &view->histories, &status, &status.gpus.items[i], entities.items[i]);
    watch_unlock(view->watch);
    if (!status.gpus.count && !status.problems.count)
        sheet_note(sheet, "No GPU was found.");
    add_processes(view, sheet, &status);
    name_list_free(&entities);
    machine_status_free(&status);
}

static bool wait_for_news(struct view *view, struct pollfd *extras, size_t count)
{
    return watch_wait(((struct machine_view *)view)->watch, extras, count);
}

static void close_view(struct view *base)
{
    struct machine_view *view = (struct machine_view *)base;
    watch_free(view->watch);
    histories_free(&view->histories);
    free(view->processes.items);
    free(view);
}

struct view *machine_view_open(const struct settings *settings, double interval)
{
    struct machine_view *view = xcalloc(1, sizeof(*view));
    view->view = (struct view){wait_for_news, fill, close_view};
    view->watch = watch_new(settings, WATCH_MACHINE, interval, NULL);
    view->histories.step = interval;
    watch_start(view->watch, DRIVER_WAIT_SECONDS);
    return &view->view;
}
