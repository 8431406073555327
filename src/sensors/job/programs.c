#include "sensors/job/programs.h"

#include "base/text.h"

#include <math.h>
#include <stdio.h>

#define MOST_PROGRAMS 64
#define OVERFLOW_NAME "(other programs)"

static int find_or_add(struct programs *programs, struct sensing *sensing, const char *name)
{
    ARRAY_EACH (program, programs->all)
        if (text_equal(program->name, name))
            return (int)(program - programs->all.items);
    if (programs->all.count >= MOST_PROGRAMS && !text_equal(name, OVERFLOW_NAME))
        return find_or_add(programs, sensing, OVERFLOW_NAME);

    char entity[64];
    snprintf(entity, sizeof(entity), "%s/%s", sensor_rank(sensing).text, name);
    struct program *program = ARRAY_PUSH(programs->all);
    text_copy(program->name, sizeof(program->name), name);
    program->cpu_series = readings_series(sensing->readings, METRIC_PROGRAM_CPU, entity);
    program->memory_series = readings_series(sensing->readings, METRIC_PROGRAM_MEMORY, entity);
    program->processes_series = readings_series(sensing->readings, METRIC_PROGRAM_PROCESSES, entity);
    return (int)programs->all.count - 1;
}

void programs_credit(struct programs *programs, struct sensing *sensing, struct member *member)
{
    if (member->program < 0 || !text_equal(member->program_name, member->stat.name)) {
        member->program = find_or_add(programs, sensing, member->stat.name);
        text_copy(member->program_name, sizeof(member->program_name), member->stat.name);
        programs->all.items[member->program].processes++;
    }
    struct program *program = &programs->all.items[member->program];
    double cpu_seconds = fmax((double)member->cpu_nanoseconds * 1e-9, member->cpu_seconds_credited);
    program->cpu_seconds += cpu_seconds - member->cpu_seconds_credited;
    member->cpu_seconds_credited = cpu_seconds;
    program->peak_resident = fmax(program->peak_resident, member->resident);
}

void programs_publish(const struct programs *programs, struct readings *readings)
{
    ARRAY_EACH (program, programs->all) {
        readings_set(readings, program->cpu_series, program->cpu_seconds);
        readings_set(readings, program->processes_series, program->processes);
        if (program->peak_resident > 0)
            readings_set(readings, program->memory_series, program->peak_resident);
    }
}
