/* The process that samples and writes. It alone touches the output folder while the job runs, so its crash or hang
 * costs samples and nothing else. */
#pragma once

#include "capture/plan.h"
#include "capture/recorder_protocol.h"
#include "model/job.h"

enum recorder_task {
    RECORDER_RECORD,
    /* These two stand in for a recorder that died or hung. They add the job's totals, and take no samples. */
    RECORDER_FINISH,
    RECORDER_FINISH_IN_MEMORY, /* This one is used when the output folder itself hangs. */
};

/* Call this in a new process, with every signal blocked. */
_Noreturn void recorder_main(const struct plan *plan, struct job *job, int socket, enum recorder_task task);
