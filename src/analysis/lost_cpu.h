/* The CPU time that a job was ready to use, and that other work took. */
#pragma once

#include "model/ranks.h"
#include "model/summary.h"

/* `job` is that of the whole node, and has its CPU time, its wait and its cores. */
struct figure lost_cpu_of_node(const struct node *node, const struct ranks *ranks, const struct summary_job *job);
/* Gives the part of that in a region, from the region's time, its CPU time and the wait that its samples saw. */
double lost_cpu_of_region(const struct summary_job *job, double seconds, double cpu_seconds, double wait_seconds);
