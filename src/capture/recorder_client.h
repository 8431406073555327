/* The supervisor's side of the recorder. Nothing here waits without a deadline, or uses the heap. */
#pragma once

#include "capture/plan.h"
#include "model/job.h"

#include <poll.h>

struct recorder_client {
    struct run_folder *folder;
    pid_t pid;
    int socket; /* It is -1 once the recorder is gone. */
    bool ready, sealed, reporting, is_last_round, done;
    bool asks_to_stop; /* The recorder has found that the job hangs. */
    /* Any process of the user can take the ranks' address, and with the relay it could read the job despite Yama. */
    bool refuses_relay;
    double print_deadline, last_message_time;
    bool is_behind; /* The recorder has not been sent the latest state of the job. */
};

void recorder_client_start(struct recorder_client *client, const struct plan *plan, struct job *job);
struct pollfd recorder_client_descriptor(const struct recorder_client *client);
/* Takes what the recorder has said, and sends it the job's state if it is behind. */
void recorder_client_work(struct recorder_client *client, const struct job *job);
void recorder_client_wait_until_ready(struct recorder_client *client, const struct job *job, double deadline);
/* Sees the ended job's recording completed and its summary printed, within 3 s whatever goes wrong. Between rounds it
 * also waits for the node's other ranks. */
void recorder_client_conclude(struct recorder_client *client, const struct plan *plan, struct job *job);
