/* The GPUs that the job could use. */
#pragma once

#include "model/run.h"
#include "model/summary.h"

#define GPU_MEMORY_HEADROOM 1.2
/* The least that a program takes when it opens a GPU. */
#define GPU_CONTEXT_BYTES (100.0 * 1024 * 1024)
/* Of a record that names none. */
#define GPU_FIRST_VENDOR "NVIDIA"
#define GPU_ONLY_THE_CHIP "the driver meters the GPU's chip, and not the rest of its card"
#define GPU_SHARED_METER "its part, by use, of a meter that also has the other die"
#define GPU_SLEPT "the GPU was asleep, and reading it would have woken it"

/* Walks the records of the GPUs that the job could see. `gpu->id` names each one's series, and is mostly its UUID. */
#define GPU_EACH(gpu_, node)                        \
    ARRAY_EACH (gpu_, (node)->typed_records.of.gpu) \
        if ((gpu_)->visible)

/* It never gives NULL: gpu_record_of(node, uuid)->integrated. */
static inline const struct gpu_record *gpu_record_of(const struct node *node, const char *uuid)
{
    return RECORD_GET(&node->typed_records, gpu, uuid);
}

/* OLD: use GPU_EACH. Walks a node's GPUs: start `cursor` at NULL, and stop at NULL. Returns the UUID, and the record
 * through `record`. */
const char *gpu_next(const struct node *node, void **cursor, const json_t **record);
double gpu_peak(const struct node *node, enum metric_id metric, const char *uuid);
/* OLD: use gpu_record_of. Whether the GPU's record has this field, and it is true. */
bool gpu_has(const struct node *node, const char *uuid, const char *field);
/* A value made from the GPU's readings, with all that applies to it. */
struct figure gpu_reading(const struct node *node, const char *uuid, double value);
/* For an integrated GPU it is empty, and so adds nothing to a sum: the processor's meter covers it. */
struct figure gpu_joules(const struct node *node, const char *uuid);
/* Over the time in which the GPU was read. NAN without readings of its power. */
double gpu_mean_watts(const struct node *node, const char *uuid);
/* The time that gpu_joules stands for, which lacks the gaps. Dividing by it gives the mean power. */
double gpu_metered_seconds(const struct node *node, const char *uuid);
/* Where gpu_joules comes from: METRIC_GPU_ENERGY, or else METRIC_GPU_POWER. */
enum metric_id gpu_meter(const struct node *node, const char *uuid);
/* The part of the board that the job has: 1, except under MIG. */
double gpu_board_share(const struct node *node, const char *uuid);
/* The least of the usual sizes that holds the peak with headroom, if that is smaller than this card; else NAN. */
double gpu_smaller_card_gib(double peak_bytes, double total_bytes);
/* Partial if a driver failed before it listed its GPUs, or could not open one. */
struct figure gpu_trust_list(const struct node *node, struct figure figure);
/* Appends the node's GPUs to "gpus". */
void gpu_figures_put(struct section root, const struct node *node);
