#include "base/cpus.h"

#include "base/scan.h"

#include <string.h>

int cpus_of(pid_t thread, struct cpus *cpus)
{
    if (sched_getaffinity(thread, sizeof(cpus->sets), cpus->sets) < 0)
        *cpus = (struct cpus){0};
    return cpus_count(cpus);
}

int cpus_count(const struct cpus *cpus)
{
    return CPU_COUNT_S(sizeof(cpus->sets), cpus->sets);
}

bool cpus_has(const struct cpus *cpus, int cpu)
{
    return cpu < MAX_CPUS && CPU_ISSET((size_t)cpu % CPU_SETSIZE, &cpus->sets[cpu / CPU_SETSIZE]);
}

void cpus_add_all(struct cpus *cpus, const struct cpus *more)
{
    for (int i = 0; i < MAX_CPUS / CPU_SETSIZE; i++)
        CPU_OR(&cpus->sets[i], &cpus->sets[i], &more->sets[i]);
}

void cpus_append_list(struct buffer *out, const struct cpus *cpus)
{
    const char *separator = "";
    for (int cpu = 0, left = cpus_count(cpus); left > 0; cpu++) {
        if (!cpus_has(cpus, cpu))
            continue;
        int first = cpu;
        while (cpus_has(cpus, cpu + 1))
            cpu++;
        buffer_printf(out, "%s%d", separator, first);
        if (cpu > first)
            buffer_printf(out, "-%d", cpu);
        left -= cpu - first + 1;
        separator = ",";
    }
}

void cpus_allow_all(void)
{
    struct cpus all;
    memset(&all, 0xff, sizeof(all));
    sched_setaffinity(0, sizeof(all), all.sets);
}

bool cpus_add_list(struct cpus *cpus, const char *list)
{
    for (uint64_t first, last; list && scan_u64(&list, &first); list++) {
        last = first;
        if (*list == '-') {
            list++;
            if (!scan_u64(&list, &last))
                return false;
        }
        for (uint64_t cpu = first; cpu <= last && cpu < MAX_CPUS; cpu++)
            CPU_SET(cpu % CPU_SETSIZE, &cpus->sets[cpu / CPU_SETSIZE]);
        if (*list != ',')
            return !*list;
    }
    return false;
}
