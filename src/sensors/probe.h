/* Runs a sensor in a process of its own, so that a vendor's code that hangs or crashes costs only its own readings. */
#pragma once

#include "base/memory.h"
#include "sensors/sensor.h"

struct probe {
    const struct sensor *sensor;
    pid_t pid;
    int socket;      /* It is -1 once the process has ended. */
    double asked_at; /* It is NAN unless an answer is outstanding. */
    double due;      /* The sensor's period has passed at this time. */
    bool opened;
    bool reported_hang;
    ARRAY(int) series; /* This maps the probe's series numbers to ours. */
};

/* Starts the process, which opens the sensor and then answers with the baseline. */
void probe_start(struct probe *probe, const struct sensor *sensor, struct sensing *sensing);
/* Does nothing while an answer is outstanding. */
void probe_ask(struct probe *probe, struct sensing *sensing);
/* Takes what has arrived. Returns the time of the readings if that completes an answer, or else NAN. */
double probe_collect(struct probe *probe, struct sensing *sensing);
bool probe_is_busy(const struct probe *probe);
/* Returns the CPU time that it used. */
double probe_stop(struct probe *probe, struct sensing *sensing);
