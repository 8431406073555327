/* The recorder's part in finding a hang. It starts a process for each check, which judges the recording as a report
 * would, and says when the next is due. While the job makes progress, that is once in --hang-after. */
#pragma once

#include "capture/rank_table.h"

struct hang_question {
    const char *recording;
    off_t start; /* The recording holds all that the check needs from this place on. */
    const struct job *all;
    size_t ranks;
    const struct hang_record *ongoing; /* This hang has been reported, and has not ended. It may not exist. */
    size_t earlier_hangs;
    double last_check_seconds; /* The check before this one began so long after the job's start. */
};

struct hang_answer {
    double pause_seconds; /* The next check is due after this long. */
    bool stops;
    struct buffer text;     /* It is for the job's stderr. */
    struct records records; /* They go into the recording. */
};

struct file_position {
    double time;
    off_t size;
};

struct hang_watch {
    const struct plan *plan;
    const struct rank_table *rank_table;
    double due, last_check; /* These count from the job's start. */
    pid_t pid;
    int socket;
    struct file_position earlier, later;
    struct records hangs;
    double cpu_seconds;
};

bool hang_watch_stops_job(const struct settings *settings);

void hang_watch_open(struct hang_watch *watch, const struct plan *plan, const struct rank_table *rank_table);
/* Starts a check if one is due. Returns when the next call is. */
double hang_watch_work(struct hang_watch *watch);
struct pollfd hang_watch_descriptor(const struct hang_watch *watch);
/* Call this when the descriptor is readable. Returns whether it added to `records`. */
bool hang_watch_collect(struct hang_watch *watch, struct records *records);
/* Returns the CPU time of the checks. */
double hang_watch_close(struct hang_watch *watch);
