/* Reaps the supervisor's children, adds up what the job's used, and finds those that still live. Uses no heap. */
#pragma once

#include "model/job.h"

struct reaper {
    int own_io; /* /proc/self/io, or -1. */
    bool command_ended;
    int stop_signal;          /* That of the command's latest stop, for the caller to clear. */
    uint64_t ignored_signals; /* By the command, as it ended. */
};

bool reaper_has_children(void);
/* Makes this process adopt the job's orphans, and notes the children that it already has. */
void reaper_open(struct reaper *reaper, struct job *job);
/* Returns whether `job` changed. */
bool reaper_collect(struct reaper *reaper, struct job *job);
/* Sends a signal (or 0, for none) to each of the job's living processes, and returns how many there are. */
int reaper_signal_all(const struct job *job, int signal);
