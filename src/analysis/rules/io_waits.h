/* Whether a job waited for storage or for the network, which several rules ask. */
#pragma once

#include "analysis/rules/finding.h"

#define NOTABLE_STORAGE_BYTES_A_SECOND 2e4
#define SMALL_REQUEST_BYTES (128 * KIB)
/* A disk or a link is full from this share of its capacity on. */
#define SATURATED_SHARE 0.7

/* These tests for timeline_where take the struct node_evidence as their context. */
bool slice_waits_for_storage(const struct slice *slice, const void *context);
bool slice_waits_for_network(const struct slice *slice, const void *context);

/* The rest take the signals of a slice or of a stretch. */

/* These give the job's bytes a second. They include file servers, which its own storage counters can miss. */
double storage_read_rate(const double *of);
double storage_write_rate(const double *of);
double file_server_rate(const double *of);
bool uses_a_file_server(const double *of);
double threads_awaiting_nfs(const double *of);
double bytes_for_each_wait(const double *of, double rate);
/* Says whether the job mostly waited for NFS requests that move no data, such as open and stat. */
bool storage_waits_are_small_operations(const double *of);
bool fills_an_rdma_port(const double *of);
