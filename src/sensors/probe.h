/* Runs a sensor in a process of its own, so that a vendor's code that hangs or crashes costs only its own readings. */
#pragma once

#include "base/memory.h"
#include "sensors/sensor.h"

struct probe {
    const struct sensor *sensor;
    pid_t pid;
    int socket;      /* -1 once it has ended. */
    double asked_at; /* NAN unless an answer is outstanding. */
    double due;      /* When its period has passed. */
    bool opened;
    bool reported_hang;
    ARRAY(int) series; /* Ours, by its numbers. */
};

/* It opens the sensor, and then answers with the baseline. */
void probe_start(struct probe *probe, const struct sensor *sensor, struct sensing *sensing);
/* Does nothing while an answer is outstanding. */
void probe_ask(struct probe *probe, struct sensing *sensing);
/* Takes what has arrived. When that completes an answer, returns the time of its readings; else NAN. */
double probe_collect(struct probe *probe, struct sensing *sensing);
bool probe_is_busy(const struct probe *probe);
/* Returns the CPU time that it used. */
double probe_stop(struct probe *probe, struct sensing *sensing);
