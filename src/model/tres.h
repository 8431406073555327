/* Slurm's lists of trackable resources, such as "cpu=4,gres/gpu:a100=2". A NULL list is an empty one. */
#pragma once

#include "base/buffer.h"
#include "base/units.h"

#include <stdbool.h>

/* No advice asks for less on a node. */
#define SLURM_LEAST_MEMORY_BYTES (256 * MIB)

struct tres_gpus {
    double count;   /* It is NAN if the list has no GPUs. */
    char type[128]; /* It is empty if the list names no type, or several. */
    bool has_several_types;
};

struct tres_gpus tres_gpus(const char *list);
/* Reads the value of an option such as --gpus, which is "2" or "a100:2". */
struct tres_gpus tres_gpus_of_option(const char *value);
/* Returns what this process's variables say that each task asked for. */
struct tres_gpus tres_gpus_per_task(void);
bool tres_has_cpus(const char *list);
/* Appends each item that is neither CPUs nor GPUs, after a comma. --gres takes them without their "gres/". */
void tres_append_others(struct buffer *out, const char *list, bool keeps_prefix);
