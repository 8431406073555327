/* A sensor is one source of readings: one file, and one row in sensor_table. */
#pragma once

#include "base/error.h"
#include "model/figure.h"
#include "model/job.h"
#include "model/readings.h"

enum moment {
    MOMENT_BASELINE, /* Before the job starts. Counters start from here. */
    MOMENT_TICK,
    MOMENT_FINAL,
};

struct sensing {
    const char *sysfs, *procfs;
    const char *output_folder; /* Or NULL. */
    const struct job *job;
    struct readings *readings;
    enum moment moment;
    double now; /* Monotonic. */
};

struct sensor {
    const char *name;
    const char *help;
    /* The least time between readings, where one for every sample would cost too much. */
    double period;
    /* It calls a vendor's code, which may hang or crash, so it runs in a process of its own. */
    bool isolated;

    /* Returns its state, or NULL. In `err`, ENOENT means absent and EACCES means denied. */
    void *(*open)(struct sensing *sensing, struct error *err);
    void (*read)(void *state, struct sensing *sensing);
    /* Optional: work that cannot wait for the next sample. Returns when it is next due. */
    double (*tend)(void *state, struct sensing *sensing);
    void (*close)(void *state);
};

/* Ends with NULL. */
extern const struct sensor *const sensor_table[];

const struct sensor *sensor_find(const char *name);

/* Records why a sensor could not be opened. */
void sensor_report_unavailable(struct sensing *sensing, const struct sensor *sensor, const struct error *err);
/* Records that a sensor's figures for `entity` ("" for all) are partial or suspect. */
void sensor_report_trouble(struct sensing *sensing, const char *sensor, const char *entity, enum quality quality,
                           const char *format, ...) PRINTF_LIKE(5);
/* The entity of this job's series. */
struct rank_name {
    char text[16];
};
struct rank_name sensor_rank(const struct sensing *sensing);
