/*
 * The most that the job's partition and node allow. Only advice to ask for more needs that, and the query for the node
 * makes the controller send all nodes. So each is asked once, and only for a job that may get such advice.
 */
#pragma once

#include "model/records.h"
#include "sensors/sensor.h"
#include "sensors/slurm/client.h"

struct limit_queries {
    struct client client;
    struct slurm_record record;
    size_t asked;
};

void limit_queries_init(struct limit_queries *queries);
/* Goes on with the queries that are due, until the monotonic `deadline`. `answer` is the job's, and need not exist. */
void limit_queries_ask(struct limit_queries *queries, struct sensing *sensing, const struct slurm_record *answer,
                       double deadline);
void limit_queries_free(struct limit_queries *queries);
