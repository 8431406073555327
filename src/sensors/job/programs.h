/* The job's CPU time and memory by program name.
 *
 * A series cannot be taken back once it is recorded. So after the first names, a program is only tallied here until it
 * is among the heaviest. What is still light at the end, or has to make way, is recorded as "(other programs)". */
#pragma once

#include "sensors/job/process.h"
#include "sensors/sensor.h"

struct program {
    char name[PROCESS_NAME_SIZE];
    double cpu_seconds, peak_resident;
    /* This is the weight of the program that it replaced, so that a new program is not the next to go. */
    double head_start;
    int processes;
    bool has_series;
    int cpu_series, memory_series, processes_series;
};

struct programs {
    ARRAY(struct program) all;
    size_t with_series;
    struct program others;
    double cpu_seconds; /* This is the sum of all that has been credited. */
};

/* Credits a process's program with what it has used since the last call. */
void programs_credit(struct programs *programs, struct job_process *process);
void programs_note_peak(struct programs *programs, const struct job_process *process, double bytes);
void programs_forget_cpu(struct programs *programs);
void programs_publish(struct programs *programs, struct sensing *sensing, bool is_final);
