/* A run while it is recorded: the latest values of each node, from its recording. */
#pragma once

#include "store/tail_reader.h"
#include "tui/history.h"

enum live_state {
    LIVE_RUNNING,
    LIVE_SILENT, /* Its file has not grown for so long that its last readings say nothing. */
    LIVE_ENDED,
    LIVE_INTERRUPTED,
};

struct live_node {
    char *path;
    struct latest_values latest;
    struct histories histories;
    enum live_state state;
    double silence;     /* Its file last grew this many seconds ago. */
    double newest_time; /* Its newest readings have this time, on its own clock. */

    struct tail_reader reader;
    ARRAY(struct live_series) series; /* The recording's numbers index it. */
    double frame_time, grew_at;
    int error; /* It is the errno of the last reading of its file, or 0. */
};

struct live_nodes {
    struct live_node **items;
    size_t count, capacity;
};

struct live_run {
    char *path; /* It is a folder, or one recording. */
    double step;
    struct live_nodes nodes; /* Where there are rounds, it has each host's latest. */
    struct text_index known_files;
};

void live_run_init(struct live_run *run, const char *path, double step);
/* Finds new files, and reads what has been added to each. */
void live_run_refresh(struct live_run *run);
void live_run_free(struct live_run *run);

/* The record does not exist until the first block has been read. */
const struct run_record *live_node_run(const struct live_node *node);
const char *live_node_host(const struct live_node *node);
/* Returns the time between its samples, or 0 if that is unknown. */
double live_node_interval(const struct live_node *node);
