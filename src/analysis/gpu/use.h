/* Whether the job used a GPU, and whose work the GPU did. */
#pragma once

#include "model/run.h"

enum gpu_use {
    GPU_USE_UNKNOWN,
    GPU_USED,
    GPU_UNUSED,
};

bool gpu_serves_desktop(const struct node *node, const char *uuid);
enum gpu_use gpu_use_by_job(const struct node *node, const char *uuid);
/* Gives the job's own use of it, or NULL unless that is known for nearly all of the run. */
const struct series *gpu_own_work(const struct node *node, const char *uuid);
/* Gives the series by which the job's work on it is judged, which is its own where others work there too, or NULL. */
const struct series *gpu_work_series(const struct node *node, const char *uuid);
/* Says whether it was busy, and not known to be busy for someone else. */
bool gpu_did_work(const struct node *node, const char *uuid);
/* Says whether the job may have kept it busy, although no reading that can be trusted shows how much. */
bool gpu_work_is_unknown(const struct node *node, const char *uuid, double judged_seconds);
/* Gives false for one that did none of its work and was not there for it: another job's, or one that drives a screen.
 */
bool gpu_is_for_job(const struct node *node, const char *uuid);
