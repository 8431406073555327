#include "analysis/programs.h"

#include "base/json.h"
#include "base/text.h"
#include "model/records.h"

#include <math.h>
#include <string.h>

#define MAX_PROGRAMS_LISTED 20
#define MAX_LEFT_RUNNING_LISTED 32

static struct program_row *row_named(struct program_rows *rows, const char *name)
{
    ARRAY_EACH (row, *rows)
        if (text_equal(row->name, name))
            return row;
    *ARRAY_PUSH(*rows) = (struct program_row){.name = xstrdup(name), .peak_memory = NAN};
    return &rows->items[rows->count - 1];
}

void program_rows_of_node(struct program_rows *rows, const struct node *node)
{
    size_t cursor = 0;
    for (const struct series *cpu; (cpu = node_next_series(node, METRIC_PROGRAM_CPU, &cursor));) {
        struct program_row *row = row_named(rows, entity_name(cpu->entity));
        row->cpu_seconds += series_total(cpu);
        row->processes += series_peak(node_series(node, METRIC_PROGRAM_PROCESSES, cpu->entity));
        row->peak_memory = fmax(row->peak_memory, series_peak(node_series(node, METRIC_PROGRAM_MEMORY, cpu->entity)));
    }
}

void program_rows_join(struct program_rows *rows, const struct program_rows *more)
{
    ARRAY_EACH (other, *more) {
        struct program_row *row = row_named(rows, other->name);
        row->cpu_seconds += other->cpu_seconds;
        row->processes += other->processes;
        row->peak_memory = fmax(row->peak_memory, other->peak_memory);
    }
}

void program_rows_free(struct program_rows *rows)
{
    ARRAY_EACH (row, *rows)
        free(row->name);
    free(rows->items);
}

static int heaviest_first(const void *a, const void *b)
{
    const struct program_row *left = a, *right = b;
    if (left->cpu_seconds != right->cpu_seconds)
        return left->cpu_seconds > right->cpu_seconds ? -1 : 1;
    return strcmp(left->name, right->name);
}

static void put_programs(struct section root, struct program_rows rows)
{
    if (rows.count)
        qsort(rows.items, rows.count, sizeof(*rows.items), heaviest_first);
    json_child_array(root.object, "programs");
    struct figure total = summary_figure(root.summary, "/job/cpu_seconds");
    double credited = 0;
    for (size_t i = 0; i < rows.count; i++) {
        credited += rows.items[i].cpu_seconds;
        if (i >= MAX_PROGRAMS_LISTED)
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
}

struct left_process {
    const char *host;
    const json_t *record;
    size_t order;
};

static int busiest_first(const void *a, const void *b)
{
    const struct left_process *left = a, *right = b;
    double more =
        fmax(json_number_at(right->record, "cpu_seconds"), 0) - fmax(json_number_at(left->record, "cpu_seconds"), 0);
    return more > 0 ? 1 : more < 0 ? -1 : (left->order > right->order) - (left->order < right->order);
}

static void put_left_running(struct section root, const struct run *run)
{
    ARRAY(struct left_process) all = {0};
    json_t *listed = json_child_array(root.object, "left_running"), *remainder, *process;
    double count = 0;
    ARRAY_EACH (node, run->nodes) {
        const char *rank;
        size_t index;
        json_object_foreach (records_of(node->records, RECORD_REMAINDER), rank, remainder) {
            count += json_int_at(remainder, "left_running_count", 0);
            json_array_foreach (json_object_get(remainder, "left_running"), index, process) {
                struct left_process found = {node->host, process, all.count};
                *ARRAY_PUSH(all) = found;
            }
        }
    }
    if (all.count)
        qsort(all.items, all.count, sizeof(*all.items), busiest_first);
    for (size_t i = 0; i < all.count && i < MAX_LEFT_RUNNING_LISTED; i++)
        json_array_append_new(listed, json_pack("{sosiso}", "host", json_text(all.items[i].host), "pid",
                                                json_int_at(all.items[i].record, "pid", 0), "name",
                                                json_text(json_text_at(all.items[i].record, "name", "?"))));
    json_put_number(json_child_object(root.object, "job"), "left_running_count", count);
    free(all.items);
}

void programs_put(struct section root, struct program_rows *rows, const struct run *run)
{
    put_programs(root, *rows);
    put_left_running(root, run);
}
