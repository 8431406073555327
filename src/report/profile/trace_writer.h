/* Writes the packets of a Perfetto trace, in its own protobuf format. Times are seconds on the trace's axis. */
#pragma once

#include "base/item_set.h"

#include <stdio.h>

struct trace_writer {
    FILE *out;
    uint64_t tracks;
    struct item_set names, frames, callstacks; /* These are written once, and then named by their numbers. */
};

void trace_writer_open(struct trace_writer *writer, FILE *out);
/* Forgets the names, frames and callstacks, whose numbers then mean nothing. */
void trace_writer_forget(struct trace_writer *writer);
void trace_writer_close(struct trace_writer *writer);

void trace_add_process(struct trace_writer *writer, uint32_t pid, const char *name);
/* These two return the track. */
uint64_t trace_add_thread(struct trace_writer *writer, uint32_t pid, uint32_t tid, const char *name);
uint64_t trace_add_track(struct trace_writer *writer, uint64_t parent, const char *name);

/* Each returns the item's number. A callstack starts with its outermost frame. */
uint32_t trace_name(struct trace_writer *writer, const char *name);
uint32_t trace_frame(struct trace_writer *writer, const char *name);
uint32_t trace_callstack(struct trace_writer *writer, const uint32_t *frames, size_t count);

/* What Perfetto calls a slice is called a bar here, since a profile has slices of its own. */
void trace_begin_bar(struct trace_writer *writer, uint64_t track, double time, uint32_t name);
/* Ends the track's innermost bar. */
void trace_end_bar(struct trace_writer *writer, uint64_t track, double time);

struct trace_sample {
    uint32_t name, callstack;
    uint64_t samples;
    double seconds;
};

/* Adds an instant, which Perfetto's flame graph weighs by its milliseconds. */
void trace_add_sample(struct trace_writer *writer, uint64_t track, double time, const struct trace_sample *sample);
