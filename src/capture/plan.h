/* The settings, folder and callbacks of a run, all settled before its job starts. */
#pragma once

#include "base/buffer.h"
#include "base/settings.h"
#include "capture/launch/launch.h"
#include "model/run.h"
#include "store/folders.h"

struct hang_question;
struct hang_answer;

struct plan {
    char **command; /* It ends with NULL. It is not the original argv, which the helpers write over. */
    const struct settings *settings;
    struct run_folder *folder; /* Its path is NULL if the node's recorder has not said it in time. */
    const char *host;
    struct tags variables; /* The job has these of the variables that steer performance. Unknown if `items` is NULL. */
    const char *elsewhere; /* It says why the command's work will not show here, or is NULL. */
    int round;             /* Rounds count from 1. A warm-up is below 0, and a run without rounds has 0. */
    const char *round_label; /* It reads "round 2 of 5" if the end is to be announced, or is NULL. */
    bool has_earlier_rounds, has_more_rounds;
    bool shares_working_folder; /* The job starts in ours, and so would see the results appear. */
    /* These give one moment on both clocks. */
    double unix_time, monotonic;

    struct launch launch;
    /*
     * On a node with several ranks, one of these is open: the socket on which the recorder that this rank starts takes
     * the others in, or the one to the recorder that another has started. Otherwise both are -1.
     */
    int listener, joined;
    bool joined_own_launcher; /* The recorder that it has joined descends from the same launcher. */

    /*
     * This is called once for the run, in a helper process, when all its ranks have ended. It writes the reports, if
     * the run has a folder, and gives the text for stderr.
     */
    void (*conclude)(const struct plan *plan, const struct job *job, const struct run *run, struct buffer *text);
    /* Reads the run's folder for that, if it has other files than this recorder's. */
    int (*load_folder)(const struct plan *plan, struct run *run, struct error *err);
    /* This is called now and then, in a process of its own; see hang_watch.h. It may be NULL. */
    void (*check_for_hang)(const struct plan *plan, const struct hang_question *question, struct hang_answer *answer);
    /* Makes the folder that a silent server has left unclaimed. It may wait for ever. */
    void (*claim_folder)(const struct plan *plan, struct run_folder *folder);
    const void *context; /* It is passed on for the use of `conclude`. */
    double
        extra_report_seconds; /* `conclude` gets these further seconds where its files are what the user asked for. */
    /* The supervisor calls this when a signal first asks the job to end. It may be NULL. */
    void (*on_request_to_end)(void);
};
