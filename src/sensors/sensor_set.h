/* A set of open sensors, read together. */
#pragma once

#include "sensors/sensor.h"

#include <poll.h>

#define MAX_SENSORS 32

struct sensor_set;

/* The listener is called whenever `sensing` holds new readings. Those of isolated sensors arrive between samples. */
struct sensor_set_listener {
    void (*take)(void *context, double monotonic, bool is_sample);
    void *context;
};

/* Opens the sensors in a list that ends with NULL, and reads their baselines. It waits a bounded time for drivers. */
struct sensor_set *sensor_set_open(const struct sensor *const *sensors, struct sensing *sensing,
                                   struct sensor_set_listener listener);
/* The final sample waits a bounded time for drivers; any other does not wait. */
void sensor_set_sample(struct sensor_set *sensor_set, enum moment moment);
/* Takes the baselines of the ranks that have come, and the final readings of those that have ended. */
void sensor_set_follow_ranks(struct sensor_set *sensor_set);
/* Fills in the descriptors on which answers arrive, at most MAX_SENSORS, and returns how many. */
size_t sensor_set_descriptors(const struct sensor_set *sensor_set, struct pollfd *descriptors);
void sensor_set_collect(struct sensor_set *sensor_set);
bool sensor_set_is_waiting(const struct sensor_set *sensor_set);
/* Waits until every isolated sensor has answered, but not past `deadline`. */
void sensor_set_await(struct sensor_set *sensor_set, double deadline);
/* Does the work that is due between samples, and returns when there is more. */
double sensor_set_poll(struct sensor_set *sensor_set);
/* Returns the CPU time that the isolated sensors used. */
double sensor_set_close(struct sensor_set *sensor_set);
