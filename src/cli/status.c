#include "base/table.h"
#include "base/text.h"
#include "base/units.h"
#include "command/command.h"
#include "fleet/local_status.h"
#include "fleet/watch.h"
#include "model/object_io.h"

#include <math.h>
#include <stdio.h>

/* Without persistence mode, a driver takes seconds to start. */
#define DRIVER_WAIT_SECONDS 10.0

static struct quantity whole(double value, const char *unit)
{
    return format_whole(value, unit, "unknown");
}

/* `largest` is the largest size in the column, or 0 outside a table. */
static struct quantity used_of_total(double used, double total, double largest)
{
    struct quantity words = format_beside(SCALE_BYTES, used, largest);
    if (!isnan(total))
        snprintf(words.text, sizeof(words.text), "%s of %s", format_beside(SCALE_BYTES, used, largest).text,
                 format_beside(SCALE_BYTES, total, largest).text);
    return words;
}

static void append_machine(struct buffer *out, const struct machine_status *status)
{
    buffer_printf(out, "%s: CPU %s of %s cores, memory %s", status->host, whole(status->cpu_percent, "%").text,
                  whole(status->cpu_count, "").text,
                  used_of_total(status->memory_used_bytes, status->memory_total_bytes, 0).text);
}

static void print_and_free(struct buffer *line)
{
    text_make_printable(line->data);
    puts(line->data);
    buffer_free(line);
}

static void print_line(const struct machine_status *status)
{
    struct buffer line = {0};
    append_machine(&line, status);
    ARRAY_EACH (gpu, status->gpus) {
        buffer_printf(&line, " | %s GPU %d: ", text_or(gpu->vendor, ""), status_gpu_index(gpu));
        if (status_gpu_state(gpu) != GPU_OK) {
            buffer_add(&line, gpu->state);
            continue;
        }
        buffer_printf(&line, "%s, %s, %s, %s", whole(gpu->utilization_percent, "%").text,
                      used_of_total(gpu->memory_used_bytes, gpu->memory_total_bytes, 0).text,
                      whole(gpu->temperature_celsius, " C").text, whole(gpu->power_watts, " W").text);
        if (gpu->nvlink_peers.count)
            buffer_add(&line, ", NVLink to ");
        status_append_peers(&line, status, gpu);
    }
    ARRAY_EACH (problem, status->problems)
        buffer_printf(&line, " | %s", text_or(problem->reason, ""));
    print_and_free(&line);
}

static void print_gpus(const struct machine_status *status)
{
    struct table *table =
        table_new((const char *const[]){">GPU", "NAME", ">USE", ">VRAM", ">TEMP", ">POWER", "NVLINK", "STATE", NULL});
    double largest = 0;
    ARRAY_EACH (gpu, status->gpus)
        largest = fmax(largest, fmax(gpu->memory_used_bytes, gpu->memory_total_bytes));
    ARRAY_EACH (gpu, status->gpus) {
        struct buffer peers = {0};
        status_append_peers(&peers, status, gpu);
        table_add_row(
            table, (const char *const[]){whole(gpu->index, "").text, text_or(gpu->name, "unknown"),
                                         whole(gpu->utilization_percent, "%").text,
                                         used_of_total(gpu->memory_used_bytes, gpu->memory_total_bytes, largest).text,
                                         whole(gpu->temperature_celsius, " C").text, whole(gpu->power_watts, " W").text,
                                         peers.size ? peers.data : "-", gpu->state});
        buffer_free(&peers);
    }
    putchar('\n');
    table_print_and_free(table, stdout);
}

static void print_processes(const struct machine_status *status)
{
    struct table *table = NULL;
    double largest = 0;
    ARRAY_EACH (gpu, status->gpus)
        ARRAY_EACH (process, gpu->processes)
            largest = fmax(largest, process->memory_used_bytes);
    ARRAY_EACH (gpu, status->gpus) {
        ARRAY_EACH (process, gpu->processes) {
            table = table ? table : table_new((const char *const[]){">GPU", ">PID", ">VRAM", "PROCESS", NULL});
            table_add_row(table,
                          (const char *const[]){whole(gpu->index, "").text, whole(number_of(process->pid), "").text,
                                                format_beside(SCALE_BYTES, process->memory_used_bytes, largest).text,
                                                text_or(process->name, "unknown")});
        }
    }
    if (table) {
        putchar('\n');
        table_print_and_free(table, stdout);
    }
}

static void print_text(const struct machine_status *status)
{
    struct buffer line = {0};
    append_machine(&line, status);
    print_and_free(&line);
    if (status->gpus.count)
        print_gpus(status);
    else if (!status->problems.count)
        puts("No GPU was found.");
    print_processes(status);
    ARRAY_EACH (problem, status->problems) {
        text_append_wrapped(&line, "Problem: ", text_or(problem->reason, ""));
        if (problem->fix)
            text_append_wrapped(&line, "    Fix: ", problem->fix);
    }
    fputs(buffer_text(&line), stdout);
    buffer_free(&line);
}

static int show_status(struct invocation *invocation)
{
    const char *format = invocation_flag(invocation, "format");
    struct watch *watch = watch_new(&invocation->settings, WATCH_STATUS, 1, NULL);
    watch_start(watch, DRIVER_WAIT_SECONDS);
    struct machine_status status = status_of(watch_lock(watch));
    watch_unlock(watch);
    if (text_equal(format, "json"))
        object_print_json(machine_status_type(), &status);
    else
        (text_equal(format, "line") ? print_line : print_text)(&status);
    machine_status_free(&status);
    watch_free(watch);
    return 0;
}

const struct command status_command = {
    .name = "status",
    .summary = "show this machine's CPU, memory and GPUs now",
    .description =
        "Looks for 0.2 s, and shows every NVIDIA, AMD and Intel GPU with the processes on it, whatever "
        "CUDA_VISIBLE_DEVICES says. A driver that fails is listed as a problem, and the exit status stays 0.",
    .examples = "  jobmeter status\n"
                "  jobmeter status --format json | jq '.gpus[].memory_used_bytes'\n",
    .flags = (const struct flag[]){{"format", 'f', "text|json|line", "form of the status (default: text)"}, {NULL}},
    .setting_groups = SETTINGS_ROOTS,
    .run = show_status,
};
