/*
 * The test of whether the processes that write a recording still live, which tells a running run from an interrupted
 * one.
 */
#pragma once

#include "model/records.h"

#include <sys/types.h>

enum liveness {
    LIVENESS_UNKNOWN, /* They belong to another machine or container. */
    LIVENESS_ALIVE,
    LIVENESS_KILLED, /* They are dying, but may still finish a write that they have begun. */
    LIVENESS_GONE,
};

/* Adds what identifies these processes, despite reused pids and reboots, to the recorder's record. */
void liveness_describe(struct recorder_record *record, const pid_t *pids, size_t count);
enum liveness liveness_check(const struct recorder_record *record);
