/* The job's CPU time and memory by program name. */
#pragma once

#include "sensors/job/member.h"
#include "sensors/sensor.h"

struct program {
    char name[PROCESS_NAME_SIZE];
    double cpu_seconds, peak_resident;
    int processes;
    int cpu_series, memory_series, processes_series;
};

struct programs {
    ARRAY(struct program) all;
};

/* Credits a process's program with what it has used since the last call. */
void programs_credit(struct programs *programs, struct sensing *sensing, struct member *member);
void programs_publish(const struct programs *programs, struct readings *readings);
