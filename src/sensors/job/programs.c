#include "sensors/job/programs.h"

#include "base/text.h"

#include <math.h>
#include <stdio.h>

#define FIRST_PROGRAMS 64
#define MAX_WITHOUT_SERIES 256
/* This is more than a summary lists. */
#define HEAVIEST_PROGRAMS 32
/* The margin raises the bar geometrically, which bounds the number of series however long the job runs. */
#define ENTRY_MARGIN 1.25
#define OTHERS_NAME "(other programs)"

static void add_to_others(struct programs *programs, const struct program *program)
{
    programs->others.cpu_seconds += program->cpu_seconds;
    programs->others.peak_resident = fmax(programs->others.peak_resident, program->peak_resident);
    programs->others.processes += program->processes;
}

static double weight_of(const struct program *program)
{
    return program->head_start + program->cpu_seconds;
}

static int find_or_add(struct programs *programs, const char *name)
{
    struct program *lightest = NULL, added = {0};
    ARRAY_EACH (program, programs->all) {
        if (text_equal(program->name, name))
            return (int)(program - programs->all.items);
        if (!program->has_series && (!lightest || weight_of(program) < weight_of(lightest)))
            lightest = program;
    }
    text_copy(added.name, sizeof(added.name), name);
    if (!lightest || programs->all.count - programs->with_series < MAX_WITHOUT_SERIES) {
        *ARRAY_PUSH(programs->all) = added;
        return (int)programs->all.count - 1;
    }
    add_to_others(programs, lightest);
    added.head_start = weight_of(lightest);
    *lightest = added;
    return (int)(lightest - programs->all.items);
}

void programs_credit(struct programs *programs, struct job_process *process)
{
    if (process->program < 0 || !text_equal(programs->all.items[process->program].name, process->stat.name)) {
        process->program = find_or_add(programs, process->stat.name);
        text_copy(process->program_name, sizeof(process->program_name), process->stat.name);
        programs->all.items[process->program].processes++;
    }
    struct program *program = &programs->all.items[process->program];
    double used = fmax((double)process->cpu_nanoseconds * 1e-9 - process->cpu_seconds_credited, 0);
    program->cpu_seconds += used;
    programs->cpu_seconds += used;
    process->cpu_seconds_credited += used;
    programs_note_peak(programs, process, process->resident);
}

void programs_note_peak(struct programs *programs, const struct job_process *process, double bytes)
{
    struct program *program = process->program < 0 ? NULL : &programs->all.items[process->program];
    if (program && text_equal(program->name, process->stat.name))
        program->peak_resident = fmax(program->peak_resident, bytes);
}

void programs_forget_cpu(struct programs *programs)
{
    ARRAY_EACH (program, programs->all)
        program->cpu_seconds = program->head_start = 0;
    programs->others.cpu_seconds = programs->cpu_seconds = 0;
}

static void open_series(struct program *program, struct sensing *sensing, const char *name)
{
    char entity[64];
    snprintf(entity, sizeof(entity), "%s/%s", sensor_rank(sensing).text, name);
    program->cpu_series = readings_series(sensing->readings, METRIC_PROGRAM_CPU, entity);
    program->memory_series = readings_series(sensing->readings, METRIC_PROGRAM_MEMORY, entity);
    program->processes_series = readings_series(sensing->readings, METRIC_PROGRAM_PROCESSES, entity);
    program->has_series = true;
}

static bool is_among_heaviest(const struct programs *programs, const struct program *program, double margin)
{
    int heavier = 0;
    ARRAY_EACH (other, programs->all) {
        double needed = other->cpu_seconds * (other->has_series ? margin : 1);
        if (other != program && program->cpu_seconds <= needed && ++heavier == HEAVIEST_PROGRAMS)
            return false;
    }
    return true;
}

static void publish(const struct program *program, struct readings *readings)
{
    readings_set(readings, program->cpu_series, program->cpu_seconds);
    readings_set(readings, program->processes_series, program->processes);
    if (program->peak_resident > 0)
        readings_set(readings, program->memory_series, program->peak_resident);
}

void programs_publish(struct programs *programs, struct sensing *sensing, bool is_final)
{
    ARRAY_EACH (program, programs->all) {
        if (!program->has_series && (programs->with_series < FIRST_PROGRAMS ||
                                     is_among_heaviest(programs, program, is_final ? 1 : ENTRY_MARGIN))) {
            open_series(program, sensing, program->name);
            programs->with_series++;
        }
        if (program->has_series)
            publish(program, sensing->readings);
        else if (is_final)
            add_to_others(programs, program);
    }
    if (programs->others.processes && !programs->others.has_series)
        open_series(&programs->others, sensing, OTHERS_NAME);
    if (programs->others.has_series)
        publish(&programs->others, sensing->readings);
}
