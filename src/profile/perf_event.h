/* One thread's perf event and its ring, as the kernel offers them. */
#pragma once

#include "base/error.h"
#include "profile/native.h"

struct perf_event {
    int fd;
    struct perf_event_mmap_page *ring; /* It is NULL while the event is closed. */
};

/* This is what has happened since the event was enabled. */
enum perf_news {
    PERF_NEWS_NONE,
    PERF_NEWS_SAMPLE,
    PERF_NEWS_LEFT,           /* The thread has blocked, or has called exec. */
    PERF_NEWS_USELESS_SAMPLE, /* It was sampled after that, or runs 32-bit code. */
};

struct perf_sample {
    struct thread_state state;
    uint64_t clock; /* The thread has run for so many nanoseconds with this event enabled. */
    bool is_after_system_call;
};

/* Tries an event on this process. Returns false with the reason and any fix in `err`. */
bool perf_event_try(bool *may_sample_kernel, struct error *err);
/* A ring takes this much locked memory. */
size_t perf_event_locked_bytes(void);
/* The event is disabled. `period` is in nanoseconds of the thread's CPU time. */
bool perf_event_attach(struct perf_event *event, pid_t tid, uint64_t period, bool samples_kernel);
/* This one counts page faults, and wakes whoever polls it. Its samples' `clock` is the monotonic time. */
bool perf_event_attach_to_faults(struct perf_event *event, pid_t tid, uint64_t period, bool samples_kernel);
/* It takes nothing from the ring. `sample` may be NULL, and is valid until the next call. */
enum perf_news perf_event_peek(const struct perf_event *event, struct perf_sample *sample);
void perf_event_empty_ring(const struct perf_event *event);
/* Returns the same clock as a sample's, or 0. */
uint64_t perf_event_clock(const struct perf_event *event);
void perf_event_close(struct perf_event *event);
