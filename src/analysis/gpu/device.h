/* A node's GPUs: their records, and the facts about each that the rest of this folder builds on. */
#pragma once

#include "model/run.h"

#define GPU_MEMORY_HEADROOM 1.2
/* A program takes at least this much when it opens a GPU. */
#define GPU_CONTEXT_BYTES (100.0 * 1024 * 1024)
/* An energy counter and the power readings may differ by this share. */
#define GPU_METERS_TOLERANCE 0.2
#define GPU_ONLY_THE_CHIP "the driver meters the GPU's chip, and not the rest of its card"
#define GPU_SHARED_METER "its part, by use, of a meter that also has the other die"
#define GPU_SLEPT "the GPU was asleep, and reading it would have woken it"

/* Walks the records of the GPUs that the job could see. `gpu->id` names each one's series, and is mostly its UUID. */
#define GPU_EACH(gpu_, node)                  \
    ARRAY_EACH (gpu_, (node)->records.of.gpu) \
        if ((gpu_)->visible)

/* It never gives NULL: gpu_record_of(node, uuid)->integrated. */
static inline const struct gpu_record *gpu_record_of(const struct node *node, const char *uuid)
{
    return RECORD_GET(&node->records, gpu, uuid);
}

double gpu_peak(const struct node *node, enum metric_id metric, const char *uuid);
/* Gives a value that was made from the GPU's readings the quality that those have. */
struct figure gpu_reading(const struct node *node, const char *uuid, double value);
/* Says which metric gives the GPU's energy: METRIC_GPU_ENERGY, or else METRIC_GPU_POWER. */
enum metric_id gpu_meter(const struct node *node, const char *uuid);
/* Gives the part of the board that the job has, which is 1 except under MIG. */
double gpu_board_share(const struct node *node, const char *uuid);
/* Gives the least of the usual sizes that holds the peak with headroom, or NAN unless that is smaller than this card.
 */
double gpu_smaller_card_gib(double peak_bytes, double total_bytes);
/* Gives 0, labelled partial if a driver failed before it listed its GPUs, or could not open one. */
struct figure gpu_list_quality(const struct node *node);
/* Says why the node may have GPUs whose sensor the user excluded, or gives NULL. */
const char *gpu_why_excluded(const struct node *node);
