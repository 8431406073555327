/* A run while it is recorded: a board for each node, fed by its recording. */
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
    struct latest_values latest_values;
    struct trails trails;
    enum live_state state;
    double silence; /* Seconds since its file grew. */
    double latest;  /* The time of its newest readings, on its own clock. */

    struct tail_reader follower;
    ARRAY(struct live_series) series; /* By the recording's numbers. */
    double frame_time, grew_at;
    int error; /* Of the last reading of its file, or 0. */
};

struct live_nodes {
    struct live_node **items;
    size_t count, capacity;
};

struct live_run {
    char *path; /* A folder, or one recording. */
    double step;
    struct live_nodes nodes; /* Where there are rounds, each host's latest. */
    json_t *known_files;
};

void live_run_init(struct live_run *run, const char *path, double step);
/* Finds new files, and reads what has been added to each. */
void live_run_refresh(struct live_run *run);
void live_run_free(struct live_run *run);

/* Its `run` record. NULL until its first block has been read. */
const json_t *live_node_about(const struct live_node *node);
const char *live_node_host(const struct live_node *node);
