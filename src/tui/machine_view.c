/* This machine: its CPU, memory and traffic, its GPUs, and the processes on them. */
#include "base/clock.h"
#include "base/json.h"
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

/* A process on a GPU. It is kept from one screen to the next, for its CPU use and since a user's name may be slow. */
struct tenant {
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
    struct trails trails;
    ARRAY(struct tenant) tenants;
};

static void name_user(struct tenant *tenant)
{
    char path[32];
    struct stat status;
    snprintf(path, sizeof(path), "/proc/%d", (int)tenant->pid);
    if (stat(path, &status) < 0)
        return;
    const struct passwd *user = getpwuid(status.st_uid);
    if (user)
        text_copy(tenant->user, sizeof(tenant->user), user->pw_name);
    else
        snprintf(tenant->user, sizeof(tenant->user), "%u", (unsigned)status.st_uid);
}

static struct tenant *tenant_of(struct machine_view *view, pid_t pid, uint64_t start_ticks)
{
    ARRAY_EACH (tenant, view->tenants)
        if (tenant->pid == pid && tenant->start_ticks == start_ticks)
            return tenant;
    struct tenant *tenant = ARRAY_PUSH(view->tenants);
    *tenant = (struct tenant){pid, start_ticks, "-", NAN, NAN};
    name_user(tenant);
    return tenant;
}

static struct tenant visit(struct machine_view *view, pid_t pid)
{
    struct process_stat stat;
    int64_t nanoseconds;
    if (pid <= 0 || !process_stat_read(pid, &stat) || !process_cpu_nanoseconds(pid, &nanoseconds))
        return (struct tenant){.user = "-", .cpu_percent = NAN, .resident_bytes = NAN};
    struct tenant *tenant = tenant_of(view, pid, stat.start_ticks);
    if (tenant->is_seen)
        return *tenant;
    double now = clock_monotonic(), seconds = (double)nanoseconds * 1e-9;
    tenant->cpu_percent = 100 * (seconds - tenant->cpu_seconds) / (now - tenant->time);
    tenant->cpu_seconds = seconds;
    tenant->time = now;
    tenant->resident_bytes = (double)stat.resident_pages * (double)sysconf(_SC_PAGESIZE);
    tenant->is_seen = true;
    return *tenant;
}

static void forget_unseen(struct machine_view *view)
{
    size_t kept = 0;
    ARRAY_EACH (tenant, view->tenants) {
        if (tenant->is_seen) {
            tenant->is_seen = false;
            view->tenants.items[kept++] = *tenant;
        }
    }
    view->tenants.count = kept;
}

static void add_processes(struct machine_view *view, struct sheet *sheet, const json_t *status)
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
    size_t place, index;
    json_t *gpu, *process;
    bool sees_all = true;
    json_array_foreach (json_object_get(status, "gpus"), place, gpu) {
        sees_all &= json_true_at(gpu, "sees_all_processes");
        json_array_foreach (json_object_get(gpu, "processes"), index, process) {
            struct row *row = grid_add_row(grid);
            int pid = json_int_at(process, "pid", 0);
            struct tenant tenant = visit(view, pid);
            put_number(row, (double)place, "%d", json_int_at(gpu, "index", 0));
            put_number(row, pid, "%d", pid);
            put_text(row, tenant.user);
            put_bytes(row, json_number_at(process, "memory_used_bytes"));
            put_number(row, tenant.cpu_percent, "%.0f%%", tenant.cpu_percent);
            put_bytes(row, tenant.resident_bytes);
            put_text(row, json_text_at(process, "name", NULL));
        }
    }
    forget_unseen(view);
    if (!sees_all)
        sheet_note(sheet, "Only root sees all the processes on AMD and Intel GPUs.");
}

static struct quantity total_rate(const struct latest_values *latest_values, enum metric_id metric)
{
    double sum = NAN;
    ARRAY_EACH (level, latest_values->levels[metric])
        if (latest_values_is_fresh(latest_values, metric, level) && !isnan(level->rate))
            sum = fmax(sum, 0) + level->rate;
    struct quantity words = {"-"};
    if (!isnan(sum))
        snprintf(words.text, sizeof(words.text), "%s/s", format_bytes(round(sum)).text);
    return words;
}

static void add_machine(const struct machine_view *view, struct sheet *sheet, const struct latest_values *latest_values,
                        const json_t *status)
{
    struct grid *meters = add_meters(sheet);
    double cpus = json_number_at(status, "cpu_count"), cores = latest_values_cpu_percent(latest_values) / 100 * cpus;
    double used = json_number_at(status, "memory_used_bytes"), total = json_number_at(status, "memory_total_bytes");
    char words[64];
    snprintf(words, sizeof(words), "%.1f of %.0f cores", cores, cpus);
    add_meter(meters, "CPU", cores, cpus, trails_get(&view->trails, latest_values, METRIC_CPU_BUSY, ""), words);
    snprintf(words, sizeof(words), "%s of %s", format_bytes(used).text, format_bytes(total).text);
    add_meter(meters, "Memory", used, total, trails_get(&view->trails, latest_values, METRIC_MEMORY_USED, ""), words);
    sheet_note(sheet, "Disks: %s read, %s written. Network: %s in, %s out.",
               total_rate(latest_values, METRIC_DISK_READ).text, total_rate(latest_values, METRIC_DISK_WRITTEN).text,
               total_rate(latest_values, METRIC_NETWORK_RECEIVED).text,
               total_rate(latest_values, METRIC_NETWORK_SENT).text);
}

static void fill(struct view *base, struct sheet *sheet)
{
    struct machine_view *view = (struct machine_view *)base;
    const struct latest_values *latest_values = watch_lock(view->watch);
    json_t *status = status_of(latest_values);
    trails_note(&view->trails, latest_values);
    sheet->title = xstrdup(json_text_at(status, "host", ""));
    add_machine(view, sheet, latest_values, status);
    add_problem_notes(sheet, NULL, latest_values);
    struct grid *grid = add_gpu_grid(sheet, false);
    struct latest_values_gpus gpus = latest_values_gpus(latest_values);
    ARRAY_EACH (gpu, gpus)
        add_gpu_row(grid, NULL, latest_values, &view->trails, &gpus, gpu);
    watch_unlock(view->watch);
    if (!gpus.count && !json_at(status, "problems/0"))
        sheet_note(sheet, "No GPU was found.");
    add_processes(view, sheet, status);
    free(gpus.items);
    json_decref(status);
}

static bool wait_for_news(struct view *view, struct pollfd *extras, size_t count)
{
    return watch_wait(((struct machine_view *)view)->watch, extras, count);
}

static void close_view(struct view *base)
{
    struct machine_view *view = (struct machine_view *)base;
    watch_free(view->watch);
    trails_free(&view->trails);
    free(view->tenants.items);
    free(view);
}

struct view *machine_view_open(const struct settings *settings, double interval)
{
    struct machine_view *view = xcalloc(1, sizeof(*view));
    view->view = (struct view){wait_for_news, fill, close_view};
    view->watch = watch_new(settings, WATCH_MACHINE, interval, NULL);
    view->trails.step = interval;
    watch_start(view->watch, DRIVER_WAIT_SECONDS);
    return &view->view;
}
