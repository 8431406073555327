/* Samples this machine, with no job, and keeps the latest values. It reads every GPU, whatever CUDA_VISIBLE_DEVICES
 * says. */
#pragma once

#include "base/settings.h"
#include "fleet/latest_values.h"

#include <poll.h>

#define WATCH_MOST_EXTRAS 4

enum watch_extent {
    WATCH_STATUS,  /* It reads the CPUs, memory and GPUs. */
    WATCH_MACHINE, /* It also reads disks, networks, pressure and energy. */
};

struct watch;

/* It reads no sensor yet. A NULL `host` stands for this machine's name. */
struct watch *watch_new(const struct settings *settings, enum watch_extent extent, double interval, const char *host);
/* Opens the sensors and takes the two samples that rates need. A driver gets `driver_seconds` to start. */
void watch_start(struct watch *watch, double driver_seconds);
/* Samples at the interval, and opens a failed driver again. Returns true after each round of readings, and false
 * as soon as one of the `extras` is ready or a signal has been handled. */
bool watch_wait(struct watch *watch, struct pollfd *extras, size_t count);
void watch_free(struct watch *watch);

/* Any thread may call these. The sampler never holds the lock while it reads a sensor. */
const struct latest_values *watch_lock(struct watch *watch);
void watch_unlock(struct watch *watch);
