/* The table of the job's heaviest programs, and the processes that it left running. */
#include "analysis/job_figures.h"

#include "base/json.h"
#include "base/text.h"
#include "model/records.h"

#include <math.h>
#include <string.h>

#define MOST_PROGRAMS_LISTED 20

struct program_row {
    const char *name;
    double cpu_seconds, peak_memory, processes;
};

struct program_rows {
    struct program_row *items;
    size_t count, capacity;
};

static struct program_row *row_named(struct program_rows *rows, const char *name)
{
    ARRAY_EACH (row, *rows)
        if (text_equal(row->name, name))
            return row;
    *ARRAY_PUSH(*rows) = (struct program_row){.name = name, .peak_memory = NAN};
    return &rows->items[rows->count - 1];
}

static void add_node(struct program_rows *rows, const struct node *node)
{
    size_t cursor = 0;
    for (const struct series *cpu; (cpu = node_next_series(node, METRIC_PROGRAM_CPU, &cursor));) {
        struct program_row *row = row_named(rows, entity_name(cpu->entity));
        row->cpu_seconds += series_total(cpu);
        row->processes += series_peak(node_series(node, METRIC_PROGRAM_PROCESSES, cpu->entity));
        row->peak_memory = fmax(row->peak_memory, series_peak(node_series(node, METRIC_PROGRAM_MEMORY, cpu->entity)));
    }
}

static int heaviest_first(const void *a, const void *b)
{
    const struct program_row *left = a, *right = b;
    if (left->cpu_seconds != right->cpu_seconds)
        return left->cpu_seconds > right->cpu_seconds ? -1 : 1;
    return strcmp(left->name, right->name);
}

static void put_programs(struct section root, const struct run *run)
{
    struct program_rows rows = {0};
    ARRAY_EACH (node, run->nodes)
        add_node(&rows, node);
    if (rows.count)
        qsort(rows.items, rows.count, sizeof(*rows.items), heaviest_first);
    json_child_array(root.object, "programs");
    struct figure total = summary_figure(root.summary, "/job/cpu_seconds");
    double credited = 0;
    for (size_t i = 0; i < rows.count; i++) {
        credited += rows.items[i].cpu_seconds;
        if (i >= MOST_PROGRAMS_LISTED)
            continue;
        struct section program = section_append(root, "programs");
        json_put_text(program.object, "name", rows.items[i].name);
        json_put_number(program.object, "cpu_seconds", rows.items[i].cpu_seconds);
        json_put_number(program.object, "processes", rows.items[i].processes);
        section_put(program, "peak_memory_bytes",
                    figure_or(rows.items[i].peak_memory, "it ended before a sample saw it"));
    }
    section_put(section_child(root, "job"), "unsampled_cpu_seconds",
                figure_derive(total, fmax(total.value - credited, 0)));
    free(rows.items);
}

void job_processes_put(struct section root, const struct run *run)
{
    put_programs(root, run);
    json_t *left_running = json_child_array(root.object, "left_running"), *remainder, *process;
    double count = 0;
    ARRAY_EACH (node, run->nodes) {
        const char *rank;
        size_t index;
        json_object_foreach (records_of(node->records, RECORD_REMAINDER), rank, remainder) {
            count += json_int_at(remainder, "left_running_count", 0);
            json_array_foreach (json_object_get(remainder, "left_running"), index, process)
                json_array_append_new(left_running, json_pack("{sosiso}", "host", json_text(node->host), "pid",
                                                              json_int_at(process, "pid", 0), "name",
                                                              json_text(json_text_at(process, "name", "?"))));
        }
    }
    json_put_number(json_child_object(root.object, "job"), "left_running_count", count);
}
