/* A sensor is one source of readings: one file, and one row in sensor_table. */
#pragma once

#include "base/error.h"
#include "base/settings.h"
#include "model/figure.h"
#include "model/job.h"
#include "model/readings.h"

enum moment {
    MOMENT_BASELINE, /* The job has not started yet. Counters start from here. */
    MOMENT_TICK,
    MOMENT_FINAL,
    MOMENT_RANKS, /* Some ranks have come or gone between samples. Only a sensor FOR_ALL_RANKS is read. */
};

/* All of a rank's processes descend from this one. */
struct rank_root {
    pid_t pid;
    int rank;
};

struct sensing {
    const char *sysfs, *procfs;
    const char *output_folder; /* It may be NULL. */
    const struct job *job;     /* It stands for all the ranks here, or for the sensor's own if that is FOR_EACH_RANK. */
    struct readings *readings;
    enum moment moment;
    double now;                      /* The time is monotonic. */
    const struct settings *settings; /* They say which sensors are wanted. With NULL, all are. */

    /*
     * On a node with several ranks, these are the ones that have come so far. Otherwise they are NULL. An isolated
     * sensor has only the roots.
     */
    const struct job *ranks;
    const struct rank_root *roots;
    size_t rank_count;

    struct left_running *left_running; /* The job's sensor notes here what ended ranks left behind. It may be NULL. */
};

enum sensor_subject {
    FOR_THE_NODE,
    FOR_EACH_RANK, /* It is opened for each, and its final reading comes when that rank ends. */
    FOR_ALL_RANKS,
};

struct sensor {
    const char *name;
    const char *help;
    enum sensor_subject subject;
    /* Readings are at least this many seconds apart, where one for every sample would cost too much. */
    double period;
    /* It calls a vendor's code, which may hang or crash, so it runs in a process of its own. */
    bool isolated;
    /* It asks firmware or a file system's client, so it too has a process of its own. The job does not wait for it. */
    bool may_block;
    /* Most machines lack it, so a report need not say that this one does. */
    bool is_rare;
    /* This names an earlier sensor that measures the same. While that is open, this one is not. */
    const char *stands_in_for;

    /* This optional quick check spares an isolated sensor its process where the hardware is absent. */
    bool (*detect)(const struct sensing *sensing, struct error *err);
    /* Returns its state, or NULL. In `err`, ENOENT means absent and EACCES means denied. */
    void *(*open)(struct sensing *sensing, struct error *err);
    void (*read)(void *state, struct sensing *sensing);
    /* This optional function does the work that cannot wait for the next sample. It returns when it is next due. */
    double (*poll_between_samples)(void *state, struct sensing *sensing);
    void (*close)(void *state);
};

/* The table ends with NULL. */
extern const struct sensor *const sensor_table[];

const struct sensor *sensor_find(const char *name);

/* Sets the error of a sensor that has nothing to read here. Returns false. */
bool sensor_absent(struct error *err, const char *reason);
/* Records why a sensor could not be opened. */
void sensor_report_unavailable(struct sensing *sensing, const struct sensor *sensor, const struct error *err);
/* Records that a sensor's figures for `entity` ("" for all) are partial or suspect. */
void sensor_report_trouble(struct sensing *sensing, const char *sensor, const char *entity, enum quality quality,
                           const char *format, ...) PRINTF_LIKE(5);
/* Records that all of a sensor's figures are estimates. */
void sensor_report_estimate(struct sensing *sensing, const char *sensor, const char *reason);
struct rank_name sensor_rank(const struct sensing *sensing);
size_t sensor_rank_count(const struct sensing *sensing);
/* Returns the context of the rank that arrived as number `place`. */
struct sensing sensing_of_rank(const struct sensing *sensing, size_t place);
