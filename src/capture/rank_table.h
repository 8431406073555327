/* The recorder's table of supervisors, with the state that each has last sent. A lone job is one rank. */
#pragma once

#include "capture/plan.h"
#include "capture/recorder_protocol.h"
#include "model/job.h"
#include "sensors/sensor.h"

#include <poll.h>

struct peer {
    int socket; /* It is -1 once the rank is gone or has been released. */
    bool is_acknowledged, has_start_record, has_end_record;
};

struct rank_table {
    /* These three are in the order of arrival, and never move. */
    struct job *ranks;
    struct rank_root *roots;
    struct peer *peers;
    size_t count, expected; /* Where the launcher does not say how many will come, `expected` is the most that can. */
    struct job all;
    int world_size;
    bool is_count_known;
    double last_arrival;

    int listener;            /* It is -1 once all ranks have come. */
    ARRAY(int) unidentified; /* These have connected, but have yet to say who they are. */
    bool has_changed;        /* A rank has come or moved to another stage. The caller clears this. */
};

void rank_table_open(struct rank_table *rank_table, const struct job *first, int socket, int listener,
                     const struct launch *launch);
size_t rank_table_most_descriptors(const struct rank_table *rank_table);
size_t rank_table_descriptors(const struct rank_table *rank_table, struct pollfd *descriptors);
/* Takes what has arrived on the descriptors that the last call filled in. */
void rank_table_read(struct rank_table *rank_table, const struct pollfd *descriptors);
void rank_table_stop_admitting(struct rank_table *rank_table);
bool rank_table_has_failure(const struct rank_table *rank_table);
/* Where the launcher does not say how many ranks will come, the last to end stay until this time in case more do, so
 * that one is left to print the report. It is 0 while they need not stay. */
double rank_table_stay_deadline(const struct rank_table *rank_table);

void rank_table_send(const struct rank_table *rank_table, size_t slot, enum recorder_message_type type);
/* Sends text of any length, in as many messages as it takes. */
void rank_table_send_text(const struct rank_table *rank_table, size_t slot, enum recorder_message_type type,
                          const char *text);
/* Tells the rank that it may exit, and closes its socket. */
void rank_table_release(struct rank_table *rank_table, size_t slot);
