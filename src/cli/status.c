#include "fleet/status.h"
#include "base/json.h"
#include "base/table.h"
#include "base/text.h"
#include "base/units.h"
#include "command/command.h"
#include "fleet/watch.h"

#include <math.h>
#include <stdio.h>

/* Without persistence mode, a driver takes seconds to start. */
#define DRIVER_WAIT_SECONDS 10.0

static struct quantity whole(const json_t *object, const char *key, const char *unit)
{
    return format_whole(json_number_at(object, key), unit, "unknown");
}

static struct quantity memory_of(const json_t *object)
{
    struct quantity words, used = format_bytes(json_number_at(object, "memory_used_bytes"));
    double total = json_number_at(object, "memory_total_bytes");
    if (isnan(total))
        return used;
    snprintf(words.text, sizeof(words.text), "%s of %s", used.text, format_bytes(total).text);
    return words;
}

static void append_machine(struct buffer *out, const json_t *status)
{
    buffer_printf(out, "%s: CPU %s of %s cores, memory %s", json_text_at(status, "host", ""),
                  whole(status, "cpu_percent", "%").text, whole(status, "cpu_count", "").text, memory_of(status).text);
}

static void print_and_free(struct buffer *line)
{
    text_make_printable(line->data);
    puts(line->data);
    buffer_free(line);
}

static void print_line(const json_t *status, const struct latest_values_gpus *gpus)
{
    struct buffer line = {0};
    size_t index;
    json_t *gpu, *problem;
    append_machine(&line, status);
    json_array_foreach (json_object_get(status, "gpus"), index, gpu) {
        buffer_printf(&line, " | %s GPU %d: ", json_text_at(gpu, "vendor", ""), json_int_at(gpu, "index", 0));
        if (!text_equal(json_text_at(gpu, "state", ""), "ok")) {
            buffer_add(&line, json_text_at(gpu, "state", ""));
            continue;
        }
        buffer_printf(&line, "%s, %s, %s, %s", whole(gpu, "utilization_percent", "%").text, memory_of(gpu).text,
                      whole(gpu, "temperature_celsius", " C").text, whole(gpu, "power_watts", " W").text);
        if (json_at(gpu, "nvlink_peers/0"))
            buffer_add(&line, ", NVLink to ");
        latest_values_gpu_append_peers(&line, gpus, &gpus->items[index]);
    }
    json_array_foreach (json_object_get(status, "problems"), index, problem)
        buffer_printf(&line, " | %s", json_text_at(problem, "reason", ""));
    print_and_free(&line);
}

static void print_gpus(const json_t *status, const struct latest_values_gpus *gpus)
{
    struct table *table =
        table_new((const char *const[]){">GPU", "NAME", ">USE", ">VRAM", ">TEMP", ">POWER", "NVLINK", "STATE", NULL});
    size_t index;
    json_t *gpu;
    json_array_foreach (json_object_get(status, "gpus"), index, gpu) {
        struct buffer peers = {0};
        latest_values_gpu_append_peers(&peers, gpus, &gpus->items[index]);
        table_add_row(table, (const char *const[]){whole(gpu, "index", "").text, json_text_at(gpu, "name", "unknown"),
                                                   whole(gpu, "utilization_percent", "%").text, memory_of(gpu).text,
                                                   whole(gpu, "temperature_celsius", " C").text,
                                                   whole(gpu, "power_watts", " W").text, peers.size ? peers.data : "-",
                                                   json_text_at(gpu, "state", "")});
        buffer_free(&peers);
    }
    putchar('\n');
    table_print_and_free(table, stdout);
}

static void print_processes(const json_t *status)
{
    struct table *table = NULL;
    size_t index, place;
    json_t *gpu, *process;
    json_array_foreach (json_object_get(status, "gpus"), index, gpu) {
        json_array_foreach (json_object_get(gpu, "processes"), place, process) {
            table = table ? table : table_new((const char *const[]){">GPU", ">PID", ">VRAM", "PROCESS", NULL});
            table_add_row(table,
                          (const char *const[]){whole(gpu, "index", "").text, whole(process, "pid", "").text,
                                                memory_of(process).text, json_text_at(process, "name", "unknown")});
        }
    }
    if (table) {
        putchar('\n');
        table_print_and_free(table, stdout);
    }
}

static void print_text(const json_t *status, const struct latest_values_gpus *gpus)
{
    struct buffer line = {0};
    size_t index;
    json_t *problem;
    append_machine(&line, status);
    print_and_free(&line);
    if (json_at(status, "gpus/0"))
        print_gpus(status, gpus);
    else if (!json_at(status, "problems/0"))
        puts("No GPU was found.");
    print_processes(status);
    json_array_foreach (json_object_get(status, "problems"), index, problem) {
        text_append_wrapped(&line, "Problem: ", json_text_at(problem, "reason", ""));
        if (json_text_at(problem, "fix", NULL))
            text_append_wrapped(&line, "    Fix: ", json_text_at(problem, "fix", NULL));
    }
    fputs(buffer_text(&line), stdout);
    buffer_free(&line);
}

static int show_status(struct invocation *invocation)
{
    const char *format = invocation_flag(invocation, "format");
    struct watch *watch = watch_new(&invocation->settings, WATCH_STATUS, 1, NULL);
    watch_start(watch, DRIVER_WAIT_SECONDS);
    const struct latest_values *latest_values = watch_lock(watch);
    struct latest_values_gpus gpus = latest_values_gpus(latest_values);
    json_t *status = status_of(latest_values);
    if (text_equal(format, "json"))
        json_print(status);
    else
        (text_equal(format, "line") ? print_line : print_text)(status, &gpus);
    json_decref(status);
    free(gpus.items);
    watch_unlock(watch);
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
