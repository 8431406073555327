/* What Slurm gave the job, from the controller's answers or else the variables. An unknown number is NAN. */
#pragma once

#include "model/run.h"
#include "model/summary.h"

#include <math.h>

/* A request should be so many times the use. */
#define SLURM_MARGIN 1.25

struct slurm_job {
    const struct summary *summary;
    const struct node *node; /* This node asked the controller, or else is the first. */
    const struct scheduler *scheduler;
    const struct slurm_record *answer, *after_signal, *limits; /* They are never NULL, but need not exist. */
    struct slurm_tres
        tres; /* Its texts are borrowed. Where the controller gave no lists, a variable may still give one. */

    double nodes, tasks, cpus, cpus_per_task, node_cpus, node_memory, gpus, time_limit;
    double signal_lead;    /* The --signal comes so many seconds before the limit. */
    double node_gpus;      /* It includes those that a whole node brings unasked. */
    const char *gpu_type;  /* It may be NULL. */
    double memory_per_cpu; /* It is known only where memory was asked for in that form. */
    bool has_cpus_per_gpu, has_memory_per_gpu, has_several_gpu_types, is_exclusive;
    double ranks;          /* So many were started by mpirun or srun. */
    bool is_launched;      /* Each rank is one of its tasks. Otherwise one recording holds all of a node's. */
    double seconds_before; /* It had run so long when that node's recording began. */
};

static inline double either(double preferred, double other)
{
    return isnan(preferred) ? other : preferred;
}

/* Fills in all that is known, and returns whether the run was one of Slurm's jobs. */
bool slurm_read_job(struct slurm_job *job, const struct summary *summary, const struct run *run);
/* The first says whether the variables show that option, and the second whether the script or command line does. */
bool slurm_was_given(const struct slurm_job *job, const char *option);
bool slurm_was_written(const struct slurm_job *job, const char *option);
/* Gives how long Slurm's job had run when the recording ended. */
double slurm_job_seconds(const struct slurm_job *job);
void slurm_put_request(struct slurm_amounts *requested, const struct slurm_job *job);
