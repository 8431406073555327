/* The messages between the profiler's process and whoever has started it. */
#pragma once

#include "model/job.h"
#include "profile/yama.h"

#define PROFILER_PROCESS_NAME "jobmeter-prof"
#define PROFILER_PROGRAM "jobmeter-profile"
#define PROFILER_SOCKET 3

enum profiler_request_kind {
    PROFILER_SET_RANK,  /* A socket to the rank's supervisor may come with it. */
    PROFILER_END_SLICE, /* The job may be killed at any moment. */
    PROFILER_FINISH,
};

struct profiler_request {
    enum profiler_request_kind kind;
    size_t slot;
    struct job rank;
    enum yama_limit yama;
};

/* This is the first byte of each answer. */
enum profiler_answer {
    PROFILER_STARTED = 'S',
    PROFILER_RECORDS = 'R', /* Lines of JSON follow. */
    PROFILER_BLOCK = 'B',   /* The payload of a profile block follows. */
    PROFILER_FINISHED = 'F',
};
