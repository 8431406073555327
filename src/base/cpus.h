/* Sets of CPUs, larger than glibc's 1024. */
#pragma once

#include "base/buffer.h"

#include <sched.h>
#include <stdbool.h>

#define MAX_CPUS 8192

struct cpus {
    cpu_set_t sets[MAX_CPUS / CPU_SETSIZE];
};

/* Reads the affinity of a thread (0 for this one). Returns how many CPUs that is, or 0 if it is gone. */
int cpus_of(pid_t thread, struct cpus *cpus);
/* Frees this process from any binding. Its cgroup's cpuset still holds. */
void cpus_allow_all(void);
int cpus_count(const struct cpus *cpus);
bool cpus_has(const struct cpus *cpus, int cpu);
void cpus_add_all(struct cpus *cpus, const struct cpus *more);
/* Appends the set as the kernel writes it: "0-3,8". */
void cpus_append_list(struct buffer *out, const struct cpus *cpus);
/* Adds the CPUs of a list such as "0-3,8". Returns false if the list is malformed. */
bool cpus_add_list(struct cpus *cpus, const char *list);
