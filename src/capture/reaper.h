/* Reaps the supervisor's children, adds up what the job's used, and finds those that still live. Uses no heap. */
#pragma once

#include "model/job.h"

struct reaper {
    int own_io;       /* It is open on /proc/self/io, or is -1. */
    double own_bytes; /* The reaper has read so much of that file and of the relay's. */
    bool command_ended;
    int stop_signal;          /* This signal last stopped the command. The caller clears it. */
    uint64_t ignored_signals; /* The command ignored these when it ended. */
};

bool reaper_has_children(void);
/* Makes this process adopt the job's orphans, and notes the children that it already has. */
void reaper_open(struct reaper *reaper, struct job *job);
/* Returns whether `job` changed. */
bool reaper_collect(struct reaper *reaper, struct job *job);
/* Sends a signal (or 0, for none) to each of the job's living processes, and returns how many there are. */
int reaper_signal_all(const struct job *job, int signal);
