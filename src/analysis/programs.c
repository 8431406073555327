#include "analysis/programs.h"

#include "analysis/join.h"
#include "base/sort.h"
#include "base/text.h"

#include <math.h>
#include <string.h>

#define MAX_PROGRAMS_LISTED 20
#define MAX_LEFT_RUNNING_LISTED 32
#define UNSEEN "it ended before a sample saw it"

static void add(struct program_rows *rows, const struct summary_program *more)
{
    size_t place = text_index_add(&rows->places, more->name, rows->all.count);
    if (place == rows->all.count) {
        summary_program_copy(ARRAY_PUSH(rows->all), more);
        return;
    }
    struct summary_program *program = &rows->all.items[place];
    join_part(summary_program_type(), program, &(struct joined_parts){1}, (struct join_input){more});
    /* The peak is that of the processes that samples saw, so one that none saw does not make it partial. */
    program->peak_memory_bytes = figure_or(program->peak_memory_bytes.value, UNSEEN);
}

void program_rows_of_node(struct program_rows *rows, const struct node *node)
{
    size_t cursor = 0;
    for (const struct series *cpu; (cpu = node_next_series(node, METRIC_PROGRAM_CPU, &cursor));) {
        struct summary_program program;
        summary_program_init(&program);
        text_set(&program.name, entity_name(cpu->entity));
        program.cpu_seconds = series_total(cpu);
        program.processes = series_peak(node_series(node, METRIC_PROGRAM_PROCESSES, cpu->entity));
        program.peak_memory_bytes =
            figure_or(series_peak(node_series(node, METRIC_PROGRAM_MEMORY, cpu->entity)), UNSEEN);
        add(rows, &program);
        summary_program_free(&program);
    }
}

void program_rows_join(struct program_rows *rows, const struct program_rows *more)
{
    ARRAY_EACH (program, more->all)
        add(rows, program);
}

static int heaviest_first(const void *a, const void *b)
{
    const struct summary_program *left = a, *right = b;
    if (left->cpu_seconds != right->cpu_seconds)
        return left->cpu_seconds > right->cpu_seconds ? -1 : 1;
    return strcmp(left->name, right->name);
}

void program_rows_finish(struct program_rows *rows, struct summary *summary)
{
    ARRAY_SORT_STABLY(rows->all, heaviest_first);
    double credited = 0;
    ARRAY_EACH (program, rows->all) {
        credited += program->cpu_seconds;
        if (summary->programs.count < MAX_PROGRAMS_LISTED)
            summary_program_copy(ARRAY_PUSH(summary->programs), program);
    }
    struct figure total = summary->job.cpu_seconds;
    summary->job.unsampled_cpu_seconds = figure_derive(total, fmax(total.value - credited, 0));
}

void program_rows_free(struct program_rows *rows)
{
    ARRAY_EACH (program, rows->all)
        summary_program_free(program);
    free(rows->all.items);
    text_index_free(&rows->places);
}

struct left_process {
    const char *host;
    const struct living_process *process;
};

static int busiest_first(const void *a, const void *b)
{
    const struct left_process *left = a, *right = b;
    double more = fmax(right->process->cpu_seconds, 0) - fmax(left->process->cpu_seconds, 0);
    return (more > 0) - (more < 0);
}

void programs_list_left_running(struct summary *summary, const struct run *run)
{
    ARRAY(struct left_process) all = {0};
    summary->job.left_running_count = 0;
    ARRAY_EACH (node, run->nodes) {
        ARRAY_EACH (remainder, node->records.of.remainder) {
            /* Without a second look, as when the recorder was killed, those at the command's end are named. */
            const struct outlived_record *later = RECORD_GET(&node->records, outlived, remainder->id);
            const struct living_process *named = later->exists ? later->processes.items : remainder->left_running.items;
            size_t count = later->exists ? later->processes.count : remainder->left_running.count;
            summary->job.left_running_count +=
                integer_or(integer_of(later->exists ? later->count : remainder->left_running_count), 0);
            for (size_t i = 0; i < count; i++)
                *ARRAY_PUSH(all) = (struct left_process){node->host, &named[i]};
        }
    }
    ARRAY_SORT_STABLY(all, busiest_first);
    for (size_t i = 0; i < all.count && i < MAX_LEFT_RUNNING_LISTED; i++) {
        struct summary_left_running *listed = summary_left_running_init(ARRAY_PUSH(summary->left_running));
        text_set(&listed->host, all.items[i].host);
        listed->pid = integer_or(all.items[i].process->pid, 0);
        text_set(&listed->name, text_or(all.items[i].process->name, "?"));
    }
    free(all.items);
}
